package sim

import (
	"time"

	"github.com/dualkafka/dualkafka/internal/checkpoint"
	"github.com/dualkafka/dualkafka/internal/lanes"
	"github.com/dualkafka/dualkafka/internal/ownership"
	"github.com/dualkafka/dualkafka/internal/sim/judge"
)

// A partition is a member's dealings with one partition. It follows merge's partition and tenure.
type partition struct {
	*member
	id        ownership.Partition
	seat      *ownership.Seat
	standing  ownership.Standing
	duty      ownership.Duty
	dutySince time.Duration
	takenAt   time.Duration
	sides     [2]side

	merge   *lanes.Partition[judge.Stamp]
	resume  checkpoint.Resumption
	tenure  *judge.Tenure
	started time.Duration
	fresh   bool
	sealed  *sealed

	serving, handling bool
	size, finished    int // of the last batch
	work, saved       int // the records finished, and those of them that a cluster has taken a commit of
}

type side struct {
	commit  commit
	session uint64
	visit   *visit
	empty   bool

	placed, atEnd       bool
	feed                int
	fetched             int64
	lostAt, throttledAt time.Duration
}

// sealed is a checkpoint that is ready for both clusters.
type sealed struct {
	checkpoint.Checkpoint
	metadata string
	covers   judge.Knowledge
	steps    uint64
	work     int
}

type interest struct {
	read, roster, hurried, visit bool
	since                        int64
}

func (p *partition) stand() {
	p.standing = p.core.Standing(p.id, p.now)
	standing := p.standing
	if p.leaving {
		standing.Share = ownership.Leaving
	}
	for c, s := range p.sources {
		side := &p.sides[c]
		unvisited := !side.placed && side.visit == nil && p.takenAt != 0
		stuck := unvisited && (p.now-p.takenAt > visitPatience || p.standing.Access[c] == ownership.Out)
		if !stuck && !s.view.failed {
			side.lostAt = 0
		} else if side.lostAt == 0 {
			side.lostAt = max(s.view.since, p.created)
		}
		if !side.placed && side.lostAt != 0 {
			standing.Access[c] = ownership.Out
		}
	}
	p.seat.Stand(standing, p.now)
}

// attend does the partition's duties until it has to wait.
func (p *partition) attend() {
	if p.handling {
		p.stand()
		return
	}
	duty := p.step()
	for ; duty == ownership.Yield; duty = p.step() {
		p.serving = false
		p.seat.Release()
	}
	if duty == ownership.Serve {
		p.serving = true
		p.serve()
	}
}

func (p *partition) step() ownership.Duty {
	if p.serving && !p.seat.Owns() {
		p.reach(groupLost)
		return ownership.Yield
	}
	p.stand()
	p.reconcile(p.seat.Duty(p.now))
	if duty := p.seat.Duty(p.now); duty != p.duty {
		p.trace("member %d, partition %d: %s", p.number, p.id.Number, [...]string{"rest", "wait", "take", "confirm", "serve", "yield", "linger"}[duty])
		p.duty, p.dutySince = duty, p.now
		for _, s := range p.sources {
			s.looker.ring()
		}
	}
	return p.duty
}

func (p *partition) reconcile(duty ownership.Duty) {
	if p.seat.Owns() || p.seat.Releasing() {
		if p.rejoin(); p.seat.Outbid() && p.allTakenIn() {
			p.reach(groupOutbid)
			p.resume.Claim = p.seat.Newest().Claim
			p.claim()
		}
		return
	}
	if p.leaving {
		return
	}
	if p.merge != nil || duty != ownership.Take {
		p.dropCore()
		p.takenAt, p.saved = 0, p.work
		for c := range p.sides {
			p.sides[c].session, p.sides[c].visit = 0, nil
		}
	}
	if duty == ownership.Take {
		if p.takenAt == 0 {
			p.takenAt = p.now
		}
		p.start()
	}
}

func (p *partition) allTakenIn() bool {
	for c, side := range p.sides {
		if p.seat.Access[c] != ownership.Out && side.session == 0 {
			return false
		}
	}
	return true
}

func (p *partition) claim() {
	p.resume.Version, p.sealed = checkpoint.Version{Claim: p.seat.Claim(p.resume.Claim, p.now)}, nil
}

func (p *partition) interest(s *source) (i interest) {
	side := &p.sides[s.index]
	i.roster = p.duty == ownership.Wait || p.duty == ownership.Take
	i.read = i.roster || p.seat.Owns() || p.seat.Releasing()
	i.hurried = (i.roster || p.seat.Owes(s.index) || p.duty == ownership.Confirm) && p.now-p.dutySince < hurryTime
	i.visit = i.read && p.takenAt != 0 && side.session != s.view.session && (side.visit == nil || side.visit.session != s.view.session)
	if p.merge != nil {
		i.since = p.resume.Since
	}
	return i
}

func (p *partition) saw(s *source, f *finding, sighting ownership.Sighting, readAt time.Duration) (owes bool) {
	side := &p.sides[s.index]
	if p.stand(); p.seat.Saw(s.index, sighting, readAt) {
		v := sighting.Version
		ours := side.visit == nil && v.Owner != "" && v.Owner == p.resume.Owner && v.Generation <= p.resume.Generation
		if (f.offset != side.commit.offset || f.metadata != side.commit.metadata) && !ours {
			if side.session, side.visit = 0, nil; p.merge != nil {
				s.looker.ring()
			}
		}
		if side.commit = f.commit; f.visit != nil {
			side.visit, side.empty = f.visit, f.visit.start == f.visit.end
		}
	}
	return p.seat.Owes(s.index)
}

func (p *partition) snapshot() checkpoint.Checkpoint {
	cp := p.resume.Checkpoint
	cp.Lanes, cp.Streams = p.merge.Snapshot(p.finished)
	return cp
}

// uncommitted returns the checkpoint that the cluster does not have yet, if it can be given it.
func (p *partition) uncommitted(s *source) *sealed {
	side := &p.sides[s.index]
	if !p.seat.Takes(s.index) || !side.placed || side.session != s.view.session || !s.view.reachable() {
		return nil
	}
	if old := p.sealed; old == nil || old.steps != p.merge.Steps() || old.work != p.work || old.Released != p.seat.Releasing() {
		p.resume.Counter++
		p.resume.Released = p.seat.Releasing()
		p.sealed = &sealed{Checkpoint: p.snapshot(), covers: p.tenure.Knowledge(), steps: p.merge.Steps(), work: p.work}
		p.sealed.metadata, _ = p.sealed.Encode(checkpoint.MaxMetadata)
		p.judge.Bounded("a checkpoint", len(p.sealed.metadata), 4096)
	}
	if p.seat.Has(s.index) == p.sealed.Version {
		return nil
	}
	return p.sealed
}
