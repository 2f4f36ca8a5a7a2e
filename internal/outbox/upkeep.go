package outbox

import "slices"

// Stored returns the meta data, and the queues that have entries on disk, with their cursors as they are now.
func (o *Outbox) Stored() Stored {
	stored := Stored{Meta: o.meta, Holes: slices.Clone(o.holes)}
	for _, q := range o.queues {
		if state := q.state(q.spilled); !state.Empty() {
			state.Refusals = append([]Refusal(nil), state.Refusals...)
			stored.Queues = append(stored.Queues, state)
		}
	}
	return stored
}

// OnDisk returns the positions between which a queue's entries are synced and still owed.
func (o *Outbox) OnDisk(id QueueID) (low, end uint64) {
	q := o.find(id)
	if q == nil {
		return 0, 0
	}
	return min(q.low(), q.spilled), q.spilled
}

// Unsent returns the position after a queue's last entry that the cursors have passed although no cluster has it:
// one that moved to another queue, or could not be read.
func (o *Outbox) Unsent(id QueueID) uint64 {
	if q := o.find(id); q != nil {
		return q.unsent
	}
	return 0
}

func (o *Outbox) find(id QueueID) *queue {
	if t := o.topics[id.Topic]; t != nil {
		return t.queues[queueKey{id.Partition, id.Kind}]
	}
	return nil
}

// Purge has the next commit delete a dead letter. The store must hold it, and no commit may be under way.
func (o *Outbox) Purge(id uint64) {
	o.removed = append(o.removed, id)
	o.meta.DeadLetters -= min(1, o.meta.DeadLetters)
	o.metaDirty, o.wake.Commit = true, true
}

// Retry is like Purge, but the same commit sets the letter's entry aside in its partition, whatever the quota.
func (o *Outbox) Retry(letter DeadLetter) {
	q := o.queue(o.topic(letter.Topic), letter.Partition, Aside)
	for c := range q.flows { // the settings have probably been changed
		q.flows[c].suspicion, q.topic.cautions[c].tooLarge = suspicion{}, precedent{}
	}
	o.mustCommitNext(q)
	o.push(q, letter.Entry)
	o.Purge(letter.ID)
	o.wake.Topics = true // its partition may be gone
}

// A Debt is what the clusters are owed by the queues that still have old entries.
type Debt struct {
	// Until is when the last entry that counts as old was accepted.
	Until Time
	Owed  [2]uint64
	// Progress changes when one of those queues moves, and not with new entries.
	Progress uint64
}

// Debt leaves out the queues whose entries were all accepted after a time, unless they are set aside.
func (o *Outbox) Debt(until Time) Debt {
	debt := Debt{Until: until}
	for _, q := range o.queues {
		for c := range q.flows {
			cursor := q.flows[c].cursor
			if at, owed := q.oldest(c); owed && (at <= until || q.aside() || cursor < q.inherited) {
				debt.Owed[c] += q.tail - cursor
				debt.Progress += cursor
			}
		}
	}
	return debt
}
