package consume

import (
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/internal/read/lanes"
	"github.com/dualkafka/dualkafka/internal/read/ownership"
)

// How long a lane may take to show records again: after it was stopped, and after its fetcher had to wait for room.
const (
	refetchTime  = time.Second
	throttleTime = 250 * time.Millisecond
)

// FetchFailed notes an error that may be this partition's, and reports whether it is news.
func (p *Partition[P]) FetchFailed(c int, err error, now lanes.Time) bool {
	l := &p.lanes[c]
	news := l.placed() && !l.paused && l.cursor < l.end && l.fetchErr == nil
	if news {
		l.fetchErr, l.failedAt = err, now
	}
	return news
}

// FetchErrors returns, for each cluster, the error since which its lane has shown nothing.
func (p *Partition[P]) FetchErrors() (errs [2]error) {
	for c := range p.lanes {
		errs[c] = p.lanes[c].fetchErr
	}
	return errs
}

// Ready reports whether Next may be called. It may not before what was handed out is finished, or has Failed.
func (p *Partition[P]) Ready(now lanes.Time) bool {
	p.Update(now)
	return p.claimant.State(now) == ownership.Serving && p.Finished() == p.out.to && !p.waits(now) && !p.saturated()
}

// Next returns the next batch, as lanes.Partition.Next does, or the next part of one that has Failed. flush says that the
// lanes will show no more.
func (p *Partition[P]) Next(limit int, flush bool, now lanes.Time) ([]lanes.Delivery[P], []lanes.Gap) {
	if p.Retrying() {
		return p.again(limit)
	}
	busyAt := p.regulate(now).busyAt
	for c := range p.lanes {
		l, queuedAt := &p.lanes[c], p.shell.View(c).ThrottledAt
		queued := now-queuedAt < throttleTime
		p.merge.SetHealth(c, lanes.Health{
			Lost: l.lostAt != 0, LostAt: l.lostAt,
			Throttled: l.paused || queued || now-l.resumedAt < refetchTime, Paused: l.paused && l.state == fetching,
			Queued: queued, QueuedAt: queuedAt, ResumedAt: l.resumedAt, BusyAt: busyAt[c], PlacedEnd: l.stopAt,
		})
	}
	if flush {
		p.merge.Flush()
	}
	deliveries, gaps := p.merge.Next(limit, now)
	p.size, p.out = len(deliveries), handout{to: len(deliveries)}
	if p.cfg.Merge.Pipelined {
		p.out.from, p.unfinished = p.size, p.unfinished+p.size
	}
	if p.size > 0 {
		p.backlog.written = deliveries[p.size-1].Written()
	}
	switch t := p.regulate(now); {
	case p.size == 0:
		p.rest(t, now)
	case t.state == endingTurn && p.pausedLanesAreMerged(): // live records in the other lane may never leave a batch empty
		p.endTurn(now)
	}
	return deliveries, gaps
}

// AtEnds reports whether each lane is lost or has been fetched to where it ended at the start, and whether any has been.
func (p *Partition[P]) AtEnds() (each, some bool) {
	for _, l := range p.lanes {
		if l.placed() && l.state != wentBack && l.cursor >= l.stopAt {
			some = true
		} else if l.lostAt == 0 {
			return false, some
		}
	}
	return true, some
}

// InDoubt reports whether a lane may have to be given up on, so that Next must be called even without news.
func (p *Partition[P]) InDoubt() bool {
	return slices.ContainsFunc(p.lanes, func(l lane) bool { return l.state != fetching || l.fetchErr != nil })
}

// Lag returns the offsets between what has been merged of a lane and its end as last heard. It needs a Merge.
func (p *Partition[P]) Lag(c int) int64 { return max(p.lanes[c].end-p.merge.Offset(c), 0) }
