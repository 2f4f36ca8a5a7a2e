package outbox

import (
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

// refusedEverywhere says what the topic's settings hold against an entry. Refusing it before it has a stamp leaves no
// gap.
func (o *Outbox) refusedEverywhere(t *topic, size int) Rejection {
	if o.compacted(t) {
		return Compacted
	}
	for c := range o.cfg.Clusters {
		// The stamp alone takes more than packing adds, so the entry is larger than this on the wire.
		if limit := o.statedLimit(t, c); limit == 0 || batchHeader+size <= limit {
			return None
		}
	}
	return TooLarge
}

// statedLimit returns the most bytes of entries that cluster c takes in a batch, by the topic's settings, or 0 if that
// cannot be told.
func (o *Outbox) statedLimit(t *topic, c int) int {
	if !t.answers[c].current || o.cfg.Compresses[c] {
		return 0
	}
	return t.answers[c].MaxBytes
}

// compacted reports whether the topic is refused for its cleanup policy. If the directory has been writing to it, and
// one cluster may still take it, the other is merely stalled: a wrong setting there must not stop the service.
func (o *Outbox) compacted(t *topic) bool {
	if t.answers[0].Compacted == nil && t.answers[1].Compacted == nil {
		return false
	}
	for c := range o.cfg.Clusters {
		if a := &t.answers[c]; t.seen() && (a.takes(0) || !a.current) {
			return false
		}
	}
	return true
}

// homeless says why no cluster has a place for an unrouted queue's entries, if they have all said so.
func (o *Outbox) homeless(q *queue) Rejection {
	t, partition := q.topic, q.id.Partition
	switch {
	case q.id.Kind != Unrouted || q.mustLeave():
		return None
	case o.compacted(t):
		return Compacted
	case t.seen() && partition < t.span():
		return None
	}
	for _, a := range t.answers[:o.cfg.Clusters] {
		if !a.current || !a.Missing && (a.Err != nil || partition == AnyPartition) {
			return None
		}
	}
	if partition == AnyPartition {
		return NoTopic
	}
	return NoPartition
}

// answerLife is how long a cluster may be silent before its last word that a place is missing gives way to an outage.
const answerLife = 4 * time.Second

// waitsToBeRouted reports whether receipts wait for a cluster to have a place for the queue's entries.
func (q *queue) waitsToBeRouted() bool { return q.id.Kind == Unrouted && len(q.waiting) > 0 }

// withheld reports whether a queue's entries must stay off the disk, where they would get a receipt: they have no
// place, or the clusters are still being asked.
func (o *Outbox) withheld(q *queue, now Time) bool {
	if q.id.Kind != Unrouted || q.mustLeave() || q.unspilled() == q.tail {
		return false
	}
	if o.homeless(q) != None {
		a, b := &q.topic.answers[0], &q.topic.answers[o.cfg.Clusters-1]
		return now-min(a.heardAt, b.heardAt) < answerLife
	}
	for c := range o.cfg.Clusters {
		if !q.topic.answers[c].current && !o.clusters[c].lost {
			return !o.closing && now-q.from(q.unspilled())[0].At < o.patience()
		}
	}
	return false
}

// crowds reports whether a queue's entries that are only in memory take more than an eighth of it.
func (o *Outbox) crowds(q *queue) bool {
	entries := q.from(q.unspilled())
	return len(entries) > 0 && q.youngBytes+len(entries)*waiterCost > o.cfg.MaxMemory/8
}

// rejectHomeless gives an error for a receipt to the entries that have had no place for the whole of the grace.
func (o *Outbox) rejectHomeless(t *topic, now Time) {
	heardAt := min(t.answers[0].askedAt, t.answers[o.cfg.Clusters-1].askedAt)
	for _, q := range slices.Backward(t.ordered) {
		if q.id.Kind != Unrouted {
			return
		}
		why := o.homeless(q)
		if why == None {
			q.homelessAt = 0
			continue
		}
		if q.homelessAt == 0 {
			q.homelessAt = now
		}
		switch believed := heardAt-q.homelessAt >= grace; {
		case why == Compacted || o.closing || believed && (o.pressed() || o.crowds(q)):
			o.reject(q, why, now, now)
		case believed:
			o.reject(q, why, heardAt-grace, now)
		}
	}
}

// reject fails the pending receipts of an unrouted queue's entries that were accepted until a time. Acknowledged entries
// stay, and the cursors cannot pass them. So the cursors pass only the rejected ones at the head. Of those behind an
// acknowledged one, the ones in memory are taken out, and the ones on disk stay with their error receipts.
func (o *Outbox) reject(q *queue, why Rejection, until, now Time) {
	first := max(q.unspilled(), q.moved) // those from here on are only in memory, and all have a waiter
	end := first
	for end < q.tail && q.from(end)[0].At <= until {
		end++
	}
	for len(q.waiting) > 0 && q.waiting[0].pos < end {
		w := q.waiting[0]
		q.waiting = cut(q.waiting, 1, &q.waitingSlack)
		if w.pos == q.low() {
			q.skip(w.pos + 1)
		}
		o.fail(q, w, why)
	}
	if q.low() < end {
		o.free(q.remove(first, end))
	}
	o.advanced(q, now)
}

// remove takes out entries that are only in memory and have no waiter, and renumbers those that follow.
func (q *queue) remove(first, end uint64) (bytes int) {
	bytes = costOf(q.from(first)[:end-first])
	memLow := q.memLow()
	q.young = slices.Delete(q.young, int(first-memLow), int(end-memLow))
	q.tail, q.youngBytes = q.tail-(end-first), q.youngBytes-bytes
	for i := range q.waiting {
		q.waiting[i].pos -= end - first
	}
	return bytes
}

// fail settles a waiter with an error. OnDisk then says that its entry stays there.
func (o *Outbox) fail(q *queue, w waiter, why Rejection) {
	o.emit(Outcome{
		Token: w.token, Topic: q.id.Topic, Partition: q.id.Partition, Stamp: w.stamp, Rejected: why,
		OnDisk: q.low() <= w.pos && w.pos < max(q.taken, q.moved),
	})
}

// failBetween fails the pending receipts of the entries from first up to end.
func (o *Outbox) failBetween(q *queue, first, end uint64, why Rejection) {
	settled := func(w waiter) bool {
		if w.pos < first || w.pos >= end {
			return false
		}
		o.fail(q, w, why)
		return true
	}
	q.parked, q.waiting = slices.DeleteFunc(q.parked, settled), slices.DeleteFunc(q.waiting, settled)
}
