package outbox

import "slices"

// BatchSizes are the numbers of entries that an Exact Send can have, in rising order. The only sure way to tell
// librdkafka where a batch ends is a count that is fixed when the producer is made, so each size takes a producer.
var BatchSizes = [...]int{1, 4, 16, 64, 256, 1024}

// A batch is the one that a flow has in flight. It covers consecutive entries, of which it leaves out those whose
// refusal is already known.
type batch struct {
	from    uint64
	entries []Entry
	leftOut []int // for each entry, the code of its refusal, or 0 if it was sent
	sent    int
	bytes   int // of those sent
	sentAt  Time

	refused         []uint64 // the positions of those that failed with code
	code            int
	aborted, outage bool
}

func (b *batch) end() uint64 { return b.from + uint64(len(b.entries)) }

func (b *batch) fail(run []sentEntry, fault Fault, code int) {
	b.aborted, b.outage = b.aborted || fault == Aborted, b.outage || fault == Outage
	if fault == Refused {
		for _, e := range run {
			b.refused, b.code = append(b.refused, e.pos), code
		}
	}
}

// fillBatch refuses the first entries whose refusal is known, and puts a batch of the next in flight. It does both at
// one instant: by a later turn more of a steady stream would have grown too old, and so on for ever.
func (f *flow) fillBatch(send *Send, entries []Entry, now Time) {
	entries = slices.Clone(entries) // passing an entry can free its place in the queue
	b := f.formBatch(entries, now)
	if b.sent == 0 {
		f.passBatch(b, now)
		send.From = f.sent
		if rest := entries[len(b.entries):]; len(rest) > 0 && send.From == b.end() && send.wanted() {
			f.fill(send, rest, now)
		}
		f.offer()
		return
	}
	for i, e := range b.entries {
		if b.leftOut[i] == 0 {
			send.Entries = append(send.Entries, e)
			send.Ticket.add(b.from+uint64(i), &e)
		}
	}
	f.batch, f.sent, b.bytes = b, b.end(), f.bytes
}

// formBatch takes as many entries as may go together, and then cuts back to one of BatchSizes. If it begins with
// known refusals it has only those, so a batch that is sent always begins with an entry that is.
func (f *flow) formBatch(entries []Entry, now Time) *batch {
	b := &batch{from: f.cursor, sentAt: now}
	most, end := f.search.bounds(f.cursor)
	if f.alone {
		most = 1
	}
	room, count := f.view().limits.clip(maxWindow), 0
	for i := range entries[:min(uint64(len(entries)), end-b.from)] {
		code := f.knownRefusal(b.from+uint64(i), &entries[i], now)
		b.leftOut = append(b.leftOut, code)
		if code == 0 {
			room -= entries[i].cost()
			afterRefusals, full := count == 0 && i > 0, count == most || room < 0 && count > 0
			if afterRefusals || full {
				break
			}
			count++
		}
		if count == 0 || code == 0 && slices.Contains(BatchSizes[:], count) {
			b.entries, b.sent = entries[:i+1], count
		}
	}
	return b
}

// endBatch acts on the flow's batch once each of its entries has been reported.
func (f *flow) endBatch(now Time) {
	if f.bytes > 0 {
		return
	}
	b := f.batch
	f.batch, f.sent = nil, f.cursor
	switch {
	case b.outage:
		f.alone, f.retryAt = true, now+retryInterval
	case b.refused == nil && b.aborted: // its producer was replaced
	case b.refused == nil:
		f.alone, f.progress = false, now
		f.search.taken(b)
		f.passBatch(b, now)
	case b.sent > 1 && aboutSize(b.code):
		f.view().limits.shrink(b.bytes, now)
	case b.sent > 1:
		f.search.narrow(b)
	case b.from == f.cursor: // else it was given up meanwhile
		f.alone = false
		f.learn(b, now)
		f.refuse(b.entries[0], b.code, now)
	}
	f.offer()
}

// passBatch moves the cursor through a batch that was confirmed, or had nothing to send.
func (f *flow) passBatch(b *batch, now Time) {
	for i, e := range b.entries {
		switch pos := b.from + uint64(i); {
		case pos < f.cursor: // it was given up meanwhile
		case b.leftOut[i] != 0:
			f.refuse(e, b.leftOut[i], now)
		case pos+1 == b.end() || b.leftOut[i+1] != 0: // the last of a run
			f.confirm(pos+1, e.At, now)
		}
	}
}
