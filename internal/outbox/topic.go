package outbox

import (
	"cmp"
	"slices"
)

type topic struct {
	name   string
	queues map[queueKey]*queue
	// ordered has the same queues, in the order in which their entries leave them for others: each partition's oldest
	// first, and those that wait to be routed last.
	ordered []*queue

	StoredTopic
	dirty bool // StoredTopic is in no commit yet

	active   bool // this run has had entries for it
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
