package outbox

import (
	"maps"
	"slices"
	"time"
)

// unusedLife is how long a topic or an unrouted queue is kept in mind with no entries.
const unusedLife = time.Minute

// A catalog has the topics, and all their queues.
type catalog struct {
	topics   map[string]*topic
	active   []*topic // those that the clusters are asked about, in the order of their first use
	queues   []*queue
	common   *shared
	forgotAt Time
}

func newCatalog(common *shared, stored Stored) *catalog {
	c := &catalog{common: common, topics: map[string]*topic{}}
	for name, state := range stored.Topics {
		c.topic(name).StoredTopic = state
	}
	// Positions start again in a queue that was left empty, but must not run into a hole.
	for _, h := range stored.Holes {
		q := c.topic(h.Queue.Topic).queue(h.Queue.Partition, h.Queue.Kind)
		end := max(q.tail, h.To)
		q.restore(State{QueueID: h.Queue, Cursors: [2]uint64{end, end}, End: end})
	}
	for _, state := range stored.Queues {
		c.topic(state.Topic).queue(state.Partition, state.Kind).restore(state)
	}
	return c
}

// topic returns a topic, which it adds if need be.
func (c *catalog) topic(name string) *topic {
	t := c.topics[name]
	if t == nil {
		t = &topic{shared: c.common, catalog: c, name: name}
		t.reset()
		c.topics[name] = t
	}
	return t
}

// find returns a queue, or nil.
func (c *catalog) find(id QueueID) *queue {
	if t := c.topics[id.Topic]; t != nil {
		return t.queues[queueKey{id.Partition, id.Kind}]
	}
	return nil
}

// AskKnownTopics has the clusters asked, for a while, about the topics that earlier runs have used, so that their first
// entries need not wait.
func (o *Outbox) AskKnownTopics(now Time) {
	for _, name := range slices.Sorted(maps.Keys(o.topics)) {
		o.topics[name].usedAt = now
		o.topics[name].activate()
	}
}

// forgetUnused lets go of what entries for unknown topics and partitions have left behind, and stops the asking about
// topics that this run has not used.
func (c *catalog) forgetUnused(now Time) {
	if now-c.forgotAt < unusedLife {
		return
	}
	c.forgotAt = now
	c.queues = slices.DeleteFunc(c.queues, func(q *queue) bool {
		idle := q.id.Kind == Unrouted && q.empty() && q.stored.Empty() && q.taken == q.spilled && now-q.lastAt >= unusedLife
		if !idle || slices.ContainsFunc(q.store.holes, func(h Hole) bool { return h.Queue == q.id }) {
			return false
		}
		delete(q.topic.queues, queueKey{q.id.Partition, q.id.Kind})
		q.topic.ordered = slices.DeleteFunc(q.topic.ordered, func(other *queue) bool { return other == q })
		return true
	})
	c.active = slices.DeleteFunc(c.active, func(t *topic) bool {
		if len(t.queues) > 0 || t.dirty || now-t.usedAt < unusedLife {
			return false
		}
		t.reset()
		if t.StoredTopic == (StoredTopic{}) {
			delete(c.topics, t.name)
		}
		return true
	})
}
