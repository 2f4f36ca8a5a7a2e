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

// A Send is a run of one queue's entries, in order, for one cluster.
type Send struct {
	Span
	// Entries is empty if they are not in memory. Read the Span and pass them to Loaded, after which it is still empty
	// if there is nothing to send after all.
	Entries []Entry
	// Producer takes the entries. For Exact, their number is one of BatchSizes.
	Producer ProducerKind
	Ticket   *Ticket
}

// A SendBuffer holds Sends and their Entries. The caller reads those without its lock, while queues change.
type SendBuffer struct {
	sends   []Send
	entries []Entry
}

// Reset lets go of the Sends, and keeps their room for the next. Their Tickets stay valid.
func (b *SendBuffer) Reset() {
	clear(b.sends)
	clear(b.entries)
	b.sends, b.entries = b.sends[:0], b.entries[:0]
}

// NextSends adds to buf what cluster c is to be sent now, and returns all that buf holds.
func (o *Outbox) NextSends(c int, buf *SendBuffer, now Time) []Send {
	ready := o.clusters[c].ready
	for _, f := range ready {
		if send, ok := f.nextSend(now); ok {
			buf.entries = append(buf.entries, send.Entries...)
			send.Entries = slices.Clip(buf.entries[len(buf.entries)-len(send.Entries):]) // Loaded must not append over the next
			buf.sends = append(buf.sends, send)
		}
	}
	o.clusters[c].ready = slices.Delete(o.clusters[c].ready, 0, len(ready)) // those with more to send have joined again
	o.clusters[c].reading = 0
	return buf.sends
}

// Loaded completes a Send with the entries read for it, or with the read's error. It reports false if the Send is
// no longer wanted; the entries may then have been deleted, and the error means nothing.
func (o *Outbox) Loaded(send *Send, entries []Entry, err error, now Time) (wanted bool) {
	if !send.wanted() {
		return false
	}
	if f := send.Ticket.flow; err != nil {
		f.err, f.retryAt = err, now+retryInterval
	} else {
		f.fill(send, reaching(entries, send.MaxBytes), now)
	}
	return true
}

// wanted reports whether a Send that has no entries yet is still to be made.
func (s *Send) wanted() bool {
	f := s.Ticket.flow
	return f.generation == s.Ticket.generation && f.sent == s.From && !f.waits() && f.nextProducer() == s.Producer
}

// sendable returns the position up to which the cluster may be sent the queue's entries.
func (f *flow) sendable() uint64 {
	switch q, spool := f.q, f.cfg.Strategy == Spool; {
	case q.id.Kind == Unrouted || q.gone() || q.readdressing():
		return 0
	case !f.cluster().identified || spool && f.cluster().down() || !f.view().takes(q.id.Partition):
		return 0
	case spool && q.aside():
		return q.shipTo
	case q.moved > q.spilled && q.moved > q.low() || f.cfg.Strategy == Journal:
		return q.spilled
	default:
		return q.tail
	}
}

// waits reports whether the flow may send nothing, whatever its window.
func (f *flow) waits() bool {
	switch {
	case f.stopped() || f.sent >= f.sendable():
		return true
	case f.nextProducer() == Gapless:
		return f.bytes > 0 && f.state != streaming
	default: // for the last batch's answer; or for the other cluster, if a refusal could not be noted
		return f.bytes > 0 || f.outOfNotes() && !f.q.canOverflow()
	}
}

// window returns the most that the flow may have in flight. A busy queue may borrow half of what the others leave
// unused, or one partition among hundreds would crawl.
func (f *flow) window() int {
	unused := f.memory.limit/8 - (f.cluster().inFlight + f.cluster().reading - f.bytes)
	return max(f.memory.share(), min(unused/2, maxWindow), 1)
}

// room returns the bytes that the flow may send now. One entry may always go when nothing is in flight.
func (f *flow) room() int {
	switch {
	case f.waits():
		return 0
	case f.nextProducer() == Exact:
		return f.window()
	case f.state != streaming:
		return 1
	}
	window := f.view().limits.clip(f.window())
	if f.sent < f.q.memLow() && f.bytes > window/2 {
		return 0 // not worth a read of the disk yet
	}
	return max(window-f.bytes, 0)
}

// offer puts the flow in its cluster's ready list if it has something to send.
func (f *flow) offer() {
	if !f.listed && f.room() > 0 {
		f.listed, f.wake.Send[f.c] = true, true
		f.cluster().ready = append(f.cluster().ready, f)
	}
}

func (f *flow) nextSend(now Time) (send Send, ok bool) {
	f.listed = false
	if f.bytes == 0 && !f.stopped() {
		f.begin(now)
	}
	room := min(f.room(), maxSendBytes)
	if room == 0 || now < f.retryAt {
		return send, false
	}
	send = Send{Span: Span{f.q.id, f.sent, room}, Producer: f.producer, Ticket: &Ticket{flow: f, generation: f.generation}}
	if f.sent < f.q.memLow() {
		f.cluster().reading += room
		return send, true
	}
	f.fill(&send, reaching(f.q.from(f.sent), room), now)
	return send, len(send.Entries) > 0
}

// fill gives a Send the first of some entries, and puts them in flight.
func (f *flow) fill(send *Send, entries []Entry, now Time) {
	entries = entries[:min(uint64(len(entries)), f.sendable()-f.sent)]
	if send.Producer == Exact {
		f.fillBatch(send, entries, now)
		return
	}
	// The Gapless producer decides where its batches end, so none may be able to outgrow the topic's limit.
	if limit := f.view().limits.clip(math.MaxInt); limit < math.MaxInt {
		entries = reaching(entries, limit-f.bytes)
		if len(entries) > 0 && costOf(entries) > limit-f.bytes {
			entries = entries[:len(entries)-1]
		}
	}
	if len(entries) == 0 && f.bytes > 0 {
		return // the next confirmation makes room
	}
	f.alone = len(entries) == 0 // the first is above the limit by itself, and must not end the Gapless producer
	send.Entries, send.Ticket.entries = entries, make([]sentEntry, 0, len(entries))
	for i := range entries {
		send.Ticket.add(f.sent, &entries[i])
		f.sent++
	}
	f.offer()
}
