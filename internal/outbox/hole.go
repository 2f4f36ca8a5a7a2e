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
	f := &send.queue.flows[send.cluster]
	// With entries in flight, the cursor is not there yet. The read fails again when it is.
	if o.wants(send) && f.bytes == 0 {
		o.noteHole(send.queue, send.From, end, now)
		f.skip(end)
		f.err, f.retryAt = nil, 0
		o.advanced(send.queue, now)
		o.offer(send.queue, send.cluster)
	}
}

// Unrecallable is the same for the Span of a recall.
func (o *Outbox) Unrecallable(span Span, end uint64, now Time) {
	if q := o.find(span.Queue); q.low() == span.From {
		o.noteHole(q, span.From, end, now)
		q.skip(end)
		q.blocked = false
		o.advanced(q, now)
		o.empty(q.topic, now)
	}
}

func (o *Outbox) noteHole(q *queue, from, to uint64, now Time) {
	since, found := q.onlyOnDiskSince()
	if !found {
		since = now
	}
	o.failBetween(q, from, to, Unreadable)
	q.unsent = max(q.unsent, to)
	// The other cursor may have met some of it already.
	for from < to {
		hole := Hole{Queue: q.id, From: from, To: to, Since: since}
		if i := slices.IndexFunc(o.holes, func(h Hole) bool { return h.Queue == q.id && h.From <= from && from < h.To }); i >= 0 {
			from = o.holes[i].To
			continue
		}
		for _, known := range o.holes {
			if known.Queue == q.id && known.From > from {
				hole.To = min(hole.To, known.From)
			}
		}
		first, _ := q.findRefusal(hole.From)
		last, _ := q.findRefusal(hole.To)
		hole.OnlyOnDisk = hole.To - min(max(hole.From, q.high()), hole.To) + uint64(last-first)
		o.holes, o.metaDirty, o.wake.Commit = append(o.holes, hole), true, true
		from = hole.To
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
func (o *Outbox) Holes() []Hole { return o.holes }
