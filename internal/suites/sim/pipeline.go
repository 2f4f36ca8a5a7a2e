package sim

import (
	"time"

	"github.com/dualkafka/dualkafka/internal/read/lanes"
	"github.com/dualkafka/dualkafka/internal/read/ownership"
	"github.com/dualkafka/dualkafka/internal/testkit/judge"
)

// A lease is what a client of the gateway has of one merge. It takes batches as they come, commits some of its records now
// and then, and hears of a revoke a moment later.
type lease struct {
	merge      *lanes.Partition[judge.Stamp]
	unfinished int
	// committing says that a commit is on its way, and recalled that a release is.
	committing, recalled bool
}

// lend is work, for a member whose application is such a client.
func (p *partition) lend() {
	state := p.step()
	if p.lease != nil && (!p.core.Owns() || p.core.Merge() != p.lease.merge) {
		p.lease = nil
	}
	for ; state == ownership.Revoking && p.lease == nil; state = p.step() {
		p.serving = false
		p.core.Release()
	}
	if state == ownership.Serving && p.lease == nil {
		p.serving, p.lease = true, &lease{merge: p.core.Merge()}
	}
	l := p.lease
	switch {
	case l == nil:
		return
	case l.recalled:
	case state == ownership.Serving && !p.core.Outdated():
		p.serve()
	case state == ownership.Revoking || p.core.Outdated():
		l.recalled = true
		p.later(l, 300*time.Millisecond, func() {
			if l.unfinished > 0 {
				p.reach(pipelineRecalled)
			}
			if !p.failing {
				p.commitNext(l.unfinished)
			}
			p.lease, p.serving = nil, false
			p.core.Release()
		})
	}
	progress := p.core.Progress()
	p.judged.Saved(int(progress.Saved))
	if progress.Behind == 0 {
		p.judged.CaughtUp()
	}
}

// later does something within a time, unless the lease has ended by then.
func (p *partition) later(l *lease, within time.Duration, do func()) {
	p.after(p.between(0, within), func() {
		if p.lease == l && p.core.Owns() && p.core.Merge() == l.merge {
			do()
			p.work()
		}
	})
}

func (p *partition) handOn(batch []judge.Record, gaps []judge.Gap) {
	if p.lease.unfinished > 0 {
		p.reach(pipelineDeep)
	}
	p.judged.HandedOn(batch, gaps)
	p.lease.unfinished += len(batch)
	p.commitLater(p.lease)
	p.after(p.between(0, 4*time.Millisecond), p.work)
}

func (p *partition) commitLater(l *lease) {
	if l.committing || l.unfinished == 0 {
		return
	}
	l.committing = true
	p.later(l, pick(&p.schedule, 10*time.Millisecond, 2*time.Second), func() {
		l.committing = false
		if p.failing {
			p.leave()
		}
		p.commitNext(pick(&p.schedule, l.unfinished, p.random.IntN(l.unfinished+1)))
		p.commitLater(l)
	})
}

func (p *partition) commitNext(n int) {
	p.lease.unfinished -= n
	p.judged.FinishedNext(n)
	p.core.Finish(n, p.now)
}
