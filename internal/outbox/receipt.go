package outbox

import (
	"cmp"
	"slices"

	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// A Token is the caller's name for a pending receipt.
type Token int32

// NoToken marks the Outcome of an entry that already had its receipt, and became a dead letter afterwards.
const NoToken Token = -1

// An Outcome settles an entry. It is a receipt unless Dead, Rejected or Abandoned is set.
type Outcome struct {
	Token     Token
	Topic     string
	Partition int32
	Stamp     stamp.Stamp
	InCluster [2]bool
	OnDisk    bool
	Dead      *DeadLetter
	Rejected  Rejection
	// Abandoned says that the outbox closed before the ack level was reached.
	Abandoned bool
}

type waiter struct {
	pos   uint64
	stamp stamp.Stamp
	token Token
}

// takeWaiter removes the waiter of an entry that a cursor is about to pass, if it is still there.
func (q *queue) takeWaiter(pos uint64) (w waiter, pending bool) {
	if i, found := slices.BinarySearchFunc(q.waiting, pos, func(w waiter, pos uint64) int { return cmp.Compare(w.pos, pos) }); found {
		w = q.waiting[i]
		copy(q.waiting[1:], q.waiting[:i])
		q.waiting = cut(q.waiting, 1, &q.waitingSlack)
		return w, true
	}
	i := slices.IndexFunc(q.parked, func(w waiter) bool { return w.pos == pos })
	if i < 0 {
		return w, false
	}
	w = q.parked[i]
	q.parked = slices.Delete(q.parked, i, i+1)
	return w, true
}

// copies says where a waiter's entry is, and whether some cluster has refused it.
func (q *queue) copies(w waiter) (out Outcome, refused bool) {
	out = Outcome{Token: w.token, Topic: q.id.Topic, Partition: q.id.Partition, Stamp: w.stamp, OnDisk: w.pos < q.spilled}
	for c := range q.flows {
		out.InCluster[c] = w.pos < q.flows[c].cursor
	}
	if len(q.refusals) == 0 {
		return out, false
	}
	i, refused := q.findRefusal(w.pos)
	if refused {
		out.InCluster[q.refusals[i].Cluster] = false
	}
	return out, refused
}

// acknowledge issues a waiter's receipt if its entry has reached the ack level.
func (o *Outbox) acknowledge(q *queue, w waiter) (done, refused bool) {
	out, refused := q.copies(w)
	inCluster := out.InCluster[0] || out.InCluster[1]
	switch o.cfg.Ack {
	case AckFirst:
		done = inCluster || out.OnDisk
	case AckCluster:
		done = inCluster
	case AckAll:
		done = inCluster && (out.OnDisk || w.pos < q.low())
	}
	if done {
		o.emit(out)
	}
	return done, refused
}

func (o *Outbox) settle(q *queue) {
	if len(q.parked) > 0 {
		q.parked = slices.DeleteFunc(q.parked, func(w waiter) bool {
			done, _ := o.acknowledge(q, w)
			return done
		})
	}
	for ; len(q.waiting) > 0; q.waiting = cut(q.waiting, 1, &q.waitingSlack) {
		switch done, refused := o.acknowledge(q, q.waiting[0]); {
		case done:
		case refused:
			q.parked = append(q.parked, q.waiting[0])
		default:
			return
		}
	}
}

func (o *Outbox) emit(out Outcome) {
	o.outcomes = append(o.outcomes, out)
	o.wake.Outcomes = true
}

// TakeOutcomes returns the outcomes since the last call, and keeps spare to collect the next in.
func (o *Outbox) TakeOutcomes(spare []Outcome) []Outcome {
	outcomes := o.outcomes
	o.outcomes = spare[:0]
	return outcomes
}

// Release frees the memory of n outcomes that have been delivered. Until then they count against the budget, so
// that slow callbacks hold back the producers instead of piling up.
func (o *Outbox) Release(n int) { o.free(n * waiterCost) }
