package outbox

// ages serve only Status. Each is no later than the At of an entry that may not be in memory.
type ages struct {
	onlyOnDisk Time // the first that is only on disk
	low        Time // the one at low, as of the start or when a cluster last started over
}

// SetAges learns how old a queue of an earlier run is. accepted gives the At of the stored entry at a position, or
// the present if there is none.
func (o *Outbox) SetAges(id QueueID, accepted func(pos uint64) Time) {
	q := o.find(id)
	q.ages.onlyOnDisk = accepted(q.snapshot(q.spilled).FirstOnlyOnDisk())
	q.ages.low, q.lastAt = min(accepted(q.low()), q.ages.onlyOnDisk), accepted(q.tail-1)
}

// keepAges comes before the flow starts over. What its cluster alone had is then only on disk, and older than the rest.
func (f *flow) keepAges() {
	q := f.q
	if f.other().cursor < f.cursor {
		q.ages.onlyOnDisk, _ = f.other().oldest()
	} else if since, found := q.onlyOnDiskSince(); found {
		q.ages.onlyOnDisk = since
	}
	for _, f := range q.flows {
		if f.cursor == q.low() {
			q.ages.low = max(q.ages.low, f.since)
		}
	}
}

// onlyOnDiskSince returns the At of the queue's first entry that is only on disk. If that is not known, it is the
// At of an entry before it.
func (q *queue) onlyOnDiskSince() (since Time, found bool) {
	first := q.snapshot(q.spilled).FirstOnlyOnDisk()
	if first == q.spilled {
		return 0, false
	}
	if first >= q.memLow() {
		return q.from(first)[0].At, true
	}
	since = max(q.ages.onlyOnDisk, q.ages.low)
	for _, f := range q.flows {
		if f.cursor <= first {
			since = max(since, f.since)
		}
	}
	return since, true
}
