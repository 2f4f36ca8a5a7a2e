package outbox

import "slices"

// owedOld reports whether the cluster is owed an entry that was accepted up to a time, or set aside. Those of earlier
// runs count whatever their At, since the clock may have been set back. So do those that got a new At with a new queue.
func (f *flow) owedOld(until Time) bool {
	at, owed := f.oldest()
	// For an entry on disk, oldest goes by the one before it.
	undated := f.cursor < f.q.undated || f.cursor == f.q.undated && 0 < f.cursor && f.cursor < f.q.memLow()
	return owed && (at <= until || f.q.aside() || undated)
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
		for c, f := range q.flows {
			if f.owedOld(until) {
				debt.Owed[c] += q.tail - f.cursor
				debt.Progress += f.cursor
			}
		}
	}
	return debt
}

// Drained reports whether every entry accepted up to the given time is in a cluster or a stored dead letter, and
// nothing that was set aside is only here.
func (o *Outbox) Drained(until Time) bool {
	return o.droppedInNone == 0 && len(o.store.dead) == 0 && !slices.ContainsFunc(o.queues, func(q *queue) bool {
		ahead := q.flows[0]
		if ahead.cursor < q.high() {
			ahead = q.flows[1]
		}
		return len(q.refusals) > 0 || ahead.owedOld(until)
	})
}

// Copied is like Drained, but requires every cluster to have taken or refused them.
func (o *Outbox) Copied(until Time) bool {
	return o.droppedInOne == 0 && o.Drained(until) && o.Debt(until).Owed == [2]uint64{}
}

// Quiet reports whether there is nothing left to wait for before closing: every receipt is issued, and every
// cluster has confirmed what it was sent or is overdue for it.
func (o *Outbox) Quiet(now Time) bool {
	worthWaiting := func(f *flow) bool {
		// With no disk to leave its entries on, a cluster is waited for as long as it makes progress.
		return f.cursor < f.q.tail && !f.q.aside() && (!f.overdue(now) || !o.cfg.Strategy.Spills() && f.progressing(now))
	}
	return !slices.ContainsFunc(o.queues, func(q *queue) bool { return q.waiters.count() > 0 || slices.ContainsFunc(q.flows, worthWaiting) })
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
		first := q.onlyInMemory()
		kept := q.refusals.below(first)
		inOne := max(first, q.high()) - first - uint64(len(q.refusals)-kept)
		inNone := q.tail - first - inOne
		q.behind().countGivenUp(inOne)
		o.droppedInOne += inOne
		o.droppedInNone += inNone
		lost += inNone
		for _, w := range slices.Concat(q.waiters.parked, q.waiters.items) {
			out, _ := q.receipt(w)
			out.Abandoned = true
			o.emit(out)
			if w.pos >= first && out.InCluster == [2]bool{} {
				lost--
			}
		}
		// What is not on disk by now is owed to no one.
		q.waiters, q.refusals, q.shipTo = waiters{}, q.refusals[:kept], min(q.shipTo, first)
		q.remove(first, q.tail)
		for _, f := range q.flows {
			f.cursor, f.sent = min(f.cursor, first), min(f.sent, first)
		}
	}
	o.store.meta.Lost += lost
	o.store.dirty = o.store.dirty || lost > 0
	return lost
}
