package outbox

import (
	"cmp"
	"slices"
	"time"
)

// A Rejection says why an entry is not taken, or has an error for its receipt although no broker refused it.
type Rejection int

// The rejections.
const (
	None Rejection = iota
	// NoRoom: memory is full, or the entry is to wait for a cluster that is about to make some.
	NoRoom
	// Wait: so many of its topic's entries wait for a place that they would crowd out the others. No Wakeup follows.
	Wait
	// NoTopic and NoPartition: every cluster says so, and the directory has never seen it.
	NoTopic
	NoPartition
	Compacted
	// TooLarge: it is above the limit that the topic has in every cluster.
	TooLarge
	// Discarded: an operator deleted the topic's backlog.
	Discarded
	// Unreadable: its only copy is on disk, and damaged.
	Unreadable
)

// batchHeader is what Kafka's limit counts for a batch besides its records.
const batchHeader = 61

// answerLife is how long a cluster may be silent before its last word that a place is missing gives way to an outage.
const answerLife = 4 * time.Second

// Screen says whether Append would turn away, because of a topic's settings, an entry with at least so much Data.
func (o *Outbox) Screen(topicName string, size int, now Time) Rejection {
	if t := o.topics[topicName]; t != nil {
		return t.screen(size, now)
	}
	return None
}

// screen says what the topic's settings hold against an entry. Refusing it before it has a stamp leaves no gap.
func (t *topic) screen(size int, now Time) Rejection {
	why := Compacted
	if !t.compacted() {
		why = TooLarge
		for c := range t.views {
			// The stamp alone takes more than packing adds, so the entry is larger than this on the wire.
			if limit := t.statedLimit(c); limit == 0 || batchHeader+size <= limit {
				return None
			}
		}
	}
	t.wake.Topics = t.wake.Topics || now-t.refusedAt >= grace
	t.refusedAt, t.usedAt = now, now
	return why
}

// statedLimit returns the most bytes of entries that cluster c takes in a batch, by the topic's settings, or 0 if that
// cannot be told.
func (t *topic) statedLimit(c int) int {
	if !t.views[c].current || t.cfg.Compresses[c] {
		return 0
	}
	return t.views[c].MaxBytes
}

// compacted reports whether the topic is refused for its cleanup policy. If the directory has been writing to it, and
// one cluster may still take it, the other is merely stalled: a wrong setting there must not stop the service.
func (t *topic) compacted() bool {
	mayTake := func(v *view) bool { return t.seen() && (v.takes(0) || !v.current) }
	return t.inAny(func(v *view) bool { return v.Compacted != nil }) && !t.inAny(mayTake)
}

// noPlace says why no cluster has a place for an unrouted queue's entries, if they have all said so.
func (q *queue) noPlace() Rejection {
	t, partition := q.topic, q.id.Partition
	undecided := func(v *view) bool { return !v.current || !v.Missing && (v.Err != nil || partition == AnyPartition) }
	switch {
	case q.id.Kind != Unrouted || q.mustLeave():
		return None
	case t.compacted():
		return Compacted
	case t.seen() && partition < t.span() || t.inAny(undecided):
		return None
	case partition == AnyPartition:
		return NoTopic
	default:
		return NoPartition
	}
}

// keptOffDisk reports whether a queue's entries must not be spilled, which would give them a receipt: they have no
// place, or the clusters are still being asked.
func (q *queue) keptOffDisk(now Time) bool {
	if q.id.Kind != Unrouted || q.mustLeave() || q.unspilled() == q.tail {
		return false
	}
	if q.noPlace() != None {
		return !q.topic.inAny(func(v *view) bool { return now-v.heardAt >= answerLife })
	}
	for c, v := range q.topic.views {
		if !v.current && !q.clusters[c].down() {
			return !q.closing && now-q.from(q.unspilled())[0].At < q.topic.patience()
		}
	}
	return false
}

// crowds reports whether a queue's entries that are only in memory take more than an eighth of it.
func (q *queue) crowds() bool {
	entries := int(q.tail - q.unspilled())
	return entries > 0 && q.bytes+entries*waiterCost > q.memory.limit/8
}

// rejectUnplaced gives an error for a receipt to the entries that have had no place for the whole of the grace.
func (t *topic) rejectUnplaced(now Time) {
	askedAt := min(t.views[0].askedAt, t.views[len(t.views)-1].askedAt)
	for _, q := range slices.Backward(t.ordered) {
		if q.id.Kind != Unrouted {
			return
		}
		why := q.noPlace()
		if why == None {
			q.noPlaceAt = 0
			continue
		}
		q.noPlaceAt = cmp.Or(q.noPlaceAt, now)
		switch believed := askedAt-q.noPlaceAt >= grace; {
		case why == Compacted || t.closing || believed && (t.memory.short() || q.crowds()):
			q.reject(why, now, now)
		case believed:
			q.reject(why, askedAt-grace, now)
		}
	}
}

// reject fails the pending receipts of an unrouted queue's entries that were accepted until a time. Acknowledged entries
// stay, and the cursors cannot pass them. So the cursors pass only the rejected ones at the head. Of those behind an
// acknowledged one, the ones in memory are taken out, and the ones on disk stay with their error receipts.
func (q *queue) reject(why Rejection, until, now Time) {
	first := q.onlyInMemory() // those from here on all have a waiter
	end := first
	for end < q.tail && q.from(end)[0].At <= until {
		end++
	}
	for _, w := range q.waiters.items {
		if w.pos >= end || w.pos != q.low() {
			break
		}
		q.skip(w.pos + 1)
	}
	q.fail(0, end, why)
	if q.low() < end {
		q.remove(first, end)
	}
	q.advanced(now)
}
