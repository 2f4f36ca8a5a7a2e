package outbox

import "slices"

// move appends e, the entry at pos, to another queue, along with its pending receipt. The caller then moves the
// cursors past it.
func (q *queue) move(pos uint64, e Entry, to *queue) {
	if w, pending := q.waiters.take(pos); pending {
		to.await(&e, w.token)
	}
	if pos < max(q.taken, q.moved) {
		to.mustCommitNext()
	}
	to.push(e)
	to.shipAwaited()
}

// mustCommitNext has the queue's next entry join the next commit, whatever the strategy and the quota.
func (q *queue) mustCommitNext() { q.moved, q.wake.Commit = q.tail+1, true }

// asideFor returns the queue in which to set aside the entry at pos.
func (q *queue) asideFor(pos uint64) *queue {
	kind := Aside
	if in, _ := q.copies(pos); in[0] {
		kind = AsideHeldByA
	} else if in[1] {
		kind = AsideHeldByB
	}
	return q.topic.queue(q.id.Partition, kind)
}

// gone reports whether the queue's partition no longer exists in any cluster.
func (q *queue) gone() bool { return q.topic.GoneFrom > 0 && q.among(q.topic.GoneFrom) }

// among reports whether the queue has stamped entries for a partition that once existed, from a number on.
func (q *queue) among(first int32) bool {
	return q.id.Kind != Unrouted && first <= q.id.Partition && q.id.Partition < q.topic.Widest
}

// mustLeave reports whether the queue's first entry belongs in another.
func (q *queue) mustLeave() bool {
	switch t := q.topic; {
	case q.empty():
		return false
	case q.readdressing():
		return true
	case q.id.Kind == Unrouted:
		return t.routable && q.id.Partition < t.span()
	default:
		return t.routable && q.gone()
	}
}

// moveOn moves the topic's entries that belong in other queues, as far as they are in memory. NextReadBack asks for
// the rest.
func (t *topic) moveOn(now Time) {
	for {
		if t.GoneFrom > 0 && !slices.ContainsFunc(t.ordered, func(q *queue) bool { return q.gone() && !q.empty() }) {
			t.GoneFrom = 0
			t.changed()
		}
		i := slices.IndexFunc(t.ordered, (*queue).mustLeave)
		if i < 0 {
			t.leaving = nil
			return
		}
		q := t.ordered[i]
		t.leaving = q
		if q.low() < q.memLow() {
			t.wake.Commit = true
			return
		}
		q.moveFirst(slices.Clone(q.from(q.low())), now) // One that is set aside again joins this very queue.
	}
}

// moveFirst moves the first entries of a queue that they must leave.
func (q *queue) moveFirst(entries []Entry, now Time) {
	pos, destination := q.low(), q.reroute
	if q.readdressing() {
		entries, destination = entries[:min(uint64(len(entries)), q.readdress.end-pos)], q.changeAddress
	}
	for _, e := range entries {
		moved, to := destination(pos, e, now)
		q.move(pos, moved, to)
		if moved.At > e.At || pos < q.undated {
			to.undated = to.tail
		}
		pos++
	}
	q.skip(pos)
	q.unsent = pos
	q.advanced(now)
}

// reroute prepares an entry that was unrouted, or whose partition is gone, for the queue that it returns. Seqs count
// within a partition, so it gets a new stamp.
func (q *queue) reroute(_ uint64, e Entry, now Time) (Entry, *queue) {
	if q.gone() {
		e.At = now
		if e.Partition != AnyPartition {
			e.Partition %= q.topic.Partitions // those that were put in one partition stay together
		}
	}
	to := q.topic.route(&e, now)
	e.At = max(e.At, to.lastAt)
	if to.id.Kind == Live {
		e.Stamp = to.stamp()
	}
	return e, to
}

// leaves reports whether it is the turn of the queue's entries to leave it.
func (q *queue) leaves() bool { return q == q.topic.leaving && q.mustLeave() }

func (q *queue) lowIsRefused() bool { return len(q.refusals) > 0 && q.refusals[0].Pos == q.low() }

// readingBack returns a queue whose first entries have to come back from disk, to move to other queues.
func (c *catalog) readingBack() *queue {
	for _, q := range c.queues {
		if q.low() < q.memLow() && (q.leaves() || q.blocked && q.lowIsRefused()) {
			return q
		}
	}
	return nil
}

// NextReadBack returns entries to read from disk and pass to ReadBack.
func (o *Outbox) NextReadBack() (span Span, ok bool) {
	switch q := o.readingBack(); {
	case q == nil || o.closing:
		return span, false
	case q.leaves():
		return Span{q.id, q.low(), o.memory.commitBytes()}, true
	default:
		return Span{q.id, q.low(), 1}, true
	}
}

// ReadBack takes the entries read for a Span.
func (o *Outbox) ReadBack(span Span, entries []Entry, now Time) {
	switch q := o.find(span.Queue); {
	case q.low() != span.From:
	case q.leaves():
		q.moveFirst(entries, now)
		q.topic.moveOn(now)
	case q.lowIsRefused():
		q.blocked = false
		q.setAsideRefused(entries[0])
		q.advanced(now)
	}
	o.retire(now)
}
