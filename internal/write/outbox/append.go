package outbox

import (
	"slices"
	"time"
)

// pacePatience is how long ago a cluster may last have confirmed an entry, and still set the pace. That goes for each
// queue too, but among many a queue waits its turn, and gets turnPatience for each of them.
const pacePatience, turnPatience = 100 * time.Millisecond, 4 * time.Millisecond

// Append accepts an entry, whose Outcome will carry token, or says why it does not. It copies Data of up to
// CopiedBytes, and keeps any longer.
func (o *Outbox) Append(topicName string, e Entry, token Token) Rejection {
	t := o.topic(topicName)
	if !t.routable {
		t.ask(e.At)
	}
	if why := t.screen(len(e.Data), e.At); why != None {
		return why
	}
	if !o.makeRoom(e.cost()+waiterCost, e.At) {
		return NoRoom
	}
	q := t.queueFor(&e)
	switch {
	case q.id.Kind == Live && q.outpaces(&e):
		o.memory.paced = q
		return NoRoom
	case q.id.Kind == Live:
		e.Stamp = q.stamp()
	case q.keptOffDisk(e.At) && q.crowds() && (o.cfg.Strategy != Drop || q.noPlace() != None): // Drop cannot wait for an answer
		return Wait
	}
	// Its partition may have just been added, or it may have to create its topic.
	if q.empty() && (q.id.Kind == Unrouted || t.inAny(func(v *view) bool { return v.Err != nil })) {
		o.wake.Topics = true
	}
	o.memory.used += waiterCost
	e.Data = q.slab.copy(e.Data, q.bytes)
	q.await(&e, token)
	q.push(e)
	q.spillIfDue(e.At)
	return None
}

// makeRoom reports whether cost fits the budget, after freeing what can be freed at once.
func (o *Outbox) makeRoom(cost int, now Time) bool {
	if o.memory.fits(cost) {
		return true
	}
	for _, q := range o.queues {
		o.memory.full = true // which makes everything due
		q.spillIfDue(now)
		q.trim(now)
	}
	if !o.memory.fits(cost) && (!o.cfg.Strategy.Spills() || !o.store.usable) {
		for _, q := range o.queues {
			q.giveUpMemory(now)
		}
	}
	o.memory.full = !o.memory.fits(cost)
	return !o.memory.full
}

// queueFor returns the queue that a new entry joins.
func (t *topic) queueFor(e *Entry) *queue {
	switch {
	case e.Partition >= t.span() && t.takesOnTrust():
		return t.queue(e.Partition, Live)
	case t.routesAtOnce():
		return t.route(e, e.At)
	default:
		return t.queue(AnyPartition, Unrouted)
	}
}

// takesOnTrust reports whether a partition that is asked for is taken to exist. With no cluster to ask, the entry's
// receipt is about to come from the disk, and should have a stamp. None may wait ahead of it.
func (t *topic) takesOnTrust() bool {
	waits := func(q *queue) bool { return q.id.Kind == Unrouted && !q.empty() }
	return t.allDown() && t.cfg.Ack == AckFirst && t.cfg.Strategy.Spills() && t.leaving == nil && !slices.ContainsFunc(t.ordered, waits)
}

// outpaces reports whether entries come faster than even the quicker cluster takes them, while that one is hard at
// work. Left alone they would all go through the disk, and reach the clusters later for it. A cluster that pauses or
// is overdue sets no pace, so an outage still goes to disk.
func (q *queue) outpaces(e *Entry) bool {
	if q.memory.used < q.memory.limit/4 || !q.cfg.Strategy.Spills() {
		return false
	}
	turn := max(pacePatience, time.Duration(q.memory.senders)*turnPatience)
	for _, f := range q.flows {
		if f.cursor == q.high() && e.At-f.cluster().progress < pacePatience && e.At-f.progress < turn && !f.overdue(e.At) {
			return int(q.tail-f.cursor)*(e.cost()+waiterCost) > q.memory.pace()
		}
	}
	return false
}
