package outbox

// FirstOnlyOnDisk returns the position of the first stored entry that is in no cluster, or End.
func (s State) FirstOnlyOnDisk() uint64 {
	if len(s.Refusals) > 0 {
		return s.Refusals[0].Pos
	}
	return max(s.Cursors[0], s.Cursors[1])
}

// Date learns how old a queue of an earlier run is, which serves only Status. accepted gives the At of the stored
// entry at a position, or the present if there is none.
func (o *Outbox) Date(id QueueID, accepted func(pos uint64) Time) {
	q := o.find(id)
	q.dated = accepted(q.state(q.spilled).FirstOnlyOnDisk())
	q.lowSince, q.lastAt = min(accepted(q.low()), q.dated), accepted(q.tail-1)
}

// redate comes before cluster c starts over. What it alone had is then only on disk, and older than the rest.
func (q *queue) redate(c int) {
	if since, found := q.onlyOnDiskSince(); found {
		q.dated = since
	}
	if other := len(q.flows) - 1 - c; q.flows[other].cursor < q.flows[c].cursor {
		q.dated, _ = q.oldest(other)
	}
	for c := range q.flows {
		if f := &q.flows[c]; f.cursor == q.low() {
			q.lowSince = max(q.lowSince, f.since)
		}
	}
}

// onlyOnDiskSince returns the At of the queue's first entry that is only on disk. If that is not known, it is the
// At of an entry before it.
func (q *queue) onlyOnDiskSince() (since Time, found bool) {
	first := q.state(q.spilled).FirstOnlyOnDisk()
	if first == q.spilled {
		return 0, false
	}
	if first >= q.memLow() {
		return q.from(first)[0].At, true
	}
	since = max(q.dated, q.lowSince)
	for c := range q.flows {
		if q.flows[c].cursor <= first {
			since = max(since, q.flows[c].since)
		}
	}
	return since, true
}
