package outbox

import "slices"

// Stored returns the meta data, and the queues that have entries on disk, with their cursors as they are now.
func (o *Outbox) Stored() Stored {
	stored := Stored{Meta: o.store.meta, Holes: slices.Clone(o.store.holes)}
	for _, q := range o.queues {
		if state := q.snapshot(q.spilled); !state.Empty() {
			state.Refusals = append([]Refusal(nil), state.Refusals...)
			stored.Queues = append(stored.Queues, state)
		}
	}
	return stored
}

// OnDisk returns the positions between which a queue's entries are synced and still owed.
func (o *Outbox) OnDisk(id QueueID) (low, end uint64) {
	if q := o.find(id); q != nil {
		return min(q.low(), q.spilled), q.spilled
	}
	return 0, 0
}

// Unsent returns the position after a queue's last entry that the cursors have passed although no cluster has it:
// one that moved to another queue, or could not be read.
func (o *Outbox) Unsent(id QueueID) uint64 {
	if q := o.find(id); q != nil {
		return q.unsent
	}
	return 0
}

// HasDeadLetters reports whether the store holds any.
func (o *Outbox) HasDeadLetters() bool { return o.store.meta.DeadLetters > 0 }

// Purge has the next commit delete a dead letter. The store must hold it, and no commit may be under way.
func (o *Outbox) Purge(id uint64) {
	o.store.removed = append(o.store.removed, id)
	o.store.meta.DeadLetters -= min(1, o.store.meta.DeadLetters)
	o.store.commitNow()
}

// Retry is like Purge, but the same commit sets the letter's entry aside in its partition, whatever the quota.
func (o *Outbox) Retry(letter DeadLetter) {
	q := o.topic(letter.Topic).queue(letter.Partition, Aside)
	for _, f := range q.flows { // the settings have probably been changed
		f.search, f.view().limits.tooLarge = search{}, recentRefusal{}
	}
	q.mustCommitNext()
	q.push(letter.Entry)
	o.Purge(letter.ID)
	o.wake.Topics = true // its partition may be gone
}
