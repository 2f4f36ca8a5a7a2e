package merge

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/checkpoint"
	"github.com/dualkafka/dualkafka/internal/lanes"
	"github.com/dualkafka/dualkafka/internal/ownership"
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

// judge works out which lanes are lost.
func (p *partition) judge(now lanes.Time) {
	for _, s := range p.c.sources {
		side, view := &p.sides[s.name], s.view()
		unvisited := !side.placed && side.visit == nil && p.takenAt != 0
		stuck := unvisited && (now-p.takenAt > visitPatience || p.standing.Access[s.name] == ownership.Out) ||
			side.fetchErr != nil && now-side.failedAt > fetchPatience
		switch lost := stuck || !view.connecting() && !view.serves(p.id); {
		case !lost:
			side.lostAt = 0
		case side.lostAt == 0:
			side.lostAt = min(now, max(view.since, p.created))
		}
	}
}

// start resumes from the clusters' commits and claims the partition, once those that answer have been visited.
func (p *partition) start(now lanes.Time) (err error) {
	var commits [2]*checkpoint.Commit
	var elder *outset
	for c, side := range p.sides[:len(p.c.sources)] {
		if side.visit != nil {
			commits[c], elder = &side.visit.Commit, elder.earlier(side.visit.elder)
		} else if side.lostAt == 0 && (p.c.group != nil || p.c.opts.From.latest) {
			// The silent cluster may have the newer checkpoint; and its end must be taken before records are missed.
			return nil
		}
	}
	if commits == [2]*checkpoint.Commit{} {
		return nil
	}
	if p.resume, err = checkpoint.Resume(commits, time.Now()); err != nil {
		return err
	}
	atEnd := false
	if !p.resume.Found {
		var from outset
		from, atEnd = p.outset(elder, now)
		p.resume.Since, p.resume.Width = from.since, from.width
	}
	p.started = now
	p.restart(now)
	p.claim(now)
	for _, s := range p.c.sources {
		if v := p.sides[s.name].visit; v != nil {
			if atEnd {
				v.since, v.atSince = p.resume.Since, v.end
			}
			p.place(s, v, now)
		}
	}
	return nil
}

// An outset is where a group began with a topic: at a time in Unix ms, when it had so many partitions.
type outset struct {
	since int64
	width int32
}

func (o *outset) earlier(other *outset) *outset {
	if o == nil || other == nil {
		return cmp.Or(o, other)
	}
	return &outset{min(o.since, other.since), min(o.width, other.width)}
}

// outset says where to start without a checkpoint. Latest means when the group began, which other members'
// checkpoints may tell. Only for the first partitions of the first member is that the lanes' present ends.
func (p *partition) outset(elder *outset, now lanes.Time) (_ outset, atEnd bool) {
	from, width := p.c.opts.From, p.c.width(p.id.Topic)
	switch {
	case !from.latest:
		return outset{from.since, width}, false
	case p.added || elder != nil && p.id.Number >= elder.width:
		return outset{0, width}, false
	case elder != nil:
		return *elder, false
	default:
		first := now-p.created < visitPatience && (p.c.group == nil || p.c.group.status().Rebalances == 0)
		return outset{p.created.Milliseconds(), width}, first
	}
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
	p.fresh = p.resume.Fresh()
	if p.fresh && p.resume.Since > 0 {
		cfg.QuietUntil = now + quietStart
	}
	p.dropCore()
	p.core = lanes.New[*kafka.Message](cfg, p.resume.Checkpoint, now)
	p.resume.Streams = nil
}

func (p *partition) dropCore() {
	if p.core == nil {
		return
	}
	p.past = p.past.Plus(p.core.Counts())
	p.core, p.batch, p.sealed = nil, nil, sealed{}
	for _, s := range p.c.sources {
		side := &p.sides[s.name]
		side.placed, side.paused, side.fetchErr = false, false, nil
		side.feed++
		s.fetcher.order(p, side.feed, stopFetching)
	}
}

// rejoin takes in the commits of clusters that have come back, or have changed.
func (p *partition) rejoin(now lanes.Time) error {
	for _, s := range p.c.sources {
		v := p.sides[s.name].visit
		if v == nil {
			continue
		}
		p.resume.Checkpoint = p.snapshot(p.finished())
		before, claim := p.resume.Lanes, p.resume.Claim
		news, err := p.resume.Rejoin(int(s.name), v.Commit, time.Now())
		if err != nil {
			return err
		}
		other := 1 - s.name
		if news || p.resume.Lanes[other] != before[other] {
			p.log().Info("going on from a commit found on the cluster", "cluster", s.name)
			if p.restart(now); p.resume.Claim != claim {
				p.claim(now)
			}
			if int(other) < len(p.c.sources) {
				p.revisit(p.c.sources[other])
			}
		}
		p.resume.Streams = nil
		if side := &p.sides[s.name]; side.placed && p.resume.Lanes[s.name] == before[s.name] {
			side.session, side.visit = v.session, nil
			s.lookNow.Ring()
			continue
		}
		p.place(s, v, now)
	}
	return nil
}

// keep goes on from the application's checkpoint instead of the group's.
func (p *partition) keep(kept []byte) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.resume.Keep(kept); err != nil {
		return fmt.Errorf("what Load returned: %w", err)
	}
	p.restart(p.c.clock.Now())
	for _, s := range p.c.sources {
		p.revisit(s)
	}
	return nil
}

func (p *partition) revisit(s *source) {
	p.sides[s.name].session, p.sides[s.name].visit = 0, nil
	p.takenAt = p.c.clock.Now()
	s.lookNow.Ring()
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
		*lane = checkpoint.LaneAt(v.Identity, v.atSince, v.start)
	case lane.Offset > v.end:
		p.log().Warn("the log is shorter than its checkpoint; reading it from the start", "cluster", s.name, "offset", lane.Offset)
	case 0 < lane.Offset && lane.Offset < v.start:
		p.log().Warn("retention has passed the checkpoint", "cluster", s.name, "offset", lane.Offset, "earliest", v.start)
	}
	if *lane = lane.Within(v.start, v.end); len(p.c.sources) == 1 || p.sides[1-s.name].empty {
		lane.Unscanned = 0
	}
	var quietBelow int64
	if p.fresh && now-p.started < quietStart {
		quietBelow = v.end
	}
	side.fetched = p.core.Place(int(s.name), *lane, quietBelow)
	if side.fetched < lane.Offset {
		p.log().Info("scanning the records below the offset, to tell which of the other cluster's are new", "cluster", s.name, "records", lane.Unscanned)
	}
	side.session, side.visit = v.session, nil
	side.placed, side.end, side.stopAt = true, v.end, v.end
	p.fetch(s)
	s.lookNow.Ring()
}
