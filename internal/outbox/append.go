package outbox

import "time"

// pacePatience is how long ago a cluster may last have confirmed an entry, and still set the pace.
const pacePatience = 100 * time.Millisecond

// Append accepts an entry, whose Outcome will carry token. It reports false, and changes nothing of the entry's
// topic, if there is no memory for it, or if it is to wait for a cluster that is about to make some.
func (o *Outbox) Append(topicName string, e Entry, token Token) bool {
	if !o.makeRoom(e.cost()+waiterCost, e.At) {
		return false
	}
	t := o.topic(topicName)
	var q *queue
	if t.waitingForCount() || t.count == 0 && e.Partition == AnyPartition {
		q = o.queue(t, AnyPartition, Unrouted)
	} else {
		if q = o.route(t, &e, e.At); o.outpaces(q, &e) {
			o.paced = q
			return false
		}
		e.Stamp = q.stamp()
	}
	o.memory += waiterCost
	q.waiting = append(q.waiting, waiter{pos: q.tail, stamp: e.Stamp, token: token})
	o.push(q, e)
	o.overdue(q, e.At)
	return true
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

// route returns the live queue that e must join next.
func (o *Outbox) route(t *topic, e *Entry, now Time) *queue {
	partition := e.Partition
	if partition == AnyPartition {
		partition = o.cfg.Route(t.name, e.Data, t.count, now)
	}
	return o.queue(t, partition, Live)
}

func (o *Outbox) push(q *queue, e Entry) {
	if held := int(q.id.Kind) - int(AsideHeldByA); held >= 0 && held < len(q.flows) && q.flows[held].cursor == q.tail {
		q.flows[held].skip(q.tail + 1)
	}
	q.young = append(q.young, e)
	q.tail++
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
	o.push(to, e)
	o.shipAwaited(to)
	if pos < from.taken {
		to.moved = to.tail
		o.wake.Commit = true
	}
}
