package outbox

import "slices"

// One Send holds at most this much, so that queues take turns and the caller's lock is held briefly.
const (
	maxSendBytes = 512 << 10
	maxWindow    = 4 << 20
)

// A Span asks for a queue's entries on disk, starting at From: at least one, and about MaxBytes.
type Span struct {
	Queue    QueueID
	From     uint64
	MaxBytes int
}

// A Send is a run of one queue's entries, for one cluster.
type Send struct {
	Span
	// Entries is nil if they are not in memory. Read the Span and pass them to Loaded.
	Entries []Entry
	// Tickets has one for each entry.
	Tickets []Ticket
	// Alone asks for the one entry to go in a batch of its own, through a producer that survives its failure.
	// Otherwise the entries go by the Carrier.
	Alone   bool
	Carrier Carrier

	queue   *queue
	cluster int
	flight  uint32
}

// A Ticket stands for an entry in flight.
type Ticket struct {
	queue   *queue
	cluster int
	flight  uint32
	pos     uint64
	cost    int
	at      Time
	alone   *Entry // kept in case it becomes a dead letter
}

// sendable returns the position up to which cluster c may be sent the queue's entries.
func (o *Outbox) sendable(q *queue, c int) uint64 {
	spool := o.cfg.Strategy == Spool
	switch {
	case q.id.Kind == Unrouted || !o.clusters[c].identified || spool && o.clusters[c].lost:
		return 0
	case q.topic.lacks(c, q.id.Partition):
		return 0
	case spool && q.aside():
		return q.shipTo
	case q.moved > q.spilled && q.moved > q.low() || o.cfg.Strategy == Journal:
		return q.spilled
	default:
		return q.tail
	}
}

// share is what each queue can always have in flight to a cluster, so that one that is stuck cannot fill the producer.
func (o *Outbox) share() int { return min(o.cfg.MaxMemory/8/len(o.queues), maxWindow) }

// window returns the most that the flow to cluster c may have in flight. A busy queue may borrow half of what the
// others leave unused, or one partition among hundreds would crawl.
func (o *Outbox) window(f *flow, c int) int {
	unused := o.cfg.MaxMemory/8 - (o.clusters[c].inFlight - f.bytes)
	window := max(o.share(), min(unused/2, maxWindow))
	if limit := f.suspicion.limit; limit > 0 {
		window = min(window, limit)
	}
	return window
}

// halted reports whether the flow may send nothing now, whatever its window.
func (o *Outbox) halted(q *queue, c int) bool {
	f := &q.flows[c]
	return f.sent >= o.sendable(q, c) || f.suspicion.broken || f.bytes > 0 && (f.alone() || !f.proven) ||
		f.alone() && len(q.refusals) >= maxRefusals && f.cursor == q.high()
}

// room returns the bytes that the flow may send now. One entry may always go when nothing is in flight.
func (o *Outbox) room(q *queue, c int) int {
	switch f := &q.flows[c]; {
	case o.halted(q, c):
		return 0
	case f.alone() || !f.proven:
		return 1
	case f.bytes == 0:
		return max(o.window(f, c), 1)
	case f.sent < q.memLow() && f.bytes > o.window(f, c)/2:
		return 0 // not worth a read of the disk yet
	default:
		return max(o.window(f, c)-f.bytes, 0)
	}
}

// offer puts the queue in cluster c's ready list if it has something to send.
func (o *Outbox) offer(q *queue, c int) {
	if f := &q.flows[c]; !f.offered && o.room(q, c) > 0 {
		f.offered = true
		o.clusters[c].ready = append(o.clusters[c].ready, q)
		o.wake.Send[c] = true
	}
}

// NextSends appends to sends what cluster c is to be sent now.
func (o *Outbox) NextSends(c int, sends []Send, now Time) []Send {
	ready := o.clusters[c].ready
	o.clusters[c].ready = nil
	for _, q := range ready {
		f := &q.flows[c]
		f.offered = false
		f.suspicion.expire(now)
		if f.bytes == 0 && !f.suspicion.broken {
			f.board(now)
		}
		room := min(o.room(q, c), maxSendBytes)
		if room == 0 || now < f.suspicion.retryAt {
			continue
		}
		send := Send{Span: Span{q.id, f.sent, room}, Alone: f.alone(), Carrier: f.carrier, queue: q, cluster: c, flight: f.flight}
		if f.sent >= q.memLow() {
			o.issue(&send, q.from(f.sent))
			send.Entries = slices.Clone(send.Entries)
		}
		sends = append(sends, send)
	}
	return sends
}

// Loaded completes a Send with the entries read for it, or with the read's error. It reports false if the Send is
// no longer wanted; the entries may then have been deleted, and the error means nothing.
func (o *Outbox) Loaded(send *Send, entries []Entry, err error, now Time) (wanted bool) {
	f := &send.queue.flows[send.cluster]
	if f.flight != send.flight || f.sent != send.From || o.halted(send.queue, send.cluster) {
		return false
	}
	if err != nil {
		f.suspicion.err, f.suspicion.retryAt = err, now+retryInterval
	} else {
		o.issue(send, entries)
	}
	return true
}

// issue puts in flight as many of the entries as the Send has room for.
func (o *Outbox) issue(send *Send, entries []Entry) {
	q, f := send.queue, &send.queue.flows[send.cluster]
	entries = entries[:min(uint64(len(entries)), o.sendable(q, send.cluster)-f.sent)]
	send.Entries = entries[:fit(entries, send.MaxBytes)]
	send.Tickets = make([]Ticket, len(send.Entries))
	for i := range send.Entries {
		e := &send.Entries[i]
		send.Tickets[i] = Ticket{queue: q, cluster: send.cluster, flight: f.flight, pos: f.sent, cost: e.cost(), at: e.At}
		f.sent++
		f.bytes += e.cost()
		o.clusters[send.cluster].inFlight += e.cost()
	}
	if send.Alone {
		send.Tickets[0].alone = new(entries[0])
	}
	o.offer(q, send.cluster)
}

// fit returns how many entries it takes to reach bytes, or all of them if they do not.
func fit(entries []Entry, bytes int) int {
	n := 0
	for ; n < len(entries) && bytes > 0; n++ {
		bytes -= entries[n].cost()
	}
	return n
}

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
	if f == nil {
		return
	}
	if t.pos > f.cursor { // before the word on an earlier entry
		o.breakCarrier(f, t.cluster)
		return
	}
	o.SetReachable(t.cluster, true, now)
	f.proven = f.proven || t.alone == nil
	f.progress = now
	if t.pos == f.cursor {
		o.totals.Confirmed[t.cluster]++
		o.pass(t, now)
	}
	o.offer(t.queue, t.cluster)
}

// pass moves the cursor past the ticket's entry.
func (o *Outbox) pass(t *Ticket, now Time) {
	f := &t.queue.flows[t.cluster]
	f.cursor++
	f.suspicion.err = nil
	f.since, f.progress = min(t.at, now), now
	if t.alone != nil {
		f.suspicion.passed(f.cursor, now)
	}
	o.advanced(t.queue, now)
}
