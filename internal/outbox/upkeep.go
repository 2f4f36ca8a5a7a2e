package outbox

// Stored returns the meta data, and the queues that have entries on disk, with their cursors as they are now.
func (o *Outbox) Stored() Stored {
	stored := Stored{Meta: o.meta}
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
	q.moved = q.tail + 1
	o.push(q, letter.Entry)
	o.Purge(letter.ID)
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
