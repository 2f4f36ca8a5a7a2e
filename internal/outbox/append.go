package outbox

// Append accepts an entry, whose Outcome will carry token. It reports false, and changes nothing of the entry's
// topic, if there is no memory for it.
func (o *Outbox) Append(topicName string, e Entry, token Token) bool {
	if !o.makeRoom(e.cost()+waiterCost, e.At) {
		return false
	}
	o.memory += waiterCost
	t := o.topic(topicName)
	var q *queue
	if t.waitingForCount() || t.count == 0 && e.Partition == AnyPartition {
		q = o.queue(t, AnyPartition, Unrouted)
	} else {
		q = o.route(t, &e, e.At)
	}
	q.waiting = append(q.waiting, waiter{pos: q.tail, stamp: e.Stamp, token: token})
	o.push(q, e)
	o.overdue(q, e.At)
	return true
}

// route stamps e and returns the live queue that it must join next.
func (o *Outbox) route(t *topic, e *Entry, now Time) *queue {
	partition := e.Partition
	if partition == AnyPartition {
		partition = o.cfg.Route(t.name, e.Data, t.count, now)
	}
	q := o.queue(t, partition, Live)
	e.Stamp = q.stamp()
	return q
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
		if to.id.Kind == Aside && o.cfg.Ack != AckFirst {
			to.shipTo = to.tail + 1 // its receipt waits for a cluster, and would fill memory if that took a Drain
		}
	}
	o.push(to, e)
	if pos < from.taken {
		to.moved = to.tail
		o.wake.Commit = true
	}
}
