package lanes

import (
	"errors"
	"slices"
)

// Check returns an invariant that is broken, if any is. It walks every stream, and is for tests and the simulator.
func (p *Partition[P]) Check() error {
	var cost [2]int
	for _, s := range p.streams {
		if !s.Gaps.Valid(s.Mark) {
			return errors.New("a stream's gaps overlap, or pass its mark")
		}
		if len(s.held) > 0 && !p.waitsRightly(s) && !slices.Contains(p.toReview, s) {
			return errors.New("a hold could end unnoticed")
		}
		last := s.Mark
		for _, h := range s.held {
			if h.Stamp.Seq <= last {
				return errors.New("a held record is out of order, or already delivered")
			}
			last, cost[0], cost[1] = h.Stamp.Seq, cost[0]+h.cost[0], cost[1]+h.cost[1]
		}
	}
	for c := range p.lanes {
		l := &p.lanes[c]
		if l.held != cost[c] {
			return errors.New("a lane is charged for other records than those held")
		}
		offset := l.position().Offset
		for _, pin := range l.pins {
			if !pin.record.released && pin.offset < offset {
				return errors.New("a lane's offset has passed a held record")
			}
		}
	}
	return nil
}

// waitsRightly reports whether a stream is in the queue of a lane that it has to wait for, and no further back than is due.
func (p *Partition[P]) waitsRightly(s *stream[P]) bool {
	seq := s.held[0].Stamp.Seq
	for c := range p.lanes {
		if s.wait.queue == &p.lanes[c].waiting {
			return !s.follows(seq) && !s.passed(c, seq) && s.wait.deadline <= p.deadline(s, c)
		}
	}
	return false
}
