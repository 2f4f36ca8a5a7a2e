package outbox

import (
	"slices"
	"time"
)

// pacePatience is how long ago a cluster may last have confirmed an entry, and still set the pace.
const pacePatience = 100 * time.Millisecond

// Append accepts an entry, whose Outcome will carry token, or says why it does not.
func (o *Outbox) Append(topicName string, e Entry, token Token) Rejection {
	t := o.topic(topicName)
	if !t.routable {
		o.ask(t, e.At)
	}
	if why := o.screen(t, len(e.Data), e.At); why != None {
		return why
	}
	if !o.makeRoom(e.cost()+waiterCost, e.At) {
		return NoRoom
	}
	var q *queue
	switch {
	case e.Partition >= t.span() && o.takesOnTrust(t):
		q = o.queue(t, e.Partition, Live)
	case t.routable && t.leaving == nil:
		q = o.route(t, &e, e.At)
	default:
		q = o.queue(t, AnyPartition, Unrouted)
	}
	switch {
	case q.id.Kind == Live && o.outpaces(q, &e):
		o.paced = q
		return NoRoom
	case q.id.Kind == Live:
		e.Stamp = q.stamp()
	case o.withheld(q, e.At) && o.crowds(q) && (o.cfg.Strategy != Drop || o.homeless(q) != None): // Drop cannot wait for an answer
		return Wait
	}
	// Its partition may have just been added, or it may have to create its topic.
	if q.low() == q.tail && (q.id.Kind == Unrouted || t.answers[0].Err != nil || t.answers[1].Err != nil) {
		o.wake.Topics = true
	}
	o.memory += waiterCost
	q.waiting = append(q.waiting, waiter{pos: q.tail, stamp: e.Stamp, token: token})
	o.push(q, e)
	o.overdue(q, e.At)
	return None
}

// Screen says whether Append would turn away, because of a topic's settings, an entry with at least so much Data.
func (o *Outbox) Screen(topicName string, size int, now Time) Rejection {
	if t := o.topics[topicName]; t != nil {
		return o.screen(t, size, now)
	}
	return None
}

func (o *Outbox) screen(t *topic, size int, now Time) Rejection {
	why := o.refusedEverywhere(t, size)
	if why != None {
		o.wake.Topics = o.wake.Topics || now-t.refusedAt >= grace
		t.refusedAt, t.usedAt = now, now
	}
	return why
}

// ask notes that an entry waits to hear from the clusters about its topic. If they have been heard, or are lost, it
// need not wait.
func (o *Outbox) ask(t *topic, now Time) {
	if t.usedAt = now; t.askedAt == 0 {
		t.askedAt = now
		o.activate(t)
		o.review(t, now)
	}
}

// takesOnTrust reports whether a partition that is asked for is taken to exist. With no cluster to ask, the entry's
// receipt is about to come from the disk, and should have a stamp. None may wait ahead of it.
func (o *Outbox) takesOnTrust(t *topic) bool {
	waits := func(q *queue) bool { return q.id.Kind == Unrouted && q.low() < q.tail }
	return o.allLost() && o.cfg.Ack == AckFirst && o.cfg.Strategy.Spills() && t.leaving == nil && !slices.ContainsFunc(t.ordered, waits)
}

// outpaces reports whether entries come faster than even the quicker cluster takes them, while that one is hard at
// work. Left alone they would all go through the disk, and reach the clusters later for it. A cluster that pauses or
// is overdue sets no pace, so an outage still goes to disk.
func (o *Outbox) outpaces(q *queue, e *Entry) bool {
	if o.memory < o.cfg.MaxMemory/4 || !o.cfg.Strategy.Spills() {
		return false
	}
	for c := range q.flows {
		f := &q.flows[c]
		if f.cursor == q.high() && e.At-f.progress < pacePatience && !o.open(q, c, e.At) {
			return int(q.tail-f.cursor)*(e.cost()+waiterCost) > 2*o.share()
		}
	}
	return false
}

func (o *Outbox) push(q *queue, e Entry) {
	if held := int(q.id.Kind) - int(AsideHeldByA); held >= 0 && held < len(q.flows) && q.flows[held].cursor == q.tail {
		q.flows[held].skip(q.tail + 1)
	}
	q.young, q.lastAt = append(q.young, e), e.At
	q.dated, q.lowSince = min(q.dated, e.At), min(q.lowSince, e.At) // it may have waited in another queue
	q.tail++
	q.youngBytes += e.cost()
	o.memory += e.cost()
	for c := range q.flows {
		o.offer(q, c)
	}
}

// move appends e, the entry at pos in from, to another queue, along with its pending receipt. The caller then
// moves from's cursors past it.
func (o *Outbox) move(from *queue, pos uint64, e Entry, to *queue) {
	if w, pending := from.takeWaiter(pos); pending {
		to.waiting = append(to.waiting, waiter{pos: to.tail, stamp: e.Stamp, token: w.token})
	}
	if pos < max(from.taken, from.moved) {
		o.mustCommitNext(to)
	}
	o.push(to, e)
	o.shipAwaited(to)
}

// mustCommitNext has the queue's next entry join the next commit, whatever the strategy and the quota.
func (o *Outbox) mustCommitNext(q *queue) { q.moved, o.wake.Commit = q.tail+1, true }

// asideFor returns the queue in which to set aside the entry at pos.
func (o *Outbox) asideFor(q *queue, pos uint64) *queue {
	kind := Aside
	if out, _ := q.copies(waiter{pos: pos}); out.InCluster[0] {
		kind = AsideHeldByA
	} else if out.InCluster[1] {
		kind = AsideHeldByB
	}
	return o.queue(q.topic, q.id.Partition, kind)
}
