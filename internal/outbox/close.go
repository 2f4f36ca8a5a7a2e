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

// Copied is like Drained, but requires every cluster to have taken or refused them.
func (o *Outbox) Copied(until Time) bool {
	return !o.shortchanged && o.Drained(until) && o.Debt(until).Owed == [2]uint64{}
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

// Abandon settles every receipt still pending. Of what could not be spilled, it counts as given up what one cluster
// has, and as lost what is acknowledged and in none, because its cluster was replaced. It returns the second count.
// Only a last commit may follow.
func (o *Outbox) Abandon() (lost uint64) {
	for _, q := range o.queues {
		unsaved := max(q.unspilled(), q.moved)
		held := max(unsaved, q.high()) - unsaved
		i, _ := q.findRefusal(unsaved)
		held -= uint64(len(q.refusals) - i)
		o.countGivenUp(q.topic, q.behind(), held)

		inNone := q.tail - unsaved - held
		o.forsaken, o.shortchanged, lost = o.forsaken || inNone > 0, o.shortchanged || held > 0, lost+inNone
		for _, w := range slices.Concat(q.parked, q.waiting) {
			out, _ := q.copies(w)
			out.Abandoned = true
			o.emit(out)
			if w.pos >= unsaved && out.InCluster == [2]bool{} {
				lost--
			}
		}
		q.parked, q.waiting = nil, nil
		o.memory -= q.forgetFrom(unsaved)
	}
	if lost > 0 {
		o.meta.Lost, o.metaDirty = o.meta.Lost+lost, true
	}
	return lost
}

// forgetFrom drops the entries from pos on: what is not on disk by now is owed to no one.
func (q *queue) forgetFrom(pos uint64) (bytes int) {
	bytes = costOf(q.from(pos))
	kept, _ := q.findRefusal(pos)
	q.young, q.refusals = q.young[:pos-q.memLow()], q.refusals[:kept]
	q.youngBytes -= bytes
	q.tail, q.shipTo = pos, min(q.shipTo, pos)
	for c := range q.flows {
		q.flows[c].cursor = min(q.flows[c].cursor, pos)
	}
	return bytes
}
