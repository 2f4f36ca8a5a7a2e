package outbox

import "time"

// retryInterval paces the probes of a partition that a cluster turns away.
const retryInterval = 500 * time.Millisecond

// A Fault says whose fault a failed delivery was.
type Fault int

const (
	// Bystander entries failed over something else: another entry of their batch, or their producer.
	Bystander Fault = iota
	// Outage means that the partition takes nothing for now, as when its topic is missing or denied.
	Outage
	// Verdict means that the cluster will never take the batch as it is.
	Verdict
)

// land takes a ticket out of flight, and returns its flow unless the ticket is void.
func (o *Outbox) land(t *Ticket) *flow {
	f := &t.queue.flows[t.cluster]
	if f.flight != t.flight {
		return nil
	}
	f.bytes -= t.cost
	o.clusters[t.cluster].inFlight -= t.cost
	return f
}

// Confirmed records that the cluster has the ticket's entry.
func (o *Outbox) Confirmed(t *Ticket, now Time) {
	f := o.land(t)
	switch {
	case f == nil:
		return
	case f.batch != nil:
		o.SetReachable(t.cluster, true, now)
		o.concludeBatch(t.queue, t.cluster, now)
		return
	case t.pos > f.cursor: // before the word on an earlier entry
		o.breakCarrier(f, t.cluster)
		return
	}
	o.SetReachable(t.cluster, true, now)
	f.proven, f.progress = true, now
	if t.pos == f.cursor {
		o.taken(t.queue, t.cluster, t.at, now)
	}
	o.offer(t.queue, t.cluster)
}

// taken moves cluster c's cursor past an entry that it has confirmed.
func (o *Outbox) taken(q *queue, c int, at, now Time) {
	o.totals.Confirmed[c]++
	o.pass(q, c, at, now)
}

// pass moves cluster c's cursor past an entry that was accepted at a time.
func (o *Outbox) pass(q *queue, c int, at, now Time) {
	f := &q.flows[c]
	f.skip(f.cursor + 1)
	f.err = nil
	f.since, f.progress = min(at, now), now
	o.advanced(q, now)
}

// Failed records that a delivery failed with err, whose Kafka error code is code.
func (o *Outbox) Failed(t *Ticket, fault Fault, code int, err error, now Time) {
	f := o.land(t)
	if f == nil {
		return
	}
	q, c := t.queue, t.cluster
	if fault != Bystander {
		f.err = err
	}
	if fault == Verdict {
		q.topic.cautions[c].until = now + cautionLife
	}
	if f.batch != nil {
		f.batch.failed(t.pos, fault, code)
		o.concludeBatch(q, c, now)
		return
	}
	o.breakCarrier(f, c)
	if fault == Verdict && aboutSize(code) {
		f.oversize += t.cost
	}
	if fault == Outage && !f.alone {
		// What ails one partition often ails them all, and finding that out by stream would cost a producer each.
		for _, sibling := range q.topic.ordered {
			sibling.flows[c].alone = true
		}
	}
}
