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

// waiters are a queue's pending receipts, by position.
type waiters struct {
	fifo[waiter]
	parked []waiter // those of refused entries, which later ones may overtake
}

func (ws *waiters) count() int { return len(ws.items) + len(ws.parked) }

// take removes the waiter of an entry that a cursor is about to pass, if it is still there.
func (ws *waiters) take(pos uint64) (w waiter, pending bool) {
	if i, found := slices.BinarySearchFunc(ws.items, pos, func(w waiter, pos uint64) int { return cmp.Compare(w.pos, pos) }); found {
		w = ws.items[i]
		copy(ws.items[1:], ws.items[:i])
		ws.drop(1)
		return w, true
	}
	i := slices.IndexFunc(ws.parked, func(w waiter) bool { return w.pos == pos })
	if i < 0 {
		return w, false
	}
	w = ws.parked[i]
	ws.parked = slices.Delete(ws.parked, i, i+1)
	return w, true
}

// await has the receipt of the next entry to be pushed carry a token.
func (q *queue) await(e *Entry, token Token) {
	q.waiters.push(waiter{q.tail, e.Stamp, token})
}

// copies says which clusters have the entry at pos, and whether one has refused it.
func (q *queue) copies(pos uint64) (in [2]bool, refused bool) {
	for c, f := range q.flows {
		in[c] = pos < f.cursor
	}
	i, refused := q.refusals.find(pos)
	if refused {
		in[q.refusals[i].Cluster] = false
	}
	return in, refused
}

// receipt says where a waiter's entry is now.
func (q *queue) receipt(w waiter) (out Outcome, refused bool) {
	out = Outcome{Token: w.token, Topic: q.id.Topic, Partition: q.id.Partition, Stamp: w.stamp, OnDisk: w.pos < q.spilled}
	out.InCluster, refused = q.copies(w.pos)
	return out, refused
}

// acknowledge issues a waiter's receipt if its entry has reached the ack level.
func (q *queue) acknowledge(w waiter) (done, refused bool) {
	out, refused := q.receipt(w)
	inCluster := out.InCluster[0] || out.InCluster[1]
	switch q.cfg.Ack {
	case AckFirst:
		done = inCluster || out.OnDisk
	case AckCluster:
		done = inCluster
	case AckAll:
		done = inCluster && (out.OnDisk || w.pos < q.low())
	}
	if done {
		q.emit(out)
	}
	return done, refused
}

// settle issues the receipts that are due.
func (q *queue) settle() {
	ws, settled := &q.waiters, 0
	ws.parked = slices.DeleteFunc(ws.parked, func(w waiter) bool {
		done, _ := q.acknowledge(w)
		return done
	})
	for _, w := range ws.items {
		done, refused := q.acknowledge(w)
		if !done && !refused {
			break
		}
		if !done {
			ws.parked = append(ws.parked, w)
		}
		settled++
	}
	ws.drop(settled)
}

// fail gives an error for a receipt to the entries from first up to end. OnDisk then says that one stays there.
func (q *queue) fail(first, end uint64, why Rejection) {
	failed := func(w waiter) bool {
		if w.pos < first || w.pos >= end {
			return false
		}
		q.emit(Outcome{
			Token: w.token, Topic: q.id.Topic, Partition: q.id.Partition, Stamp: w.stamp, Rejected: why,
			OnDisk: q.low() <= w.pos && w.pos < max(q.taken, q.moved),
		})
		return true
	}
	q.waiters.parked, q.waiters.items = slices.DeleteFunc(q.waiters.parked, failed), slices.DeleteFunc(q.waiters.items, failed)
}

func (s *shared) emit(out Outcome) { s.outcomes, s.wake.Outcomes = append(s.outcomes, out), true }

// TakeOutcomes returns the outcomes since the last call, and keeps spare to collect the next in.
func (o *Outbox) TakeOutcomes(spare []Outcome) []Outcome {
	outcomes := o.outcomes
	o.outcomes = spare[:0]
	return outcomes
}

// Release frees the memory of n outcomes that have been delivered. Until then they count against the budget, so
// that slow callbacks hold back the producers instead of piling up.
func (o *Outbox) Release(n int) { o.memory.free(n * waiterCost) }
