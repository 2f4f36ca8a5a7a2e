package outbox

// setAside is the Spool strategy's answer to a cluster that is overdue for a live queue: the entries move to the
// partition's aside queues, and the cursors start afresh with the next new one. A cluster that keeps up is left
// to finish what it was sent.
func (o *Outbox) setAside(q *queue, now Time) {
	end, overdue := q.tail, false
	for c := range q.flows {
		if o.stalled(q, c, now) {
			overdue = true
		} else {
			end = min(end, q.flows[c].cursor)
		}
	}
	low := q.low()
	if !overdue || end <= low {
		return
	}
	for pos := low; pos < end; pos++ {
		o.move(q, pos, q.from(pos)[0], o.asideFor(q, pos))
	}
	for c := range q.flows {
		if q.flows[c].cursor < end {
			q.flows[c].spooled = now
		}
		q.flows[c].skip(end)
	}
	o.wake.Commit = true
	o.advanced(q, now)
}

// stalled is like open, with less patience when memory is short or the outbox is closing.
func (o *Outbox) stalled(q *queue, c int, now Time) bool {
	at, owed := q.oldest(c)
	silence := now - max(at, q.flows[c].progress)
	return owed && (o.closing || o.open(q, c, now) || o.pressed() && silence >= o.cfg.SpillAfter/10)
}

// spooling reports whether cluster c's entries have lately been set aside, with no sign of life since. Their queue
// is then empty, but not well.
func (o *Outbox) spooling(q *queue, c int, now Time) bool {
	f := &q.flows[c]
	return f.spooled > max(f.progress, o.clusters[c].back) && now-f.spooled < 3*o.cfg.SpillAfter
}

// shipAwaited releases an aside queue up to its last entry whose receipt waits for a cluster. Such receipts would
// fill memory if that took a Drain.
func (o *Outbox) shipAwaited(q *queue) {
	if !q.aside() || o.cfg.Ack == AckFirst || len(q.waiting) == 0 {
		return
	}
	if last := q.waiting[len(q.waiting)-1].pos; last >= q.high() {
		q.shipTo = max(q.shipTo, last+1)
		for c := range q.flows {
			o.offer(q, c)
		}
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
