package merge

import (
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/internal/read/lanes"
	"github.com/dualkafka/dualkafka/internal/read/ownership"
)

// goneTime is how long every cluster must say that a topic does not exist before its partitions are dropped. A broker that
// has just started may not know of it yet.
const goneTime = time.Minute

// A foundTopic is one that has workers.
type foundTopic struct {
	width      int32
	partitions []*partition
	missingAt  lanes.Time // since when every cluster has said that it does not exist, or 0
	// leaving cannot be undone. If the topic comes back, it gets new partitions once these are dropped.
	leaving bool
}

// dropDeleted drops the partitions of the topics that a pattern found, and that have been deleted since.
func (r *run) dropDeleted() {
	names, now := r.topics.names(), r.clock.Now()
	var unlisted []string
	for name, t := range r.found {
		_, listed := slices.BinarySearch(names, name)
		t.missingAt = ownership.Since(t.missingAt, !listed && r.missingEverywhere(name), now)
		if !t.leaving && t.missingAt != 0 && now-t.missingAt > r.topics.goneTime && !slices.ContainsFunc(t.partitions, (*partition).hasWork) {
			t.leaving = true
			for _, p := range t.partitions {
				p.deleted.Store(true)
				p.stepDue.Ring()
			}
		}
		if t.leaving && !slices.ContainsFunc(t.partitions, (*partition).inUse) {
			r.drop(name, t.partitions)
		} else if !listed {
			unlisted = append(unlisted, name)
		}
	}
	r.topics.setUnlisted(unlisted)
}

func (c *Consumer) missingEverywhere(topic string) bool {
	return !slices.ContainsFunc(c.sources, func(s *source) bool {
		view := s.view()
		return !view.reachable() || !view.HasBrokers() || !view.Topics[topic].Missing()
	})
}

// hasWork reports whether the application is yet to finish records that were fetched. No cluster has those any more.
func (p *partition) hasWork() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	merge := p.core.Merge()
	return p.listed && merge != nil && merge.Oldest(p.core.Finished()) != 0
}

func (r *run) drop(topic string, partitions []*partition) {
	var counts lanes.Counts
	for _, p := range partitions {
		p.stopWorker()
		counts = counts.Plus(locked(&p.mu, func() lanes.Counts { return p.core.Close(r.clock.Now()) }))
	}
	delete(r.found, topic)
	for _, s := range r.sources {
		s.cluttered.Store(true)
	}
	r.opts.Logger.Info("no cluster has the topic any more; its partitions are dropped", "topic", topic)
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range partitions {
		delete(r.partitions, p.id)
	}
	r.sorted = slices.DeleteFunc(slices.Clone(r.sorted), func(p *partition) bool { return p.id.Topic == topic })
	r.dropped = r.dropped.Plus(counts)
}
