package merge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/internal/checkpoint"
	"github.com/dualkafka/dualkafka/internal/lanes"
	"github.com/dualkafka/dualkafka/internal/ownership"
)

// A tenure is the part of a partition that says whether it is this member's.
type tenure struct {
	seat      *ownership.Seat
	standing  ownership.Standing // as the member has it, before lost lanes are counted out
	duty      ownership.Duty
	dutySince lanes.Time
	warnedAt  lanes.Time
	takenAt   lanes.Time // since when visits are awaited; 0 at rest

	// interrupt ends the handler's context. It is set while the application has the partition.
	interrupt context.CancelFunc
	listed    bool // in Status

	// While the application's code runs: when it was called, when it last finished a record, and how many it has.
	enteredAt, progressAt lanes.Time
	progress              int
}

// stand brings the seat up to date with the member and the lanes.
func (p *partition) stand(now lanes.Time) {
	p.standing = ownership.Standing{Share: ownership.Mine}
	if p.c.group != nil {
		p.standing = p.c.group.standing(p.id, now)
	}
	p.judge(now)
	standing := p.standing
	if p.c.life.Err() != nil {
		standing.Share = ownership.Leaving
	}
	for c, side := range p.sides {
		if !side.placed && side.lostAt != 0 {
			standing.Access[c] = ownership.Out // there is no offset to commit
		}
	}
	p.stir.RingIf(standing != p.seat.Standing)
	p.seat.Stand(standing, now)
}

// step does what needs no call to the application, and returns what does. It runs between batches.
// A partition that has been lost is to be yielded too.
func (p *partition) step() ownership.Duty {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.c.clock.Now()
	if p.interrupt != nil && !p.seat.Owns() {
		return ownership.Yield
	}
	p.stand(now)
	if err := p.reconcile(p.seat.Duty(now), now); err != nil {
		p.c.fail(fmt.Errorf("topic %q, partition %d: %w", p.id.Topic, p.id.Number, err))
		p.stand(now)
	}
	if duty := p.seat.Duty(now); duty != p.duty {
		p.duty, p.dutySince = duty, now
		p.c.changed.Ring()
		for _, s := range p.c.sources {
			s.lookNow.Ring()
		}
	}
	if g := p.c.group; p.duty == ownership.Wait && now-max(p.dutySince, p.warnedAt) > 2*g.Session {
		p.warnedAt = now
		p.log().Warn("the partition is assigned to this member, but has not been released to it", "owner", p.seat.Newest().Owner)
	}
	return p.duty
}

// lost reports whether the partition was taken from the application, and if so tells of it.
func (p *partition) lost() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.seat.Owns() {
		return false
	}
	p.log().Warn("lost the partition; what followed its last commit will be delivered again")
	p.c.group.count(func(m *moves) { m.lost++ })
	return true
}

func (p *partition) reconcile(duty ownership.Duty, now lanes.Time) error {
	if p.seat.Owns() || p.seat.Releasing() {
		err := p.rejoin(now)
		if err == nil && p.seat.Outbid() && p.allTakenIn() {
			p.resume.Claim = p.seat.Newest().Claim
			p.claim(now)
		}
		return err
	}
	if p.c.life.Err() != nil {
		return nil // Status goes on showing where it ended
	}
	if p.core != nil || duty != ownership.Take {
		p.dropCore()
		p.takenAt, p.leftOut, p.saved = 0, 0, p.past.Delivered
		for c := range p.sides {
			p.sides[c].session, p.sides[c].visit = 0, nil
		}
	}
	if duty != ownership.Take {
		return nil
	}
	if p.takenAt == 0 {
		p.takenAt = now
	}
	return p.start(now)
}

// allTakenIn reports whether nothing that the seat has seen is yet to be merged into the core.
func (p *partition) allTakenIn() bool {
	for c, side := range p.sides {
		if p.seat.Access[c] != ownership.Out && side.session == 0 {
			return false
		}
	}
	return true
}

func (p *partition) claim(now lanes.Time) {
	p.resume.Width = cmp.Or(p.resume.Width, p.c.width(p.id.Topic)) // an adopted offset has none
	p.resume.Version, p.sealed = checkpoint.Version{Claim: p.seat.Claim(p.resume.Claim, now)}, sealed{}
}

func (p *partition) release() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.seat.Release()
}

func (p *partition) setInterrupt(interrupt context.CancelFunc) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.interrupt != nil {
		p.interrupt()
	}
	if p.interrupt = interrupt; p.listed && p.c.life.Err() == nil {
		p.listed = false
		p.c.group.count(func(m *moves) { m.given++ })
	}
	p.c.changed.Ring()
}

func (p *partition) list() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.listed = true
	p.c.group.count(func(m *moves) { m.gained++ })
	p.c.changed.Ring()
}

func (p *partition) enter() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.enteredAt = p.c.clock.Now()
	p.progressAt, p.progress = p.enteredAt, p.finished()
}

// exit follows enter. batch is nil unless it was the handler that ran.
func (p *partition) exit(batch *Batch) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if batch != nil && p.c.group != nil {
		p.limit = paced(p.limit, batch.size, p.c.clock.Now()-p.enteredAt, p.c.group.MaxPoll, p.c.opts.MaxBatch)
	}
	p.enteredAt = 0
}

// review stirs the partition if the member's standing has changed. It reports whether the partition is served if and
// only if it should be, and for how long the application has had it without finishing a record.
func (p *partition) review() (calm bool, stalled time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.c.clock.Now()
	p.stand(now)
	if finished := p.finished(); finished != p.progress {
		p.progressAt, p.progress = now, finished
	}
	if p.enteredAt != 0 {
		stalled = now - p.progressAt
	}
	return p.listed == (p.standing.Share == ownership.Mine), stalled
}

// abandon releases the partition without waiting for the application, unless that is busy with it and may yet finish.
func (p *partition) abandon(patience time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.interrupt != nil && p.seat.Owns() && (p.enteredAt == 0 || p.c.clock.Now()-p.progressAt > patience) {
		p.seat.Release()
		p.interrupt()
		p.stir.Ring()
	}
}

// inUse reports whether the partition has yet to be released.
func (p *partition) inUse() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.interrupt != nil || p.seat.Owns()
}

// handover reports whether the member still owns the partition, and whether the cluster is yet to be told that it
// does not.
func (p *partition) handover(s *source) (owns, owes bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.seat.Owns(), p.seat.Owes(int(s.name))
}

// outOfReach reports whether the partition is not being read, and no cluster would let it be.
func (p *partition) outOfReach() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.core == nil && !slices.ContainsFunc(p.seat.Access[:len(p.c.sources)], func(a ownership.Access) bool { return a != ownership.Out })
}
