package sim

import (
	"slices"

	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/read/consume"
	"github.com/dualkafka/dualkafka/internal/testkit/judge"
)

// A write is one partition's part of a commit.
type write struct {
	consume.Write
	partition *partition
	covers    judge.Knowledge
}

// commit writes what the cluster does not have yet. The clusters have no companion topic.
func (s *source) commit() {
	var writes []write
	for _, p := range s.consumed {
		if draft, ok := p.core.Uncommitted(s.index, s.view.of(p), s.now); ok {
			w := draft.Fit(checkpoint.MaxMetadata).Encode()
			s.judge.Bounded("a checkpoint", len(w.Metadata), 4096)
			p.sealed, writes = w.Metadata, append(writes, write{w, p, p.covers})
		}
	}
	if len(writes) == 0 {
		s.committer.idle()
		return
	}
	s.write(writes, s.view.incarnation)
}

// write waits behind the member's join, as librdkafka's commit does.
func (s *source) write(writes []write, incarnation int) {
	if s.joining && s.generation != 0 {
		s.reach(groupHeldUp)
		s.after(joinPoll/2, func() { s.write(writes, incarnation) })
		return
	}
	c, h := s.cluster, s.heartbeat
	var taken []write
	c.call(&s.process, incarnation, noTimeout, func() {
		if c.group.takesCommit(h.id, h.generation) {
			taken = slices.DeleteFunc(writes, func(w write) bool { return int(w.partition.id.Number) >= c.width })
		}
		for _, w := range taken {
			c.trace("%s takes %+v at %d for partition %d", c, w.Version, w.Offset, w.partition.id.Number)
			c.commits[w.partition.id.Number] = commit{w.Offset, w.Metadata, w.covers}
			c.judge.Committed(c.index, w.covers)
		}
	}, func(bool) {
		for _, w := range taken {
			w.partition.core.Wrote(w.Write, s.now)
			w.partition.work()
		}
		s.committer.idle()
	})
}
