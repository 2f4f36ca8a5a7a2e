package consume

import (
	"cmp"
	"math"

	"github.com/dualkafka/dualkafka/internal/read/lanes"
	"github.com/dualkafka/dualkafka/internal/read/ownership"
)

// settle tells the Budget what the merge has in memory. It needs a merge.
func (p *Partition[P]) settle(now lanes.Time) terms {
	u := usage{held: p.merge.HeldBytes(), meanCost: p.meanCost, serving: p.state == ownership.Serving}
	attempts, _ := p.Failing()
	u.waiting = attempts > 0 || p.shell.Suspended()
	if u.waiting || p.out.state == isolating {
		u.parked = p.merge.BatchBytes()
	}
	for c := range p.lanes {
		l := &p.lanes[c]
		u.lanes[c].fetched = p.merge.Buffered(c)
		if l.state != fetching {
			continue
		}
		end := l.end
		if p.cfg.UntilEnd {
			end = l.stopAt
		}
		u.lanes[c].lag, u.lanes[c].nextCost = max(end-l.fetched, 0), l.nextCost
		u.lanes[c].paused, u.lanes[c].running = l.paused, !l.paused && l.lostAt == 0 && l.fetchErr == nil
		u.lanes[c].offered, u.lanes[c].replaying = l.cursor < 0, l.fetched < l.stopAt
		u.lanes[c].trailing = p.merge.Trailing(c)
	}
	p.noteBacklog(now)
	t := p.cfg.Budget.settle(&p.account, u, now)
	p.merge.SetLimits(t.Limits)
	return t
}

// regulate pauses and resumes the lanes as the Budget says.
func (p *Partition[P]) regulate(now lanes.Time) terms {
	t := p.settle(now)
	for c := range p.lanes {
		if t.pause[c] {
			p.pause(c, math.MaxInt)
		} else if t.resume[c] {
			p.lanes[c].resumedAt = now
			p.fetch(c)
		}
	}
	return t
}

// rest follows a call of Next that had nothing to deliver. A turn that was ending is then over.
func (p *Partition[P]) rest(t terms, now lanes.Time) {
	if t.state == endingTurn {
		for c := range p.lanes {
			if p.lanes[c].paused {
				p.pause(c, 0) // what one lane has beyond the other
			}
		}
		t = p.endTurn(now)
	}
	p.merge.Shed(t.room)
}

func (p *Partition[P]) pausedLanesAreMerged() bool {
	for c := range p.lanes {
		if p.lanes[c].paused && p.merge.Buffered(c) > 0 {
			return false
		}
	}
	return true
}

func (p *Partition[P]) endTurn(now lanes.Time) terms {
	p.cfg.Budget.endTurn(&p.account)
	return p.regulate(now)
}

// GiveBack throws away what a lane has fetched on borrowed room, as far as the Budget needs it, and pauses the lane. It
// may be called while the application has a batch.
func (p *Partition[P]) GiveBack(c int, now lanes.Time) {
	if p.merge == nil {
		return
	}
	keep, owes := p.cfg.Budget.collect(&p.account, c)
	if !owes {
		return
	}
	p.backlog.written = cmp.Or(p.merge.Oldest(p.done()), p.backlog.written)
	p.pause(c, keep)
	// Without a turn the lane stays paused for long, and the other must not be merged as if it were the only one.
	t := p.settle(now)
	if other := 1 - c; t.state != inTurn && p.merge.Buffered(other) > t.room {
		p.pause(other, math.MaxInt)
	}
	p.shell.Wake()
}

// pause stops a lane's fetching, and takes it back to where it had fetched no more than keep. Its witness stays ahead,
// as it is in a checkpoint.
func (p *Partition[P]) pause(c, keep int) {
	l := &p.lanes[c]
	if offset, cost := p.merge.Evict(c, keep); cost > 0 {
		p.shell.Notify(Evicted, c)
		l.fetched, l.cursor, l.recall = offset, min(l.cursor, offset), 0
		if p.merge.Buffered(c) == 0 {
			l.nextCost = cost
		}
	}
	l.paused, l.fetchErr = true, nil // nothing would clear it, and a new fetch is told of it again
	p.setFetch(c, StopFetching)
}

// Paused reports whether a lane waits for room.
func (p *Partition[P]) Paused(c int) bool { return p.lanes[c].paused }
