package outbox

import (
	"slices"
	"time"
)

// countPatience is how long a run's first entry for a topic waits for the second cluster's partition count.
const countPatience = 500 * time.Millisecond

// review acts on what the clusters have said of a topic, and on how long they have been silent.
func (o *Outbox) review(t *topic, now Time) {
	answers := t.answers[:o.cfg.Clusters]
	if t.countAt == 0 && slices.ContainsFunc(answers, func(a answer) bool { return a.believed > 0 }) {
		t.countAt = now
	}
	if !o.compacted(t) {
		o.recount(t, answers)
		if !t.routable && o.askedEnough(t, now) {
			o.settleForCount(t)
		}
	}
	o.empty(t, now)
	o.rejectHomeless(t, now)
}

// recount changes the partition count, which moves keys, only on the word of every cluster. It is then the smallest
// of theirs, but falls only if none has as many as before.
func (o *Outbox) recount(t *topic, answers []answer) {
	least, most := answers[0].believed, int32(0)
	for _, a := range answers {
		if !a.current || a.Err != nil {
			return
		}
		least, most = min(least, a.believed), max(most, a.believed)
	}
	// While entries are being routed again, it must not rise into the partitions that they are leaving.
	if most < t.Partitions || least > t.Partitions && t.GoneFrom == 0 {
		t.Partitions = least
		o.changed(t)
	}
	owedGone := func(q *queue) bool { return q.among(most) && q.low() < q.tail }
	if (t.GoneFrom == 0 || most < t.GoneFrom) && slices.ContainsFunc(t.ordered, owedGone) {
		t.GoneFrom = most
		o.changed(t)
	}
}

// askedEnough reports whether the clusters have had their chance to give a topic's partition count.
func (o *Outbox) askedEnough(t *topic, now Time) bool {
	for c := range o.cfg.Clusters {
		if a := &t.answers[c]; !o.clusters[c].lost && (!a.current || a.Missing) {
			return o.closing || t.countAt != 0 && now-t.countAt >= countPatience || t.askedAt != 0 && now-t.askedAt >= o.patience()
		}
	}
	return true
}

// patience is how long a question may go unanswered before that counts as an outage.
func (o *Outbox) patience() time.Duration { return max(o.cfg.SpillAfter, countPatience) }

// settleForCount goes on with the stored count or, for a new topic, with that of the one cluster that has given any.
func (o *Outbox) settleForCount(t *topic) {
	if count := t.span(); !t.seen() && count > 0 {
		t.Partitions = count
		o.changed(t)
	}
	t.routable = t.seen()
}

// span returns the number of partitions that some cluster is taken to have.
func (t *topic) span() int32 {
	return max(t.Partitions, t.answers[0].believed, t.answers[1].believed)
}

// route returns the queue that e must join next. That is a live one, unless it asks for a partition that no cluster
// has shown.
func (o *Outbox) route(t *topic, e *Entry, now Time) *queue {
	switch {
	case e.Partition == AnyPartition:
		return o.queue(t, o.cfg.Route(t.name, e.Data, t.Partitions, now), Live)
	case e.Partition < t.span():
		return o.queue(t, e.Partition, Live)
	default:
		return o.queue(t, e.Partition, Unrouted)
	}
}

// gone reports whether the queue's partition no longer exists in any cluster.
func (q *queue) gone() bool { return q.topic.GoneFrom > 0 && q.among(q.topic.GoneFrom) }

// among reports whether the queue has stamped entries for a partition that once existed, from a number on.
func (q *queue) among(first int32) bool {
	return q.id.Kind != Unrouted && first <= q.id.Partition && q.id.Partition < q.topic.Widest
}

// mustLeave reports whether the queue's first entry belongs in another.
func (q *queue) mustLeave() bool {
	switch t := q.topic; {
	case q.low() == q.tail:
		return false
	case q.readdressing():
		return true
	case q.id.Kind == Unrouted:
		return t.routable && q.id.Partition < t.span()
	default:
		return t.routable && q.gone()
	}
}

// empty moves on the entries of a topic that belong in other queues, as far as they are in memory. NextRecall asks
// for the rest.
func (o *Outbox) empty(t *topic, now Time) {
	for {
		if t.GoneFrom > 0 && !slices.ContainsFunc(t.ordered, func(q *queue) bool { return q.gone() && q.low() < q.tail }) {
			t.GoneFrom = 0
			o.changed(t)
		}
		i := slices.IndexFunc(t.ordered, (*queue).mustLeave)
		if i < 0 {
			t.leaving = nil
			return
		}
		q := t.ordered[i]
		if t.leaving = q; q.low() < q.memLow() {
			o.wake.Commit = true
			return
		}
		o.relocate(q, q.from(q.low()), now)
	}
}

// relocate moves the first entries of a queue that they must leave. Seqs count within a partition, so an entry that
// changes its partition gets a new stamp.
func (o *Outbox) relocate(from *queue, entries []Entry, now Time) {
	pos, readdressing := from.low(), from.readdressing()
	if readdressing {
		entries = entries[:min(uint64(len(entries)), from.readdress.end-pos)]
	}
	for _, e := range entries {
		var to *queue
		if readdressing {
			to = o.readdress(from, pos, &e, now)
		} else {
			to = o.reroute(from, &e, now)
		}
		o.move(from, pos, e, to)
		pos++
	}
	from.skip(pos)
	from.unsent = pos
	o.advanced(from, now)
}

// reroute prepares an entry that was unrouted, or whose partition is gone, for the queue that it returns.
func (o *Outbox) reroute(from *queue, e *Entry, now Time) *queue {
	t := from.topic
	if from.gone() {
		e.At = now
		if e.Partition != AnyPartition {
			e.Partition %= t.Partitions // those that were put in one partition stay together
		}
	}
	to := o.route(t, e, now)
	if e.At = max(e.At, to.lastAt); to.id.Kind == Live {
		e.Stamp = to.stamp()
	}
	return to
}
