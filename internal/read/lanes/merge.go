package lanes

import "github.com/dualkafka/dualkafka/internal/codec/checkpoint"

// pick returns the lane to read. One that has shown held records is ahead, so the other goes first.
func (p *Partition[P]) pick() (c int, ok bool) {
	c = p.turn
	if p.lanes[1-c].held < p.lanes[c].held {
		c = 1 - c
	}
	if !p.readable(c) {
		c = 1 - c
	}
	return c, p.readable(c)
}

func (p *Partition[P]) readable(c int) bool {
	return len(p.lanes[c].inbox) > 0 && !p.full(c) && !p.scanning(1-c)
}

func (p *Partition[P]) full(c int) bool { return p.lanes[c].held >= p.cfg.MaxHeld }

// read takes a lane's next record, and reports whether the merge goes on.
func (p *Partition[P]) read(c int, now Time) bool {
	l := &p.lanes[c]
	r := l.pop()
	if r.Offset != l.next {
		l.jump(r.Offset)
	}
	p.steps++
	p.weigh(&r)
	var news bool
	switch d := (Delivery[P]{Record: r, Lane: c}); {
	case r.Offset < l.adopted:
		p.scan(d, now)
	case r.Stamp.IsZero():
		p.begun, news = true, p.takeUnstamped(d)
	case p.staleCopy(c, &r, now):
		p.counts.Duplicates++
		p.applied[CopyDropped]++
	default:
		p.begun, news = true, p.takeStamped(d, now)
	}
	if p.stopped != nil {
		return false
	}
	l.next++
	p.reachEnd(c)
	// A lane that shows duplicates is behind. Staying with it keeps the two in step.
	p.turn = c
	if news {
		p.turn = 1 - c
	}
	return true
}

// staleCopy reports whether a record of lane c is a repaired copy of one that the group is past.
func (p *Partition[P]) staleCopy(c int, r *Record[P], now Time) bool {
	return r.Origin != nil && p.lanes[1-c].finished(r.Origin) && p.beyondMarks(r, now)
}

// beyondMarks reports whether the marks cannot speak for a record, because the group was started past it or may have
// forgotten its stream. Only then does a repaired copy go by its source's offset, which a restore gives to other records.
func (p *Partition[P]) beyondMarks(r *Record[P], now Time) bool {
	s := p.streams[checkpoint.StreamOf(r.Stamp)]
	if s == nil || s.Mark == 0 {
		return r.Written() < max(p.groupStart, now-streamLife)
	}
	return len(s.Gaps) > 0 && s.Gaps[0].First == 1 && r.Stamp.Seq <= s.Gaps[0].Last && r.Written() < p.groupStart
}

func (p *Partition[P]) takeUnstamped(d Delivery[P]) (news bool) {
	switch {
	case d.Offset < p.lanes[d.Lane].unstampedFrom:
		return false
	case p.cfg.FailUnstamped:
		p.stopped = new(d)
	case p.cfg.Unstamped[d.Lane]:
		p.counts.Unstamped++
		p.applied[Unstamped]++
		p.emit(d, undo[P]{})
	default:
		p.counts.UnstampedDropped++
	}
	return true
}

// streamOf returns a record's stream, and notes how far its lane has got with it.
func (p *Partition[P]) streamOf(d *Delivery[P], now Time) *stream[P] {
	s := p.known(d.Lane, d.Stamp)
	if s == nil {
		s = p.stream(checkpoint.StreamOf(d.Stamp))
	}
	s.Seen = now
	if d.Origin == nil {
		s.runsOn = s.runsOn || d.Stamp.Seq > s.shown[d.Lane] && s.producer.shown[d.Lane] > s.Epoch
		s.shown[d.Lane] = max(s.shown[d.Lane], d.Stamp.Seq)
		if s.Epoch > s.producer.shown[d.Lane] {
			p.reviewPassed(s.producer, d.Lane, s.Epoch)
			s.producer.shown[d.Lane] = s.Epoch
		}
	}
	return s
}

func (p *Partition[P]) takeStamped(d Delivery[P], now Time) (news bool) {
	l, s, seq := &p.lanes[d.Lane], p.streamOf(&d, now), d.Stamp.Seq
	p.review(s)
	switch {
	case s.follows(seq):
		if len(s.held) > 0 || s.awaited(&d) && !l.atEnd() {
			s.producer.progress = now
		}
		p.applied[InOrder]++
		p.advance(s, d)
	case seq > s.Mark:
		p.hold(s, d, now)
	case !s.Gaps.Fill(seq):
		if !d.taken {
			p.counts.Duplicates++
			p.applied[Duplicate]++
		}
		return false
	case p.cfg.DropLate:
		p.passOver(&d.Record)
		p.counts.LateDropped++
		p.applied[LateDropped]++
	default:
		d.Late = true
		p.applied[Late]++
		p.emit(d, undo[P]{stream: s, mark: s.Mark})
	}
	s.limitGaps()
	return true
}

// follows reports whether the record with this seq can be delivered without asking the other lane.
func (s *stream[P]) follows(seq uint64) bool {
	return seq > s.Mark && seq-1 == s.Mark && (s.Mark > 0 || s.Epoch == 1)
}

// awaited reports whether a later run's held records wait for this record. They do not if it is late anyway, or if its
// writer runs on beside a copy of its directory, as a record that is newer than theirs suggests.
func (s *stream[P]) awaited(d *Delivery[P]) bool {
	who := s.producer
	return len(who.holding) > 0 && who.newest <= s.Epoch && s.Epoch < who.holding[0].Epoch &&
		d.Written() <= who.holding[0].held[0].Written() && (!s.runsOn && who.shown[d.Lane] <= s.Epoch || d.Origin != nil)
}

func (s *stream[P]) limitGaps() {
	if len(s.Gaps) > maxGaps {
		s.Gaps = s.Gaps.Joined(maxGaps * 3 / 4)
	}
}

// advance delivers a record above its stream's mark.
func (p *Partition[P]) advance(s *stream[P], d Delivery[P]) {
	d.Late = s.Epoch < s.producer.newest
	if d.Late {
		p.applied[OlderEpoch]++
	}
	p.emit(d, undo[P]{stream: s, mark: s.Mark})
	s.Mark, s.producer.newest = d.Stamp.Seq, max(s.producer.newest, s.Epoch)
}

// emit adds a record to the batch, unless its id was delivered. It must still pin, or be at, its offsets.
func (p *Partition[P]) emit(d Delivery[P], u undo[P]) {
	u.before, u.seq, u.written = p.positions(), d.Stamp.Seq, d.Written()
	// A gap is reported with the record that follows it, so that one is not dropped.
	if d.ID != (ID{}) && !p.admit(&d.Record) && p.told == len(p.gaps) {
		p.counts.RepeatedIDs++
		p.applied[RepeatedID]++
		if !p.cfg.Pipelined {
			u.dropped = new(d)
		}
	} else {
		p.batch, p.told = append(p.batch, d), len(p.gaps)
		p.count(&d)
	}
	u.needs = p.base + len(p.batch)
	if u.needs > 0 {
		p.undo = append(p.undo, u)
	}
}

func (p *Partition[P]) count(d *Delivery[P]) {
	p.counts.Delivered++
	if d.Late {
		p.counts.Late++
	}
	if d.Time >= p.latest {
		p.latest = d.Time
	} else if d.Time != 0 {
		p.counts.Overtaken++
	}
}
