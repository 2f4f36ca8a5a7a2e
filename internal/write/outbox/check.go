package outbox

import (
	"cmp"
	"fmt"
	"slices"
)

// Check returns the first invariant that does not hold, for tests and the simulator. It reads every entry in memory.
// The outcomes that were taken must have been released.
func (o *Outbox) Check() error {
	used, inFlight := len(o.outcomes)*waiterCost+costOfLetters(o.store.dead), [2]int{}
	if o.store.syncing != nil {
		used += costOfLetters(o.store.syncing.Dead)
	}
	for _, q := range o.queues {
		if broken := cmp.Or(q.flows[0].check(), q.flows[0].other().check(), q.check()); broken != "" {
			return fmt.Errorf("queue %+v: %s", q.id, broken)
		}
		used += q.bytes + q.waiters.count()*waiterCost
		for c, f := range q.flows {
			inFlight[c] += f.bytes
		}
	}
	if counted := [2]int{o.clusters[0].inFlight, o.clusters[1].inFlight}; used != o.memory.used || inFlight != counted {
		return fmt.Errorf("%d bytes are in memory and %v in flight, but %d and %v are counted", used, inFlight, o.memory.used, counted)
	}
	return nil
}

func (q *queue) check() (broken string) {
	switch {
	case q.spilled > q.taken || q.taken != q.stored.End || max(q.taken, q.moved) > q.tail:
		return "it is not so that spilled <= taken <= tail"
	case q.memLow() > max(q.low(), q.spilled) || q.stored.Low() > q.low():
		return "an entry that is owed is neither in memory nor on disk"
	case q.bytes != costOf(q.entries.items):
		return "its bytes are not those of its entries"
	}
	next := q.low()
	for _, w := range q.waiters.items {
		if w.pos < next || w.pos >= q.tail {
			return "a waiter is out of order, or outside the queue"
		}
		next = w.pos + 1
	}
	next = q.low()
	for _, r := range q.refusals {
		if r.Pos < next || r.Pos >= q.flows[r.Cluster].cursor {
			return "a refusal is out of order, or not between the cursors"
		}
		next = r.Pos + 1
	}
	return ""
}

func (f *flow) check() (broken string) {
	switch {
	case f.cursor > f.sent || f.sent > f.q.tail:
		return "it is not so that cursor <= sent <= tail"
	case f.bytes < 0 || f.bytes == 0 && f.sent > f.cursor && !f.stopped():
		return "a flow awaits entries that are not in flight"
	case f.state == probing && f.sent > f.cursor+1:
		return "a probe is more than one entry"
	case (f.batch != nil) != (f.producer == Exact && f.bytes > 0):
		return "a flow's batch is not what it has in flight"
	case f.listed != slices.Contains(f.cluster().ready, f):
		return "a flow is wrong about being in the ready list"
	}
	return ""
}
