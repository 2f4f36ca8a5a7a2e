package sim

import (
	"time"

	"github.com/dualkafka/dualkafka/internal/checkpoint"
	"github.com/dualkafka/dualkafka/internal/lanes"
	"github.com/dualkafka/dualkafka/internal/sim/judge"
)

const (
	gapTimeout = 5 * time.Second
	quietStart = time.Minute
)

// start resumes from the clusters' commits and claims the partition, once those that answer have been visited.
func (p *partition) start() {
	var commits [2]*checkpoint.Commit
	var read []judge.Knowledge
	for c, side := range p.sides[:len(p.sources)] {
		if side.visit != nil {
			commits[c], read = side.visit.asCommit(), append(read, side.visit.covers)
		} else if side.lostAt == 0 {
			return
		}
	}
	if len(read) == 0 {
		return
	}
	var err error
	if p.resume, err = checkpoint.Resume(commits, p.wall()); err != nil {
		panic(err)
	}
	p.reach(resumeOf(p.resume, commits))
	p.tenure, p.started = p.judge.Resumed(p.number, p.resume.Generation, read...), p.now
	p.restart()
	p.claim()
	for c, s := range p.sources {
		if v := p.sides[c].visit; v != nil {
			p.place(s, v)
		}
	}
}

func resumeOf(r checkpoint.Resumption, commits [2]*checkpoint.Commit) string {
	switch {
	case !r.Found:
		return resumeNone
	case r.Oddities != [2]error{}:
		return resumePlain
	case commits[0] == nil || commits[1] == nil || commits[0].Metadata == commits[1].Metadata:
		return resumeOne
	default:
		return resumeTwo
	}
}

func (p *partition) restart() {
	cfg := lanes.Config{Lanes: len(p.sources), GapTimeout: gapTimeout, DropLate: p.lateDrop, Unstamped: [2]bool{true, true}, MaxHeld: p.share}
	if p.fresh = p.resume.Fresh(); p.fresh && p.resume.Since > 0 {
		cfg.QuietUntil = p.now + quietStart
	}
	p.dropCore()
	p.merge = lanes.New[judge.Stamp](cfg, p.resume.Checkpoint, p.now)
	p.resume.Streams = nil
}

func (p *partition) dropCore() {
	if p.merge == nil {
		return
	}
	for rule, times := range p.merge.Applied() {
		p.tally[ruleName(lanes.Rule(rule))] += int(times)
	}
	p.merge, p.sealed, p.size, p.finished = nil, nil, 0, 0
	for c := range p.sides {
		p.sides[c].placed = false
		p.sides[c].feed++
	}
}

// rejoin takes in the commits of clusters that have come back, or have changed.
func (p *partition) rejoin() {
	for c, s := range p.sources {
		side := &p.sides[c]
		v := side.visit
		if v == nil {
			continue
		}
		p.resume.Checkpoint = p.snapshot()
		before, claim := p.resume.Lanes, p.resume.Claim
		news, err := p.resume.Rejoin(c, *v.asCommit(), p.wall())
		if err != nil {
			panic(err)
		}
		p.tenure.Read(p.resume.Generation, v.covers)
		if other := 1 - c; news || p.resume.Lanes[other] != before[other] {
			p.reach(resumeNews)
			if p.restart(); p.resume.Claim != claim {
				p.claim()
			}
			if other < len(p.sources) {
				p.revisit(p.sources[other])
			}
		}
		p.resume.Streams = nil
		if side.placed && p.resume.Lanes[c] == before[c] {
			side.session, side.visit = v.session, nil
			s.looker.ring()
		} else {
			p.place(s, v)
		}
	}
}

func (p *partition) revisit(s *source) {
	p.sides[s.index].session, p.sides[s.index].visit, p.takenAt = 0, nil, p.now
	s.looker.ring()
}

func (p *partition) place(s *source, v *visit) {
	side, lane := &p.sides[s.index], &p.resume.Lanes[s.index]
	switch {
	case !lane.Placed() && v.since != p.resume.Since:
		p.revisit(s)
		return
	case !lane.Placed():
		*lane = checkpoint.LaneAt(v.Identity, v.atSince, v.start)
	case lane.Offset < v.start:
		p.reach(resumeTrimmed)
	}
	if *lane = lane.Within(v.start, v.end); len(p.sources) == 1 || p.sides[1-s.index].empty {
		lane.Unscanned = 0
	}
	var quietBelow int64
	if p.fresh && p.now-p.started < quietStart {
		quietBelow = v.end
	}
	p.trace("member %d, partition %d: placed at %+v", p.number, p.id.Number, *lane)
	side.fetched = p.merge.Place(s.index, *lane, quietBelow)
	side.session, side.visit, side.placed, side.atEnd = v.session, nil, true, false
	side.feed++
	s.looker.ring()
}
