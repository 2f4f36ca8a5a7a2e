package consume

import (
	"time"

	"github.com/dualkafka/dualkafka/internal/read/lanes"
	"github.com/dualkafka/dualkafka/internal/read/ownership"
)

// A backlog is what is known of the age of records that are yet to be fetched. It is zero while there are none.
type backlog struct {
	since   lanes.Time // when they were first known of
	written lanes.Time // of the record that was last handed out or thrown away since, by the wall clock; or 0
}

// noteBacklog finds whether each lane that can be read has records to fetch. If only one has, those may well be copies.
func (p *Partition[P]) noteBacklog(now lanes.Time) {
	var behind, caughtUp bool
	for c := range p.lanes {
		if l := &p.lanes[c]; l.placed() && l.lostAt == 0 {
			behind, caughtUp = behind || l.fetched < l.end, caughtUp || l.fetched >= l.end
		}
	}
	p.backlog.since = ownership.Since(p.backlog.since, behind && !caughtUp, now)
	if p.backlog.since == 0 {
		p.backlog.written = 0
	}
}

// LagTime returns the age of the oldest record that is next to be finished. If that is yet to be fetched, the last one
// seen stands in for it; and if none was, it is at least as old as the wait for it. It needs a Merge.
func (p *Partition[P]) LagTime(now lanes.Time, wall time.Time) time.Duration {
	p.noteBacklog(now)
	age := func(written lanes.Time) time.Duration { return max(wall.Sub(time.Unix(0, int64(written))), 0) }
	switch oldest := p.merge.Oldest(p.done()); {
	case oldest != 0:
		return age(oldest)
	case p.backlog.written > 0:
		return age(p.backlog.written)
	case p.backlog.since != 0:
		return now - p.backlog.since
	default:
		return 0
	}
}
