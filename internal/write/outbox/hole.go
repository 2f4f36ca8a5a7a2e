package outbox

import "slices"

// A Hole is a run of a queue's entries on disk that cannot be read. The cursors go on past it, and the store keeps
// it for a salvage.
type Hole struct {
	Queue    QueueID
	From, To uint64
	// OnlyOnDisk counts those that no cluster has. They are taken to be the last ones, and were accepted no earlier
	// than Since.
	OnlyOnDisk uint64
	Since      Time
}

// Unreadable stands in for Loaded if the read met damage: none of the entries from its start up to end can be read.
func (o *Outbox) Unreadable(send *Send, end uint64, now Time) {
	// With entries in flight, the cursor is not there yet. The read fails again when it is.
	if f := send.Ticket.flow; send.wanted() && f.bytes == 0 {
		f.q.noteHole(send.From, end, now)
		f.skip(end)
		f.err, f.retryAt = nil, 0
		f.q.advanced(now)
		f.offer()
	}
}

// UnreadableSpan stands in for ReadBack in the same way.
func (o *Outbox) UnreadableSpan(span Span, end uint64, now Time) {
	if q := o.find(span.Queue); q.low() == span.From {
		q.noteHole(span.From, end, now)
		q.skip(end)
		q.blocked = false
		q.advanced(now)
		q.topic.moveOn(now)
	}
}

func (q *queue) noteHole(from, to uint64, now Time) {
	since, found := q.onlyOnDiskSince()
	if !found {
		since = now
	}
	q.fail(from, to, Unreadable)
	q.unsent = max(q.unsent, to)
	// The other cursor may have met some of it already.
	for s := &q.store; from < to; {
		if i := slices.IndexFunc(s.holes, func(h Hole) bool { return h.Queue == q.id && h.From <= from && from < h.To }); i >= 0 {
			from = s.holes[i].To
			continue
		}
		hole := Hole{Queue: q.id, From: from, To: to, Since: since}
		for _, known := range s.holes {
			if known.Queue == q.id && known.From > from {
				hole.To = min(hole.To, known.From)
			}
		}
		refused := q.refusals.below(hole.To) - q.refusals.below(from)
		hole.OnlyOnDisk = hole.To - min(max(from, q.high()), hole.To) + uint64(refused)
		s.holes, from = append(s.holes, hole), hole.To
		s.commitNow()
	}
}

// Unread counts the entries in the holes, and those of them that no cluster has.
func Unread(holes []Hole) (entries, onlyOnDisk uint64) {
	for _, h := range holes {
		entries, onlyOnDisk = entries+h.To-h.From, onlyOnDisk+h.OnlyOnDisk
	}
	return entries, onlyOnDisk
}

// Holes returns those of every run since the last salvage. The caller must not change the slice.
func (o *Outbox) Holes() []Hole { return o.store.holes }
