package lanes

import (
	"maps"
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
)

// The limits of what one partition remembers.
const (
	maxStreams    = 100_000
	maxGaps       = 1024 // per stream
	streamLife    = 7 * 24 * time.Hour
	sweepInterval = time.Hour
)

type producer[P any] struct {
	newest  uint64       // the highest epoch delivered
	shown   [2]uint64    // the highest epoch that each lane has shown
	holding []*stream[P] // its streams that have held records, by epoch
	streams int
	// progress is when a lane last delivered something that the held records wait for. A hole that is being
	// filled is not timed out.
	progress Time
}

type stream[P any] struct {
	checkpoint.Stream
	producer *producer[P]
	shown    [2]uint64        // the highest seq that each lane has shown
	held     []*heldRecord[P] // by seq
	wait     wait[P]
	runsOn   bool // a lane has shown it going on after a later epoch
}

// passed reports whether lane c has shown the record with this seq, or a later one of its producer. A lane is
// written in order, so it then has nothing more to add before it.
func (s *stream[P]) passed(c int, seq uint64) bool {
	return s.shown[c] >= seq || s.producer.shown[c] > s.Epoch
}

func (p *Partition[P]) stream(id checkpoint.StreamID) *stream[P] {
	s := p.streams[id]
	if s != nil {
		return s
	}
	if p.producers[id.Producer] == nil {
		p.producers[id.Producer] = &producer[P]{}
	}
	s = &stream[P]{Stream: checkpoint.Stream{StreamID: id}, producer: p.producers[id.Producer]}
	s.producer.streams++
	p.streams[id] = s
	return s
}

func (p *Partition[P]) restore(stored checkpoint.Stream) {
	s := p.stream(stored.StreamID)
	s.Stream, s.Gaps = stored, slices.Clone(stored.Gaps)
	s.producer.newest = max(s.producer.newest, s.Epoch)
	if stored.Settled {
		s.shown = [2]uint64{s.Mark, s.Mark}
	}
}

// summary shares the stream's Gaps.
func (p *Partition[P]) summary(s *stream[P]) checkpoint.Stream {
	summary := s.Stream
	summary.Settled = s.passed(0, s.Mark) && s.passed(p.cfg.Lanes-1, s.Mark)
	return summary
}

// sweep forgets the streams not met for streamLife and, past the limit, the tenth that is least worth keeping. Those
// with held records cannot be forgotten, so they bring no sweep on: each batch would have one.
func (p *Partition[P]) sweep(now Time) {
	if now < p.sweepAt && len(p.streams)-p.holding <= maxStreams {
		return
	}
	p.sweepAt = now + sweepInterval
	p.visits += len(p.streams)
	keep := len(p.streams)
	if keep > maxStreams {
		keep = maxStreams - maxStreams/10
	}
	byWorth := func(a, b *stream[P]) int { return checkpoint.WorthKeeping(p.summary(a), p.summary(b)) }
	for i, s := range slices.SortedFunc(maps.Values(p.streams), byWorth) {
		if len(s.held) > 0 || i < keep && now-s.Seen < streamLife {
			continue
		}
		delete(p.streams, s.StreamID)
		s.producer.streams--
		if s.producer.streams == 0 {
			delete(p.producers, s.Producer)
		}
		p.counts.Forgotten++
		p.steps++
	}
	p.lanes[0].last, p.lanes[1].last = nil, nil
}
