package sim

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/testkit/judge"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
)

var errNoTopic = errors.New("no such topic")

var topicFaults = []fault{
	{"fault: topic emptied", func(t target) bool {
		t.cluster.remake(t.cluster.width)
		return t.cluster.width > 0
	}},
	{"fault: topic deleted", func(t target) bool {
		victims := pick(&t.schedule, t.clusters, []*cluster{t.cluster})
		for _, c := range victims {
			c.remake(0)
			t.later(t.lasts, func() {
				if c.width == 0 {
					c.remake(max(t.widest(), 1+t.random.IntN(t.partitions)))
				}
			})
		}
		return true
	}},
	{"fault: topic made again at another size", func(t target) bool {
		width := 1 + t.random.IntN(t.partitions)
		for _, c := range t.clusters {
			t.later(t.between(0, pick(&t.schedule, time.Millisecond, t.lasts)), func() { c.remake(width) })
		}
		return width != t.widest()
	}},
	{"fault: partitions added", func(t target) bool {
		narrow := t.cluster.width > 0 && t.cluster.width < t.partitions
		for _, c := range t.clusters {
			t.later(t.between(0, t.lasts), func() { c.grow(t.partitions) })
		}
		return narrow
	}},
}

// remake deletes the topic, with its commits, and unless width is 0 creates it again.
func (c *cluster) remake(width int) {
	for p := range c.logs {
		c.trim(p, c.logs[p].end())
	}
	c.incarnation++
	c.logs, c.commits = make([]partitionLog, c.partitions), make([]commit, c.partitions)
	for p := range c.commits {
		c.commits[p].offset = checkpoint.NoOffset
	}
	c.resize(width)
}

func (c *cluster) grow(width int) {
	if 0 < c.width && c.width < width {
		c.resize(width)
	}
}

func (c *cluster) resize(width int) {
	c.trace("%s has the topic %s, with %d partitions", c, c.identity().TopicID, width)
	c.width = width
	c.judge.Resized(c.index, width)
	if c.now > dawn {
		c.judge.Troubled(judge.Outage, c.index, 0)
	}
	c.group.rebalancing = len(c.group.sessions) > 0
}

// noteLack tells the judge of a cluster that lacks the topic, or some of the other's partitions.
func (c *cluster) noteLack() {
	if c.width < max(c.widest(), 1) {
		c.judge.Troubled(judge.Outage, c.index, 2*watchInterval)
	}
}

func (w *world) widest() int { return max(w.clusters[0].width, w.clusters[len(w.clusters)-1].width) }

// mendTopic is the operator's answer to a cluster that is stalled for want of a partition. One that is gone from
// every cluster stays so, unless a record that asked for it was acknowledged before any could say.
func (w *world) mendTopic() {
	width := w.widest()
	for _, d := range w.directories {
		for id := range d.states {
			if id.Kind == outbox.Unrouted || id.Partition >= d.topics[topic].Widest {
				width = max(width, int(id.Partition)+1)
			}
		}
	}
	for _, c := range w.clusters {
		c.grow(width)
	}
}

// answer is what a writer's survey finds of the topic.
func (c *cluster) answer() outbox.Answer {
	if c.width == 0 {
		return outbox.Answer{Err: errNoTopic, Missing: true}
	}
	a := outbox.Answer{Partitions: int32(c.width), ID: c.identity().TopicID}
	if c.rules.showsLimit && c.rules.limited[c.index] {
		a.MaxBytes = batchHeader + batchLimit
	}
	return a
}

func (c *cluster) identity() checkpoint.Identity {
	return checkpoint.Identity{ClusterID: fmt.Sprint(c, "-", c.replacements), TopicID: fmt.Sprint(topic, "-", c.incarnation)}
}

// noteEmptied tells the judge what the writer still has when it first hears that a cluster's topic is another.
func (l *link) noteEmptied(id string) {
	if id == "" || id == l.topicID {
		return
	}
	if l.topicID != "" || l.dir.topics[topic].IDs[l.cluster.index] != id {
		for _, q := range slices.DeleteFunc(l.box.Stored().Queues, func(q outbox.State) bool { return q.Kind == outbox.Unrouted }) {
			for pos := q.Low(); pos < q.End; pos++ {
				l.judge.OwedAgain(l.run, l.cluster.index, numberOf(l.dir.entries[slot{q.QueueID, pos}]))
			}
		}
	}
	l.topicID = id
}
