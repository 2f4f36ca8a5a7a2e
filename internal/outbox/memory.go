package outbox

import "slices"

// A slack counts the items cut from the front of a slice. Their slots stay allocated as long as its array does.
type slack int

// cut removes a slice's first n items. It moves the rest to a new array once the old is mostly waste, or a queue
// would keep the memory of its largest burst.
func cut[T any](items []T, n int, wasted *slack) []T {
	const tolerated = 64
	clear(items[:n])
	items, *wasted = items[n:], *wasted+slack(n)
	if int(*wasted) <= len(items)+tolerated {
		return items
	}
	*wasted = 0
	return slices.Concat(items)
}

// pressed reports whether memory is short. Spilling starts at half the budget, so that the other half takes the
// entries that arrive while the disk works.
func (o *Outbox) pressed() bool { return o.starved || o.memory > o.cfg.MaxMemory/2 }

func (o *Outbox) free(bytes int) {
	o.memory -= bytes
	if o.starved && bytes > 0 {
		o.starved, o.wake.Room = false, true
	}
}

// trim drops from memory what every cluster has passed, and what is on disk and not about to be sent.
func (o *Outbox) trim(q *queue, now Time) {
	keep, memLow := q.low(), q.memLow()
	if q.spilled > max(keep, memLow) {
		needed := q.spilled
		for c := range q.flows {
			if f := &q.flows[c]; f.cursor < q.tail && !o.pressed() && !o.open(q, c, now) {
				needed = min(needed, f.sent)
			}
		}
		keep = max(keep, needed)
	}
	if keep <= memLow {
		return
	}
	for c := range q.flows {
		if f := &q.flows[c]; f.cursor >= memLow && f.cursor < keep {
			f.since = q.from(f.cursor)[0].At
		}
	}
	gone := q.young[:keep-memLow]
	bytes := costOf(gone)
	q.young = cut(q.young, len(gone), &q.youngSlack)
	q.youngBytes -= bytes
	o.free(bytes)
}

// makeRoom reports whether cost fits the budget. An entry larger than the whole budget is let in alone.
func (o *Outbox) makeRoom(cost int, now Time) bool {
	fits := func() bool { return o.memory+cost <= o.cfg.MaxMemory || o.memory == 0 }
	if fits() {
		return true
	}
	for _, q := range o.queues {
		o.starved = true
		o.overdue(q, now)
		o.trim(q, now)
	}
	if !fits() && (!o.cfg.Strategy.Spills() || !o.diskUsable) {
		o.giveUpMemory(now)
	}
	o.starved = !fits()
	return !o.starved
}
