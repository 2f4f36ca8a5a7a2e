package outbox

import "slices"

// BatchSizes are the numbers of entries that a Send by Batches can have, in rising order. The only sure way to tell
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

	accused    []uint64 // those that failed with a verdict
	code       int
	bystanders int
	outage     bool
}

func (b *batch) failed(pos uint64, fault Fault, code int) {
	switch fault {
	case Verdict:
		b.accused, b.code = append(b.accused, pos), code
	case Bystander:
		b.bystanders++
	case Outage:
		b.outage = true
	}
}

// issueBatch refuses the first entries whose refusal is known, and puts a batch of the next in flight. It does both at
// one instant: by a later turn more of a steady stream would have grown too old, and so on for ever.
func (o *Outbox) issueBatch(send *Send, entries []Entry, now Time) {
	q, c := send.queue, send.cluster
	f := &q.flows[c]
	b := o.formBatch(q, c, entries, now)
	if b.sent == 0 {
		rest := slices.Clone(entries[len(b.entries):]) // passing an entry can free its place in the queue
		b.entries = slices.Clone(b.entries)
		o.passBatch(q, c, b, now)
		if send.From = f.sent; len(rest) > 0 && send.From == b.from+uint64(len(b.entries)) && o.wants(send) {
			o.issue(send, rest, now)
		}
		o.offer(q, c)
		return
	}
	f.batch, b.entries = b, slices.Clone(b.entries)
	send.Entries, send.Tickets = make([]Entry, 0, b.sent), make([]Ticket, 0, b.sent)
	for i, e := range b.entries {
		if b.leftOut[i] == 0 {
			send.Entries, send.Tickets = append(send.Entries, e), append(send.Tickets, o.ticket(send, b.from+uint64(i), &e))
		}
	}
	f.sent, b.bytes = b.from+uint64(len(b.entries)), f.bytes
}

// formBatch takes as many entries as may go together, and then cuts back to one of BatchSizes. If it begins with
// known refusals it has only those, so a batch that is sent always begins with an entry that is.
func (o *Outbox) formBatch(q *queue, c int, entries []Entry, now Time) *batch {
	f := &q.flows[c]
	b := &batch{from: f.cursor, sentAt: now}
	most, end := f.suspicion.bounds(f.cursor)
	if f.alone {
		most = 1
	}
	room, count := q.topic.cautions[c].clip(maxWindow), 0
	var leftOut []int
	for i := range entries[:min(uint64(len(entries)), end-b.from)] {
		code := o.knownRefusal(q, c, b.from+uint64(i), &entries[i], now)
		leftOut = append(leftOut, code)
		if code == 0 {
			room -= entries[i].cost()
			afterRefusals, full := count == 0 && i > 0, count == most || room < 0 && count > 0
			if afterRefusals || full {
				break
			}
			count++
		}
		if count == 0 || code == 0 && slices.Contains(BatchSizes[:], count) {
			b.entries, b.leftOut, b.sent = entries[:i+1], leftOut, count
		}
	}
	return b
}

// concludeBatch acts on the flow's batch once each of its entries has been reported.
func (o *Outbox) concludeBatch(q *queue, c int, now Time) {
	f := &q.flows[c]
	if f.bytes > 0 {
		return
	}
	b := f.batch
	f.batch, f.sent = nil, f.cursor
	switch {
	case b.outage:
		f.alone, f.retryAt = true, now+retryInterval
	case b.accused == nil && b.bystanders > 0: // its producer was replaced
	case b.accused == nil:
		f.alone, f.progress = false, now
		f.suspicion.acquit(b)
		o.passBatch(q, c, b, now)
	case b.sent > 1 && aboutSize(b.code):
		q.topic.cautions[c].shrink(b.bytes, now)
	case b.sent > 1:
		f.suspicion.accuse(b)
	case b.from == f.cursor: // else it was given up meanwhile
		f.alone = false
		o.learn(q, c, b, now)
		o.refuse(q, c, b.entries[0], b.code, now)
	}
	o.offer(q, c)
}

// passBatch moves the cursor through a batch that was confirmed, or had nothing to send.
func (o *Outbox) passBatch(q *queue, c int, b *batch, now Time) {
	for i, e := range b.entries {
		switch {
		case b.from+uint64(i) != q.flows[c].cursor:
		case b.leftOut[i] != 0:
			o.refuse(q, c, e, b.leftOut[i], now)
		default:
			o.taken(q, c, e.At, now)
		}
	}
}
