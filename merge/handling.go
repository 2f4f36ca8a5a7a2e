package merge

import (
	"context"
	"time"

	"github.com/dualkafka/dualkafka/internal/read/lanes"
	"github.com/dualkafka/dualkafka/internal/read/ownership"
)

// A handling is the part of a partition that says whether the application has it.
type handling struct {
	warnedAt lanes.Time

	// interrupt ends the handler's context. It is set while the application has the partition.
	interrupt context.CancelCauseFunc
	listed    bool // in Status

	// While the application's code runs: when it was called, when it last finished a record, and how many it has.
	enteredAt, progressAt lanes.Time
	progress              int
}

// step does what needs no call to the application, and returns what does. It runs between batches.
// A partition that has been lost is Revoking too.
func (p *partition) step() ownership.State {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.c.clock.Now()
	if p.interrupt != nil && !p.core.Owns() {
		return ownership.Revoking
	}
	p.c.changed.RingIf(p.core.Step(now, time.Now()))
	state, since := p.core.State()
	if g := p.c.group; state == ownership.Waiting && now-max(since, p.warnedAt) > 2*g.Session {
		p.warnedAt = now
		p.log().Warn("the partition is assigned to this member, but has not been released to it", "owner", p.core.Owner())
	}
	return state
}

// lost reports whether the partition was taken from the application, and if so tells of it.
func (p *partition) lost() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.core.Owns() {
		return false
	}
	p.log().Warn("lost the partition; what followed its last commit will be delivered again")
	p.c.lost.Add(1)
	return true
}

func (p *partition) release() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.core.Release()
}

func (p *partition) setInterrupt(interrupt context.CancelCauseFunc) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.interrupt != nil && p.core.Owns() {
		p.interrupt(ErrPartitionRevoked)
	} else if p.interrupt != nil {
		p.interrupt(ErrPartitionLost)
	}
	p.interrupt = interrupt
	if p.listed && p.c.life.Err() == nil {
		p.listed = false
		p.c.revoked.Add(1)
	}
	p.c.changed.Ring()
}

func (p *partition) list() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.listed = true
	p.c.assigned.Add(1)
	p.c.changed.Ring()
}

func (p *partition) enter() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.enteredAt = p.c.clock.Now()
	p.progressAt, p.progress = p.enteredAt, p.core.Finished()
}

// exit follows enter. batch is nil unless it was the handler that ran.
func (p *partition) exit(batch *Batch) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if batch != nil && p.c.group != nil {
		p.limit = paced(p.limit, batch.size, p.c.clock.Now()-p.enteredAt, p.c.group.MaxPoll, p.c.opts.MaxBatch)
	}
	p.enteredAt = 0
	// The next call of Next may wait behind every other partition, and until then only the count is needed.
	if batch != nil && batch == p.batch && p.core.DropFinished() {
		p.batch = &Batch{}
		p.batch.Done(batch.size)
	}
}

// review wakes the partition if the member's view of the group has changed. It reports whether the partition is served if and
// only if it should be, and for how long the application has had it without finishing a record.
func (p *partition) review() (balanced bool, stalled time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.c.clock.Now()
	assignment := p.core.Update(now)
	if unowned := p.core.Unowned(now); p.unowned.Swap(unowned) != unowned && unowned {
		p.log().Warn("no member of the group has the partition, so it is not being read", "last_owner", p.core.Owner())
	}
	if finished := p.core.Finished(); finished != p.progress {
		p.progressAt, p.progress = now, finished
	}
	if p.enteredAt != 0 {
		stalled = now - p.progressAt
	}
	return p.listed == (assignment == ownership.Mine), stalled
}

// abandon releases the partition without waiting for the application, unless that is busy with it and may yet finish.
func (p *partition) abandon(patience time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.interrupt != nil && p.core.Owns() && (p.enteredAt == 0 || p.c.clock.Now()-p.progressAt > patience) {
		p.core.Release()
		p.interrupt(ErrHandlerStuck)
		p.stepDue.Ring()
	}
}

// inUse reports whether the partition has yet to be released.
func (p *partition) inUse() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.interrupt != nil || p.core.Owns()
}

// handover reports whether the member still owns the partition, and whether the cluster is yet to be told that it
// does not.
func (p *partition) handover(s *source) (owns, mustCommit bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.core.Owns(), p.core.MustCommit(int(s.name))
}
