package outbox

import (
	"math"
	"slices"
)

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

// A Send is some of one queue's entries, in order, for one cluster.
type Send struct {
	Span
	// Entries is empty if they are not in memory. Read the Span and pass them to Loaded, after which it is still empty
	// if there is nothing to send after all.
	Entries []Entry
	// Tickets has one for each entry.
	Tickets []Ticket
	// Carrier takes the entries. For Batches, their number is one of BatchSizes.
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
}

// sendable returns the position up to which cluster c may be sent the queue's entries.
func (o *Outbox) sendable(q *queue, c int) uint64 {
	spool := o.cfg.Strategy == Spool
	switch {
	case q.id.Kind == Unrouted || q.gone() || q.readdressing():
		return 0
	case !o.clusters[c].identified || spool && o.clusters[c].lost || !q.topic.answers[c].takes(q.id.Partition):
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
func (o *Outbox) share() int { return min(o.cfg.MaxMemory/8/o.senders, maxWindow) }

// window returns the most that the flow to cluster c may have in flight. A busy queue may borrow half of what the
// others leave unused, or one partition among hundreds would crawl.
func (o *Outbox) window(f *flow, c int) int {
	unused := o.cfg.MaxMemory/8 - (o.clusters[c].inFlight - f.bytes)
	return max(o.share(), min(unused/2, maxWindow), 1)
}

// A phase says how much a flow may send.
type phase int

const (
	waiting   phase = iota // nothing: it has none to send, or waits for an answer or for its carrier
	proving                // one entry, until the broker has answered its producer
	streaming              // a full window
	batching               // one batch
)

func (o *Outbox) phase(q *queue, c int) phase {
	switch f := &q.flows[c]; {
	case f.broken || f.sent >= o.sendable(q, c):
		return waiting
	case f.bytes > 0 && (!f.proven || q.carrierFor(c) == Batches):
		return waiting
	case q.carrierFor(c) == Batches && o.outOfNotes(q, c) && !o.canOverflow(q):
		return waiting // for the other cluster, since there is nowhere left to note a refusal
	case q.carrierFor(c) == Batches:
		return batching
	case !f.proven:
		return proving
	default:
		return streaming
	}
}

// room returns the bytes that the flow may send now. One entry may always go when nothing is in flight.
func (o *Outbox) room(q *queue, c int) int {
	f := &q.flows[c]
	switch o.phase(q, c) {
	case waiting:
		return 0
	case proving:
		return 1
	case batching:
		return o.window(f, c)
	}
	window := q.topic.cautions[c].clip(o.window(f, c))
	if f.sent < q.memLow() && f.bytes > window/2 {
		return 0 // not worth a read of the disk yet
	}
	return max(window-f.bytes, 0)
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
		if f.bytes == 0 && !f.broken {
			f.board(q.carrierFor(c), now)
		}
		room := min(o.room(q, c), maxSendBytes)
		if room == 0 || now < f.retryAt {
			continue
		}
		send := Send{Span: Span{q.id, f.sent, room}, Carrier: f.carrier, queue: q, cluster: c, flight: f.flight}
		if f.sent >= q.memLow() {
			entries := q.from(f.sent)
			if o.issue(&send, entries[:fit(entries, room)], now); len(send.Entries) == 0 {
				continue
			}
		}
		sends = append(sends, send)
	}
	return sends
}

// wants reports whether a Send whose entries had to be read is still to be made.
func (o *Outbox) wants(send *Send) bool {
	q, c := send.queue, send.cluster
	f := &q.flows[c]
	return f.flight == send.flight && f.sent == send.From && o.phase(q, c) != waiting && q.carrierFor(c) == send.Carrier
}

// Loaded completes a Send with the entries read for it, or with the read's error. It reports false if the Send is
// no longer wanted; the entries may then have been deleted, and the error means nothing.
func (o *Outbox) Loaded(send *Send, entries []Entry, err error, now Time) (wanted bool) {
	if !o.wants(send) {
		return false
	}
	if f := &send.queue.flows[send.cluster]; err != nil {
		f.err, f.retryAt = err, now+retryInterval
	} else {
		o.issue(send, entries[:fit(entries, send.MaxBytes)], now)
	}
	return true
}

// issue puts the first of some entries in flight.
func (o *Outbox) issue(send *Send, entries []Entry, now Time) {
	q, c := send.queue, send.cluster
	f := &q.flows[c]
	entries = entries[:min(uint64(len(entries)), o.sendable(q, c)-f.sent)]
	if send.Carrier == Batches {
		o.issueBatch(send, entries, now)
		return
	}
	// The stream's producer decides where its batches end, so none may be able to outgrow the topic's limit.
	if limit := q.topic.cautions[c].clip(math.MaxInt); limit < math.MaxInt {
		entries = entries[:within(entries, limit-f.bytes)]
	}
	if len(entries) == 0 && f.bytes > 0 {
		return // the next confirmation makes room
	}
	if len(entries) == 0 { // the first is above the limit by itself, and must not cost the stream its producer
		f.alone = true
	}
	send.Entries, send.Tickets = slices.Clone(entries), make([]Ticket, len(entries))
	for i := range entries {
		send.Tickets[i] = o.ticket(send, f.sent, &entries[i])
		f.sent++
	}
	o.offer(q, c)
}

func (o *Outbox) ticket(send *Send, pos uint64, e *Entry) Ticket {
	send.queue.flows[send.cluster].bytes += e.cost()
	o.clusters[send.cluster].inFlight += e.cost()
	return Ticket{queue: send.queue, cluster: send.cluster, flight: send.flight, pos: pos, cost: e.cost(), at: e.At}
}

// fit returns how many entries it takes to reach bytes, or all of them if they do not.
func fit(entries []Entry, bytes int) int {
	n := 0
	for ; n < len(entries) && bytes > 0; n++ {
		bytes -= entries[n].cost()
	}
	return n
}

// within returns how many entries there are before bytes is passed.
func within(entries []Entry, bytes int) int {
	n := fit(entries, bytes)
	if n > 0 && costOf(entries[:n]) > bytes {
		n--
	}
	return n
}

func costOf(entries []Entry) (bytes int) {
	for i := range entries {
		bytes += entries[i].cost()
	}
	return bytes
}
