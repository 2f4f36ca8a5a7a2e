package outbox

// spools reports whether the queue's overdue entries are set aside. One that has entries on disk, left by another
// strategy, keeps its order until they are gone.
func (q *queue) spools() bool {
	return q.cfg.Strategy == Spool && q.id.Kind == Live && q.onlyInMemory() == q.low()
}

// spool follows a cluster that is overdue for a live queue: the entries move to the partition's aside queues, and the
// cursors start afresh with the next new one. A cluster that keeps up is left to finish what it was sent.
func (q *queue) spool(now Time) {
	low, end := q.low(), q.tail
	for _, f := range q.flows {
		if !f.stalled(now) {
			end = min(end, f.cursor)
		}
	}
	if end == low {
		return
	}
	for pos := low; pos < end; pos++ {
		q.move(pos, q.from(pos)[0], q.asideFor(pos))
	}
	for _, f := range q.flows {
		if f.cursor < end {
			f.setAsideAt = now
		}
	}
	q.skip(end)
	q.wake.Commit = true
	q.advanced(now)
}

// stalled is like overdue, with less patience when memory is short or the outbox is closing.
func (f *flow) stalled(now Time) bool {
	at, owed := f.oldest()
	silence := now - max(at, f.progress)
	return owed && (f.closing || f.overdue(now) || f.memory.short() && silence >= f.cfg.SpillAfter/10)
}

// spooling reports whether the flow's entries have lately been set aside, with no sign of life since. Their queue
// is then empty, but not well.
func (f *flow) spooling(now Time) bool {
	return f.setAsideAt > max(f.progress, f.cluster().backAt) && now-f.setAsideAt < 3*f.cfg.SpillAfter
}

// shipAwaited releases an aside queue up to its last entry whose receipt waits for a cluster. Such receipts would
// fill memory if that took a Drain.
func (q *queue) shipAwaited() {
	waiting := q.waiters.items
	if !q.aside() || q.cfg.Ack == AckFirst || len(waiting) == 0 {
		return
	}
	if last := waiting[len(waiting)-1].pos; last >= q.high() {
		q.shipTo = max(q.shipTo, last+1)
		q.offer()
	}
}

// Ship releases what has been set aside so far, to be sent.
func (o *Outbox) Ship() {
	for _, q := range o.queues {
		if q.aside() {
			q.shipTo = max(q.shipTo, q.spilled)
		}
	}
}
