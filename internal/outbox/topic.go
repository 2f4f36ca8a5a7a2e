package outbox

import (
	"maps"
	"slices"
	"time"
)

// countGrace is how long a topic's first partition count waits for the second cluster's, in case that is lower.
const countGrace = 250 * time.Millisecond

type topic struct {
	name     string
	queues   map[queueKey]*queue
	unrouted *queue

	count      int32 // what routing uses; 0 until known, and it never falls
	dirty      bool  // count is in no commit yet
	has        [2]int32
	problem    [2]error // why a cluster gave no count
	leaderless [2][]int32
	firstAt    Time // when a cluster first gave one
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
	switch kind {
	case Live:
		q.stamp = o.cfg.Stream(t.name, partition)
	case Unrouted:
		t.unrouted = q
	}
	o.wake.Topics = o.wake.Topics || len(t.queues) == 0
	t.queues[key] = q
	o.queues = append(o.queues, q)
	return q
}

// waitingForCount reports whether unrouted entries exist. Later ones queue behind them, to keep their order.
func (t *topic) waitingForCount() bool {
	return t.unrouted != nil && t.unrouted.low() < t.unrouted.tail
}

// lacks reports whether cluster c is known to have no place for a partition's entries.
func (t *topic) lacks(c int, partition int32) bool {
	return t.problem[c] != nil || t.has[c] > 0 && partition >= t.has[c]
}

// Topics returns the topics that this run has a queue for, sorted.
func (o *Outbox) Topics() []string {
	names := slices.Sorted(maps.Keys(o.topics))
	return slices.DeleteFunc(names, func(name string) bool { return len(o.topics[name].queues) == 0 })
}

// SetPartitions records how many partitions a topic has in cluster c, or why the cluster would not say.
func (o *Outbox) SetPartitions(c int, name string, count int32, problem error, now Time) {
	t := o.topic(name)
	if t.has == [2]int32{} {
		t.firstAt = now
	}
	t.has[c], t.problem[c] = count, problem
	o.decideCount(t, now)
}

// SetLeaderless records which of a topic's partitions have no leader in cluster c. It serves only to explain a stall.
func (o *Outbox) SetLeaderless(c int, name string, partitions []int32) {
	o.topic(name).leaderless[c] = partitions
}

func (o *Outbox) decideCount(t *topic, now Time) {
	count := slices.Min(t.has[:o.cfg.Clusters])
	if count == 0 && t.count == 0 {
		silent := slices.Index(t.has[:], 0)
		if !o.clusters[silent].reachable || t.problem[silent] != nil || now-t.firstAt >= countGrace {
			count = slices.Max(t.has[:])
		}
	}
	if count > t.count {
		t.count, t.dirty, o.metaDirty = count, true, true
	}
	if q := t.unrouted; t.count > 0 && t.waitingForCount() && q.low() >= q.memLow() {
		o.routeEntries(t, q.from(q.low()), now)
	}
}

// routeEntries stamps the first entries of a topic's unrouted queue.
func (o *Outbox) routeEntries(t *topic, entries []Entry, now Time) {
	from := t.unrouted
	pos := from.low()
	for _, e := range entries {
		to := o.route(t, &e, now)
		e.Stamp = to.stamp()
		o.move(from, pos, e, to)
		pos++
	}
	for c := range from.flows {
		from.flows[c].skip(pos)
	}
	o.advanced(from, now)
}
