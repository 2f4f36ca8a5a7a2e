package outbox

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

type topic struct {
	name   string
	queues map[queueKey]*queue
	// ordered has the same queues, in the order in which their entries leave them for others: each partition's oldest
	// first, and those that wait to be routed last.
	ordered []*queue

	StoredTopic
	dirty bool // StoredTopic is in no commit yet

	active   bool // the clusters are asked about it
	answers  [2]answer
	cautions [2]caution

	// routable says that this run has asked the clusters, and has a partition count to route by.
	routable bool
	askedAt  Time // when an entry first waited for that
	countAt  Time // when a cluster first gave a count
	usedAt   Time // when an entry was last offered while it was not routable
	// refusedAt is when an entry was last turned away because of the topic's settings.
	refusedAt Time
	// leaving is the queue whose entries are next to leave for others. New entries wait behind them.
	leaving *queue
}

type queueKey struct {
	partition int32
	kind      Kind
}

func (o *Outbox) topic(name string) *topic {
	t := o.topics[name]
	if t == nil {
		t = &topic{name: name, queues: map[queueKey]*queue{}}
		o.topics[name] = t
	}
	return t
}

func (o *Outbox) queue(t *topic, partition int32, kind Kind) *queue {
	key := queueKey{partition, kind}
	q := t.queues[key]
	if q != nil {
		return q
	}
	q = &queue{id: QueueID{t.name, partition, kind}, topic: t, flows: make([]flow, o.cfg.Clusters)}
	if kind == Live {
		q.stamp = o.cfg.Stream(t.name, partition)
	}
	if kind != Unrouted {
		o.senders++
	}
	o.activate(t)
	i, _ := slices.BinarySearchFunc(t.ordered, q, compareTurn)
	t.queues[key], t.ordered = q, slices.Insert(t.ordered, i, q)
	o.queues = append(o.queues, q)
	return q
}

// activate has the clusters asked about a topic from now on.
func (o *Outbox) activate(t *topic) {
	if !t.active {
		t.active, o.active, o.wake.Topics = true, append(o.active, t), true
	}
}

// interestLife is how long a topic or an unrouted queue is kept in mind with no entries.
const interestLife = time.Minute

// forget lets go of what entries for unknown topics and partitions have left behind, and stops the asking about topics
// that this run has not used.
func (o *Outbox) forget(now Time) {
	o.queues = slices.DeleteFunc(o.queues, func(q *queue) bool {
		idle := q.id.Kind == Unrouted && q.low() == q.tail && q.stored.Empty() && q.taken == q.spilled && now-q.lastAt >= interestLife
		if !idle || slices.ContainsFunc(o.holes, func(h Hole) bool { return h.Queue == q.id }) {
			return false
		}
		t := q.topic
		delete(t.queues, queueKey{q.id.Partition, q.id.Kind})
		t.ordered = slices.DeleteFunc(t.ordered, func(other *queue) bool { return other == q })
		return true
	})
	o.active = slices.DeleteFunc(o.active, func(t *topic) bool {
		if len(t.queues) > 0 || t.dirty || now-t.usedAt < interestLife {
			return false
		}
		if *t = (topic{name: t.name, queues: t.queues, StoredTopic: t.StoredTopic}); t.StoredTopic == (StoredTopic{}) {
			delete(o.topics, t.name)
		}
		return true
	})
}

// Anticipate has the clusters asked, for a while, about the topics that earlier runs have used, so that their first
// entries need not wait.
func (o *Outbox) Anticipate(now Time) {
	for _, name := range slices.Sorted(maps.Keys(o.topics)) {
		o.topics[name].usedAt = now
		o.activate(o.topics[name])
	}
}

func compareTurn(a, b *queue) int {
	turn := func(q *queue) (unrouted int, partition uint32, kind int) {
		if q.id.Kind == Unrouted {
			unrouted = 1
		}
		return unrouted, uint32(q.id.Partition), -int(q.id.Kind)
	}
	a1, a2, a3 := turn(a)
	b1, b2, b3 := turn(b)
	return cmp.Or(cmp.Compare(a1, b1), cmp.Compare(a2, b2), cmp.Compare(a3, b3))
}

// changed has the next commit store what the directory remembers of a topic.
func (o *Outbox) changed(t *topic) { t.dirty, o.metaDirty = true, true }

// owes reports whether cluster c is owed any of the topic's entries.
func (t *topic) owes(c int) bool {
	return slices.ContainsFunc(t.ordered, func(q *queue) bool { return q.flows[c].cursor < q.tail })
}

// seen reports whether the directory has ever routed by the topic's partition count.
func (t *topic) seen() bool { return t.Partitions > 0 }
