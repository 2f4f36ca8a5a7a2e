package outbox

import "slices"

// Drained reports whether every entry accepted up to the given time is in a cluster or a stored dead letter, and
// nothing that was set aside is only here.
func (o *Outbox) Drained(until Time) bool {
	return !o.forsaken && len(o.dead) == 0 && !slices.ContainsFunc(o.queues, func(q *queue) bool {
		leader := 0
		if q.flows[0].cursor < q.high() {
			leader = 1
		}
		// Inherited entries count whatever their At: the clock may have been set back since.
		at, owed := q.oldest(leader)
		return len(q.refusals) > 0 || owed && (at <= until || q.aside() || q.high() < q.inherited)
	})
}

// Quiet reports whether there is nothing left to wait for before closing: every receipt is issued, and every
// cluster has confirmed what it was sent or is overdue for it.
func (o *Outbox) Quiet(now Time) bool {
	for _, q := range o.queues {
		if len(q.waiting)+len(q.parked) > 0 {
			return false
		}
		for c := range q.flows {
			// With no disk to leave its entries on, a cluster is waited for as long as it makes progress.
			worthWaiting := !o.open(q, c, now) || !o.cfg.Strategy.Spills() && o.moving(q, c, now)
			if _, owed := q.oldest(c); owed && !q.aside() && worthWaiting {
				return false
			}
		}
	}
	return true
}

// BeginClose makes everything in memory due for the disk. Nothing may be appended afterwards.
func (o *Outbox) BeginClose(now Time) {
	o.closing, o.wake.Commit = true, true
	o.Tick(now)
}

// Abandon settles every receipt still pending, and counts as given up what one cluster has and could not be
// spilled for the other. Only a last commit may follow.
func (o *Outbox) Abandon() {
	for _, q := range o.queues {
		for _, w := range slices.Concat(q.parked, q.waiting) {
			out, _ := q.copies(w)
			out.Abandoned = true
			o.emit(out)
		}
		q.parked, q.waiting = nil, nil
		unsaved := max(q.unspilled(), q.moved)
		if q.high() > unsaved {
			o.meta.GivenUp += q.high() - unsaved
			o.metaDirty = true
		}
		// What is not on disk by now is owed to no one.
		o.forsaken = o.forsaken || q.tail > max(unsaved, q.high())
		o.memory -= q.forgetFrom(unsaved)
	}
}

func (q *queue) forgetFrom(pos uint64) (bytes int) {
	for _, e := range q.from(pos) {
		bytes += e.cost()
	}
	q.young = q.young[:pos-q.memLow()]
	q.tail, q.shipTo = pos, min(q.shipTo, pos)
	for c := range q.flows {
		q.flows[c].cursor = min(q.flows[c].cursor, pos)
	}
	return bytes
}
