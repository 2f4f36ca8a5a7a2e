package lanes

import (
	"cmp"
	"slices"
	"sort"

	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
)

type heldRecord[P any] struct {
	Delivery[P]
	since    Time
	cost     [2]int // charged to each lane that has shown it
	quiet    bool   // a missing head before it goes unreported
	released bool
}

func (s *stream[P]) findHeld(seq uint64) (i int, found bool) {
	return slices.BinarySearchFunc(s.held, seq, func(h *heldRecord[P], seq uint64) int { return cmp.Compare(h.Stamp.Seq, seq) })
}

func (s *stream[P]) holds(seq uint64) bool {
	_, found := s.findHeld(seq)
	return found
}

// heldBelow returns how many of the producer's holding streams have a lower epoch.
func (who *producer[P]) heldBelow(epoch uint64) int {
	n, _ := slices.BinarySearchFunc(who.holding, epoch, func(s *stream[P], epoch uint64) int { return cmp.Compare(s.Epoch, epoch) })
	return n
}

func (p *Partition[P]) hold(s *stream[P], d Delivery[P], now Time) {
	l, who := &p.lanes[d.Lane], s.producer
	if len(s.held) == 0 {
		i := sort.Search(len(who.holding), func(i int) bool { return who.holding[i].Epoch > s.Epoch })
		who.holding = slices.Insert(who.holding, i, s)
		s.wait.began = p.steps
		p.holding++
	}
	i, found := s.findHeld(d.Stamp.Seq)
	if found {
		p.counts.Duplicates++
	} else {
		p.applied[Held]++
		quiet := d.Offset < l.quietBelow || now < p.cfg.QuietUntil
		s.held = slices.Insert(s.held, i, &heldRecord[P]{Delivery: d, since: now, quiet: quiet})
	}
	s.held[i].cost[d.Lane] += d.cost()
	l.held += d.cost()
	l.pins = append(l.pins, pin[P]{d.Offset, s.held[i]})
	p.review(s)
}

// review has a stream's hold looked at before the next record is read. The last to be asked for comes first.
func (p *Partition[P]) review(s *stream[P]) {
	if n := len(p.toReview); len(s.held) > 0 && (n == 0 || p.toReview[n-1] != s) {
		p.toReview = append(p.toReview, s)
	}
}

// reviewPassed reviews the runs that lane c leaves behind by showing one of a later epoch.
func (p *Partition[P]) reviewPassed(who *producer[P], c int, epoch uint64) {
	for _, s := range slices.Backward(who.holding[who.heldBelow(who.shown[c]):who.heldBelow(epoch)]) {
		p.review(s)
	}
}

// deadline returns until when a stream's first held record waits for lane c.
func (p *Partition[P]) deadline(s *stream[P], c int) Time {
	began := max(s.held[0].since, s.producer.progress)
	if health := p.lanes[c].health; health.Lost {
		began = min(s.held[0].since, health.LostAt)
	}
	return began + p.cfg.GapTimeout
}

// expired reports whether a wait for lane c is over. If it is, so is each with an earlier deadline.
func (p *Partition[P]) expired(c int, deadline, now Time) bool {
	return now >= deadline && p.silent(c, deadline) || p.final && len(p.lanes[0].inbox)+len(p.lanes[1].inbox) == 0
}

// waitsFor returns a lane for which a stream's first held record has to wait, if there is one.
func (p *Partition[P]) waitsFor(s *stream[P], now Time) (c int, waits bool) {
	for c := range p.cfg.Lanes {
		if !s.passed(c, s.held[0].Stamp.Seq) && !p.expired(c, p.deadline(s, c), now) {
			return c, true
		}
	}
	return 0, false
}

// releaseNext releases one held record of the streams under review, and reports whether there was one to release.
func (p *Partition[P]) releaseNext(now Time) bool {
	for n := len(p.toReview); n > 0; n-- {
		if p.releaseFor(p.toReview[n-1], now) {
			return true
		}
		p.toReview[n-1], p.toReview = nil, p.toReview[:n-1]
	}
	return false
}

// releaseAny is like releaseNext, and also reviews the streams whose deadlines have passed.
func (p *Partition[P]) releaseAny(now Time) bool {
	for !p.releaseNext(now) {
		s := p.firstWaiting(func(c int, deadline Time) bool { return p.expired(c, deadline, now) })
		if s == nil {
			return false
		}
		p.review(s)
	}
	return true
}

// releaseFor releases a record on a stream's behalf. If it cannot, it leaves the stream in the queue of the lane that it
// waits for.
func (p *Partition[P]) releaseFor(s *stream[P], now Time) bool {
	p.visits++
	if len(s.held) == 0 {
		return false
	}
	if s.follows(s.held[0].Stamp.Seq) {
		p.release(s, HoleFilled)
		return true
	}
	if c, waits := p.waitsFor(s, now); waits {
		s.waitIn(&p.lanes[c].waiting, p.deadline(s, c))
		return false
	}
	why := TimedOut
	if older := s.producer.holding[0]; older.Epoch < s.Epoch {
		s, why = older, OlderFirst // it would be late after s, so its own wait ends too
	}
	if seq := s.held[0].Stamp.Seq; s.passed(0, seq) && s.passed(p.cfg.Lanes-1, seq) {
		why = LanesPassed
	}
	p.release(s, why)
	return true
}

// makeRoom ends the oldest hold of a lane that cannot be read for its held records, unless the other lane may yet
// end it properly. It reports whether it did. No stream may be under review.
func (p *Partition[P]) makeRoom() bool {
	for c := range p.cfg.Lanes {
		l, other := &p.lanes[c], &p.lanes[1-c]
		helpless := p.cfg.Lanes == 1 || p.full(1-c) || other.atEnd() || other.health.Lost || p.final
		if !p.full(c) || len(l.inbox) == 0 || !helpless || p.stopped != nil {
			continue
		}
		l.position() // drops the pins of released records
		who := p.firstWaiting(func(int, Time) bool { return true }).producer
		if len(l.pins) > 0 {
			who = p.producers[l.pins[0].record.Stamp.Producer]
		}
		p.release(who.holding[0], MemoryFull)
		return true
	}
	return false
}

// release delivers a stream's first held record. What it skips becomes an open gap.
func (p *Partition[P]) release(s *stream[P], why Rule) {
	p.applied[why]++
	h := s.held[0]
	if skipped := (checkpoint.Range{First: s.Mark + 1, Last: h.Stamp.Seq - 1}); skipped.First <= skipped.Last {
		s.Gaps = append(s.Gaps, skipped)
		s.limitGaps()
		if s.Mark > 0 || !h.quiet {
			p.gaps = append(p.gaps, Gap{s.StreamID, skipped})
			p.counts.Gaps++
		} else {
			p.applied[QuietHead]++
		}
	}
	p.advance(s, h.Delivery)
	p.steps++

	for c, cost := range h.cost {
		p.lanes[c].held -= cost
	}
	*h = heldRecord[P]{released: true} // its pins may linger behind an older one
	s.held[0], s.held = nil, s.held[1:]
	p.review(s)
	if len(s.held) == 0 {
		p.endHold(s)
	}
}

func (p *Partition[P]) endHold(s *stream[P]) {
	s.held = nil
	s.stopWaiting()
	p.holding--
	who := s.producer
	if who.holding[0] == s { // as it mostly is, and then the others need not move
		who.holding[0], who.holding = nil, who.holding[1:]
		return
	}
	i := who.heldBelow(s.Epoch)
	i += slices.Index(who.holding[i:], s)
	who.holding = slices.Delete(who.holding, i, i+1)
}
