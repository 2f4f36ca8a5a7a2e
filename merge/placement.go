package merge

import (
	"errors"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/checkpoint"
	"github.com/dualkafka/dualkafka/internal/lanes"
)

const (
	// visitPatience is how long a partition waits at its start for a cluster that answers surveys but not for its
	// commit, as while its coordinator loads. Going on without it may repeat what only its checkpoint covers.
	visitPatience = 15 * time.Second
	// fetchPatience is how long a lane may show nothing after a failed fetch before it counts as lost.
	fetchPatience = 5 * time.Second
	// quietStart is how long a consumer without a checkpoint counts as having just started, so that the missing
	// heads of streams go unreported.
	quietStart = time.Minute
)

// reconcile acts on what the sources have found. It runs between batches.
func (p *partition) reconcile(now lanes.Time) error {
	waiting, visited := false, false
	for _, s := range p.c.sources {
		side, view := &p.sides[s.name], s.view()
		unvisited := !side.placed && side.visit == nil
		stuck := unvisited && now-p.created > visitPatience || side.fetchErr != nil && now-side.failedAt > fetchPatience
		switch lost := stuck || !view.connecting() && !view.serves(p.id); {
		case !lost:
			side.lostAt = 0
		case side.lostAt == 0:
			side.lostAt = min(now, max(view.since, p.created))
		}
		waiting = waiting || unvisited && side.lostAt == 0
		visited = visited || side.visit != nil
	}
	switch {
	case !visited:
		return nil
	case p.core != nil:
		return p.rejoin(now)
	case waiting && (p.c.opts.Group != "" || p.c.opts.From.latest):
		// The silent cluster may have the newer checkpoint; and its end must be taken before records are missed.
		return nil
	default:
		return p.start(now)
	}
}

func (p *partition) start(now lanes.Time) (err error) {
	var commits [2]*checkpoint.Commit
	for c, side := range p.sides {
		if side.visit != nil {
			commits[c], p.added = &side.visit.Commit, p.added || side.visit.groupKnown
		}
	}
	if p.resume, err = checkpoint.Resume(commits, time.Now()); err != nil {
		return err
	}
	from := p.from()
	p.started = now
	if !p.resume.Found {
		if p.resume.Since = from.since; from.latest {
			p.resume.Since = p.created.Milliseconds()
		}
	}
	p.restart(now)
	for _, s := range p.c.sources {
		if v := p.sides[s.name].visit; v != nil {
			if !p.resume.Found && from.latest {
				v.since, v.atSince = p.resume.Since, v.end
			}
			p.place(s, v, now)
		}
	}
	return nil
}

func (p *partition) from() From {
	if p.added && p.c.opts.From.latest {
		return Earliest()
	}
	return p.c.opts.From
}

// restart replaces the core with one made from p.resume. Its lanes have yet to be placed.
func (p *partition) restart(now lanes.Time) {
	opts := p.c.opts
	cfg := lanes.Config{
		Lanes:         len(p.c.sources),
		GapTimeout:    opts.GapTimeout,
		DropLate:      opts.Late == LateDrop,
		FailUnstamped: opts.Unstamped == UnstampedFail,
		Unstamped: [2]bool{
			opts.Unstamped == UnstampedBoth || opts.Unstamped == UnstampedA,
			opts.Unstamped == UnstampedBoth || opts.Unstamped == UnstampedB,
		},
		MaxHeld: p.share,
	}
	if !p.resume.Found && p.resume.Since > 0 {
		cfg.QuietUntil = now + quietStart
	}
	if p.core != nil {
		p.past = p.past.Plus(p.core.Counts())
	}
	p.core, p.batch, p.sealed = lanes.New[*kafka.Message](cfg, p.resume.Streams, now), nil, sealed{}
	p.began, p.resume.Owner, p.resume.Streams = p.resume.Version, p.c.owner, nil
	for c := range p.sides {
		p.sides[c].placed, p.sides[c].paused, p.sides[c].committed = false, false, 0
		p.sides[c].feed++
	}
}

// rejoin takes in the commits of clusters that have come back, or have changed.
func (p *partition) rejoin(now lanes.Time) error {
	for _, s := range p.c.sources {
		v := p.sides[s.name].visit
		if v == nil {
			continue
		}
		p.resume.Checkpoint = p.snapshot()
		before := p.resume.Lanes
		news, err := p.resume.Rejoin(int(s.name), v.Commit, p.began, time.Now())
		if err != nil {
			return err
		}
		other := 1 - s.name
		if news || p.resume.Lanes[other] != before[other] {
			p.log().Info("going on from a commit found on the cluster", "cluster", s.name)
			p.restart(now)
			if int(other) < len(p.c.sources) {
				p.revisit(p.c.sources[other])
			}
		}
		p.resume.Streams = nil
		if side := &p.sides[s.name]; side.placed && p.resume.Lanes[s.name] == before[s.name] {
			side.session, side.visit, side.committed = v.session, nil, 0
			continue
		}
		p.place(s, v, now)
	}
	return nil
}

func (p *partition) revisit(s *source) {
	p.sides[s.name].session, p.sides[s.name].visit = 0, nil
	s.revisit.Ring()
}

// place starts a lane at its checkpoint, or where a new group would.
func (p *partition) place(s *source, v *visit, now lanes.Time) {
	side, lane := &p.sides[s.name], &p.resume.Lanes[s.name]
	if oddity := p.resume.Oddities[s.name]; errors.Is(oddity, checkpoint.ErrForeign) {
		p.log().Info("resuming at an offset that has no checkpoint", "cluster", s.name, "offset", v.Offset)
	} else if oddity != nil {
		p.log().Warn("ignoring a checkpoint; records may be repeated", "cluster", s.name, "error", oddity)
	}
	switch {
	case !lane.Placed() && v.since != p.resume.Since:
		p.revisit(s) // now that the time to look up is known
		return
	case !lane.Placed():
		*lane = checkpoint.Lane{Identity: v.Identity, Position: checkpoint.Position{Offset: v.atSince}}
	case lane.Offset > v.end:
		p.log().Warn("the log is shorter than its checkpoint; reading it from the start", "cluster", s.name, "offset", lane.Offset)
		lane.Position = checkpoint.Position{Offset: v.start}
	case lane.Offset < v.start:
		if lane.Offset > 0 {
			p.log().Warn("retention has passed the checkpoint", "cluster", s.name, "offset", lane.Offset, "earliest", v.start)
		}
		lane.Offset = v.start
	}
	var quietBelow int64
	if !p.resume.Found && now-p.started < quietStart {
		quietBelow = v.end
	}
	p.core.Place(int(s.name), lane.Position, quietBelow)
	side.session, side.visit, side.committed = v.session, nil, 0
	side.placed, side.fetched, side.end, side.stopAt = true, lane.Offset, v.end, v.end
	p.fetch(s)
	s.commitNow.Ring()
}
