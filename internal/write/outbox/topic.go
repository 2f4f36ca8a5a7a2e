package outbox

import (
	"cmp"
	"slices"
	"time"
)

// countPatience is how long a run's first entry for a topic waits for the second cluster's partition count.
const countPatience = 500 * time.Millisecond

// A topic has its queues, and decides by which partition count their entries are routed.
type topic struct {
	*shared
	catalog *catalog
	name    string
	StoredTopic
	dirty bool // StoredTopic is in no commit yet

	queues map[queueKey]*queue
	// ordered has the same queues, in the order in which their entries leave them for others: each partition's oldest
	// first, and those that wait to be routed last.
	ordered []*queue
	// leaving is the queue whose entries are next to leave for others. New entries wait behind them.
	leaving *queue

	views    []*view // one per cluster
	active   bool    // it is in the catalog's list of that name
	routable bool    // this run has asked the clusters, and has a partition count to route by

	askedAt   Time // when an entry first waited for that
	countAt   Time // when a cluster first gave a count
	usedAt    Time // when an entry was last offered while it was not routable
	wantedAt  Time // when a caller last asked for it to be created
	refusedAt Time // when an entry was last turned away because of the topic's settings
}

type queueKey struct {
	partition int32
	kind      Kind
}

// reset leaves of a topic with no queues only what is stored.
func (t *topic) reset() {
	views := []*view{{}, {}}[:t.cfg.Clusters]
	*t = topic{shared: t.shared, catalog: t.catalog, name: t.name, StoredTopic: t.StoredTopic, queues: map[queueKey]*queue{}, views: views}
}

// queue returns a queue, which it adds if need be.
func (t *topic) queue(partition int32, kind Kind) *queue {
	key := queueKey{partition, kind}
	if q := t.queues[key]; q != nil {
		return q
	}
	q := &queue{shared: t.shared, id: QueueID{t.name, partition, kind}, topic: t}
	for c := range t.cfg.Clusters {
		q.flows = append(q.flows, &flow{shared: t.shared, q: q, c: c})
	}
	if kind == Live {
		q.stamp = t.cfg.Stream(t.name, partition)
	}
	if kind != Unrouted {
		t.memory.senders++
	}
	t.activate()
	i, _ := slices.BinarySearchFunc(t.ordered, q.turn(), func(other *queue, turn int64) int { return cmp.Compare(other.turn(), turn) })
	t.queues[key], t.ordered, t.catalog.queues = q, slices.Insert(t.ordered, i, q), append(t.catalog.queues, q)
	return q
}

// turn sorts a topic's ordered queues. AnyPartition counts as the highest partition.
func (q *queue) turn() int64 {
	turn := int64(uint32(q.id.Partition))<<8 - int64(q.id.Kind)
	if q.id.Kind == Unrouted {
		turn += 1 << 48
	}
	return turn
}

// activate has the clusters asked about the topic from now on.
func (t *topic) activate() {
	if !t.active {
		t.active, t.catalog.active, t.wake.Topics = true, append(t.catalog.active, t), true
	}
}

// changed has the next commit store what the directory remembers of the topic.
func (t *topic) changed() { t.dirty, t.store.dirty = true, true }

// seen reports whether the directory has ever routed by the topic's partition count.
func (t *topic) seen() bool { return t.Partitions > 0 }

func (t *topic) routesAtOnce() bool { return t.routable && t.leaving == nil }

// inAny reports whether something holds in the view of some cluster.
func (t *topic) inAny(holds func(*view) bool) bool { return slices.ContainsFunc(t.views, holds) }

// span returns the number of partitions that some cluster is taken to have.
func (t *topic) span() int32 {
	return max(t.Partitions, t.views[0].count, t.views[len(t.views)-1].count)
}

// patience is how long a question may go unanswered before that counts as an outage.
func (t *topic) patience() time.Duration { return max(t.cfg.SpillAfter, countPatience) }

func (t *topic) tick(now Time) {
	for _, v := range t.views {
		v.limits.tick(now)
	}
	if t.routesAtOnce() {
		t.rejectUnplaced(now)
	} else {
		t.review(now)
	}
}

// ask notes that an entry waits to hear from the clusters. If they have been heard, or are down, it need not wait.
func (t *topic) ask(now Time) {
	t.usedAt = now
	if t.askedAt == 0 {
		t.askedAt = now
		t.activate()
		t.review(now)
	}
}

// review acts on what the clusters have said of the topic, and on how long they have been silent.
func (t *topic) review(now Time) {
	if t.countAt == 0 && t.inAny(func(v *view) bool { return v.count > 0 }) {
		t.countAt = now
	}
	if !t.compacted() {
		t.recount()
		if !t.routable && t.askedEnough(now) {
			// It goes on with the stored count or, if it is new, with that of the one cluster that has given any.
			if !t.seen() && t.span() > 0 {
				t.Partitions = t.span()
				t.changed()
			}
			t.routable = t.seen()
		}
	}
	t.moveOn(now)
	t.rejectUnplaced(now)
}

// recount changes the partition count, which moves keys, only on the word of every cluster. It is then the smallest
// of theirs, but falls only if none has as many as before.
func (t *topic) recount() {
	least, most := t.views[0].count, int32(0)
	for _, v := range t.views {
		if !v.current || v.Err != nil {
			return
		}
		least, most = min(least, v.count), max(most, v.count)
	}
	// While entries are being routed again, it must not rise into the partitions that they are leaving.
	if most < t.Partitions || least > t.Partitions && t.GoneFrom == 0 {
		t.Partitions = least
		t.changed()
	}
	owedGone := func(q *queue) bool { return q.among(most) && !q.empty() }
	if (t.GoneFrom == 0 || most < t.GoneFrom) && slices.ContainsFunc(t.ordered, owedGone) {
		t.GoneFrom = most
		t.changed()
	}
}

// askedEnough reports whether the clusters have had their chance to give the partition count.
func (t *topic) askedEnough(now Time) bool {
	for c, v := range t.views {
		if !t.clusters[c].down() && (!v.current || v.Missing) {
			return t.closing || t.countAt != 0 && now-t.countAt >= countPatience || t.askedAt != 0 && now-t.askedAt >= t.patience()
		}
	}
	return true
}

// route returns the queue that e must join next: a live one, unless it asks for a partition that no cluster has shown.
func (t *topic) route(e *Entry, now Time) *queue {
	switch {
	case e.Partition == AnyPartition:
		return t.queue(t.cfg.Route(t.name, e.Data, t.Partitions, now), Live)
	case e.Partition < t.span():
		return t.queue(e.Partition, Live)
	default:
		return t.queue(e.Partition, Unrouted)
	}
}
