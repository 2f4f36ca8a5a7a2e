package watch

import (
	"time"

	"github.com/dualkafka/dualkafka/internal/admin/watch/ledger"
)

// Status is a snapshot of a watch. Its arrays are by cluster.
type Status struct {
	Clusters [2]ClusterStatus
	Topics   []TopicStatus // by name
}

// ClusterStatus is one cluster's part. Its totals count from the start of the watch.
type ClusterStatus struct {
	// Err says why it cannot be read.
	Err error
	// Read are the records that were read from it to be compared, and Copied those that it has confirmed.
	Read, Copied uint64
	// GivenUp are the records that it lacks and will not be sent, by reason.
	GivenUp [ledger.Reasons]uint64
}

// TopicStatus is one topic's part.
type TopicStatus struct {
	Name       string
	Partitions int
	In         [2]Standing
}

// Standing is how one cluster stands to a topic.
type Standing struct {
	// Lacks counts the records that only the other cluster has, and Age is that of the oldest.
	Lacks uint64
	Age   time.Duration
	// Unread are the offsets that have yet to be compared.
	Unread int64
	// AsOf is the latest moment whose records have all been read. At first it is the start of the watch.
	AsOf time.Time
}

// Status is safe to call at any time, and waits for no cluster.
func (w *Watcher) Status() (s Status) {
	for c := range s.Clusters {
		w.mu.Lock()
		s.Clusters[c].Err = w.clusters[c].err
		w.mu.Unlock()
		s.Clusters[c].Read, s.Clusters[c].Copied = w.counts[c].read.Load(), w.counts[c].copied.Load()
		for why := range ledger.Reasons {
			s.Clusters[c].GivenUp[why] = w.counts[c].givenUp[why].Load()
		}
	}
	for _, t := range w.watched() {
		s.Topics = append(s.Topics, TopicStatus{t.name, len(t.partitions), [2]Standing{w.standing(t, 0), w.standing(t, 1)}})
	}
	return s
}

func (w *Watcher) standing(t topic, c int) (sum Standing) {
	var asOf time.Duration
	for i, p := range t.partitions {
		var s ledger.Standing
		p.with(func(l *ledger.Ledger) { s = l.Standing(c) })
		sum.Lacks, sum.Unread = sum.Lacks+s.Lacks, sum.Unread+s.Unread
		if s.Lacks > 0 {
			sum.Age = max(sum.Age, time.Since(time.UnixMilli(max(s.Oldest, 0))))
		}
		if i == 0 || s.AsOf < asOf {
			asOf = s.AsOf
		}
	}
	sum.AsOf = w.started.Add(asOf)
	return sum
}
