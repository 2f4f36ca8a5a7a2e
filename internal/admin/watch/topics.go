package watch

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/admin/watch/ledger"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/broker/model"
	"github.com/dualkafka/dualkafka/internal/codec/header"
)

const (
	// The ledgers share totalRoom entries, of about 100 bytes each, and each has at least leastRoom.
	totalRoom, leastRoom = 1 << 19, 1 << 10
	// jobWindow keeps one topic's copying from holding up the others' for long.
	jobWindow = 1 << 18
)

// A topic is one that is watched. Those in Watcher.topics are guarded by its mutex, and all others are copies.
type topic struct {
	name string
	// partitions are those of either cluster. The slice is replaced, never changed.
	partitions []*partition
	in         [2]description
}

// A description is a topic as one cluster last gave it. The zero description is none.
type description struct {
	client.TopicDescription
	given     bool
	clusterID string
}

// counted reports whether the number of partitions is known.
func (d description) counted() bool { return d.given && (d.Err == nil || d.Absent()) }

// A partition is a ledger that several goroutines use.
type partition struct {
	client.Partition
	place header.Place
	// asked says that a cluster has been asked for the saved state, whether or not it answered.
	asked [2]atomic.Bool

	mu     sync.Mutex
	ledger *ledger.Ledger
}

func (p *partition) with(use func(*ledger.Ledger)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	use(p.ledger)
}

func (t topic) down(name cluster.Name) {
	for _, p := range t.partitions {
		p.with(func(l *ledger.Ledger) { l.Down(int(name)) })
	}
}

func recordOf(m *model.Fetched, place header.Place) ledger.Record {
	h := header.Read(m, place)
	return ledger.Record{Offset: m.Offset, Stamp: h.Stamp, Time: cmp.Or(h.Time.Milliseconds(), m.Timestamp.UnixMilli()), Repaired: h.Origin != nil}
}

// watched returns the topics as they are now, by name.
func (w *Watcher) watched() []topic {
	w.mu.Lock()
	defer w.mu.Unlock()
	topics := make([]topic, 0, len(w.topics))
	for _, t := range w.topics {
		topics = append(topics, *t)
	}
	slices.SortFunc(topics, func(a, b topic) int { return cmp.Compare(a.name, b.name) })
	return topics
}

// include starts to watch a topic.
func (w *Watcher) include(name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.topics[name] == nil {
		w.topics[name] = &topic{name: name}
	}
}

// describe notes what a cluster has said of some topics, and gives each of their partitions a ledger.
func (w *Watcher) describe(name cluster.Name, clusterID string, described map[string]client.TopicDescription) {
	w.mu.Lock()
	defer w.mu.Unlock()
	total := 0
	for _, t := range w.topics {
		if d, ok := described[t.name]; ok {
			before := t.in[name]
			t.in[name] = description{d, true, clusterID}
			w.resize(t)
			if now := w.obstacle(t.in[name]); now != "" && now != w.obstacle(before) {
				w.targets[name].Log.Warn(now, "topic", t.name)
			}
		}
		total += len(t.partitions)
	}
	for _, t := range w.topics {
		for _, p := range t.partitions {
			p.with(func(l *ledger.Ledger) { l.Room = max(totalRoom/total, leastRoom) })
		}
	}
}

// obstacle says what keeps a topic from being read in a cluster, or from being repaired.
func (w *Watcher) obstacle(d description) string {
	switch {
	case d.Absent():
		return "the cluster has no such topic; dualctl topic create makes it"
	case d.Err != nil:
		return "the topic cannot be described: " + d.Err.Error()
	case d.Compacted():
		return "the topic is compacted, and is neither read nor repaired; see dualctl check"
	case d.ConfigErr != nil && w.opts.Repair:
		return "the topic is not repaired, since it may be compacted; that needs the right to DescribeConfigs of it"
	default:
		return ""
	}
}

func (w *Watcher) resize(t *topic) {
	count := max(t.in[0].Partitions, t.in[1].Partitions)
	if !t.in[0].counted() || !t.in[1].counted() {
		count = max(count, len(t.partitions))
	} else if count == 0 && len(w.opts.Topics) == 0 {
		delete(w.topics, t.name)
	}
	if count == len(t.partitions) {
		return
	}
	t.partitions = slices.Clone(t.partitions[:min(count, len(t.partitions))])
	for n := len(t.partitions); n < count; n++ {
		t.partitions = append(t.partitions, w.newPartition(client.Partition{Topic: t.name, Number: int32(n)}))
	}
}

func (w *Watcher) newPartition(id client.Partition) *partition {
	return &partition{Partition: id, place: header.PlaceOf(id.Topic, id.Number), ledger: ledger.New(ledger.Config{
		Settle: w.opts.Settle, Window: jobWindow,
		OnVoid: func(c int) {
			w.targets[c].Log.Warn("the log was replaced, restored or cut; comparing the partition from its start", "topic", id.Topic, "partition", id.Number)
		},
		OnEarlyTrim: func(c int) {
			w.targets[c].Log.Warn("records that are younger than retention.ms count as trimmed; unless they were deleted on purpose or by size, "+
				"copy them with dualctl repair --include-trimmed", "topic", id.Topic, "partition", id.Number)
		},
		OnGiveUp: func(c int, why ledger.Reason, records uint64) { w.counts[c].givenUp[why].Add(records) },
	})}
}
