package lanes

import (
	"cmp"
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// Order across writers. A cause is in one of the logs before its effect is produced, and so is all that precedes it in
// that log. So while it is undelivered, that lane's next record has an earlier time than the effect. Taking the earlier
// of the two lanes' next records therefore never takes an effect first.

const (
	// replayPatience is how long a lane that is short of its end may show nothing, and still count as advancing.
	replayPatience = 500 * time.Millisecond
	// fullPatience is how long a record that was in the log from the start waits though memory is full. So a slow cluster
	// cannot hold a replay to less than a memoryful in that time.
	fullPatience = 2 * time.Second
	// queuePatience is how long a lane's silence is put down to the records of other partitions.
	queuePatience = time.Minute
	// busyPatience is how long a record that was in the log from the start waits for a cluster that is sending such records.
	// With hundreds of partitions, it can be seconds before a fetch gets round to one.
	busyPatience = 5 * time.Second
)

// A rank is a record's place in the order of the writers' clocks.
type rank struct {
	time  Time
	stamp stamp.Stamp
}

func (r *Record[P]) rank() rank { return rank{r.Time, r.Stamp} }

func (r rank) compare(other rank) int {
	if r.time != other.time {
		return cmp.Compare(r.time, other.time)
	}
	return r.stamp.Compare(other.stamp)
}

// readNext takes the record whose turn it is, and reports whether there was one.
func (p *Partition[P]) readNext(now Time) bool {
	p.waitsUntil = 0
	c, ok := p.pick()
	if !ok || p.stopped != nil {
		return false
	}
	// A lane that cannot be read has no next record to compare.
	if p.cfg.OrderWait == 0 || p.cfg.Lanes == 1 || p.full(1-c) || p.scanning(c) || p.needsNoTurn(c, now) {
		return p.read(c, now)
	}
	if len(p.lanes[1-c].inbox) == 0 {
		return p.readAlone(c, now)
	} else if p.needsNoTurn(1-c, now) {
		return p.read(1-c, now)
	}
	first, second := &p.lanes[c].inbox[0], &p.lanes[1-c].inbox[0]
	if second.rank().compare(first.rank()) < 0 {
		c, first, second = 1-c, second, first
	}
	// A clock that is ahead would have its record passed over until that time comes.
	if second.Time > now && first.fetchedAt > second.fetchedAt+p.cfg.OrderWait {
		return p.readEarliest(1-c, now)
	}
	return p.read(c, now)
}

// needsNoTurn reports whether a lane's next record has no time, or is not to be delivered.
func (p *Partition[P]) needsNoTurn(c int, now Time) bool {
	l := &p.lanes[c]
	r := &l.inbox[0]
	return r.Time == 0 || r.Offset < l.adopted || p.staleCopy(c, r, now) || p.met(c, r)
}

// met reports whether a record of lane c is already delivered or held.
func (p *Partition[P]) met(c int, r *Record[P]) bool {
	s := p.known(c, r.Stamp)
	return s != nil && (s.Covers(r.Stamp.Seq) || s.holds(r.Stamp.Seq))
}

// known returns the stream of a stamp that lane c has shown, or nil if it is new.
func (p *Partition[P]) known(c int, of stamp.Stamp) *stream[P] {
	l, id := &p.lanes[c], checkpoint.StreamOf(of)
	if l.last == nil || l.last.StreamID != id {
		l.last = p.streams[id]
	}
	return l.last
}

// readAlone is readNext while only lane c has a next record. That waits for the other lane to show one.
func (p *Partition[P]) readAlone(c int, now Time) bool {
	l := &p.lanes[c]
	until, firm := p.patience(c, now)
	switch {
	case p.final:
	case now >= firm && (l.bytes > p.cfg.MaxWaiting[c] || l.health.Paused):
		p.counts.OrderTimeouts++
		p.applied[WaitCut]++
	case now < until:
		p.waitsUntil = until
		return false
	default:
		p.counts.OrderTimeouts++
		p.applied[WaitOver]++
	}
	return p.readEarliest(c, now)
}

// patience returns until when lane c's next record waits for the other lane, and until when it does even if memory is full.
func (p *Partition[P]) patience(c int, now Time) (until, firm Time) {
	l, other := &p.lanes[c], &p.lanes[1-c]
	next := &l.inbox[0]
	until = next.fetchedAt + p.cfg.OrderWait
	switch {
	case other.health.Lost:
		return until, 0
	case l.health.Paused && other.health.Paused: // the partition waits for its turn
		other.awaitedAt = 0
		return now + replayPatience, now + replayPatience
	case next.Offset >= l.backlogEnd || other.end >= 0: // this is no replay
		return until, 0
	}
	other.awaitedAt = cmp.Or(other.awaitedAt, now)
	heldBack := max(other.health.ResumedAt, min(other.health.QueuedAt, other.awaitedAt+queuePatience))
	advanced := max(other.pushedAt, heldBack)
	if l.end >= 0 { // This lane is live again, and must not be held to the other's pace.
		advanced = min(advanced, l.backlogAt)
	}
	firm = heldBack + replayPatience
	if next.Offset < l.health.PlacedEnd {
		advanced, firm = max(advanced, heldBack), max(next.fetchedAt, heldBack)+fullPatience
		if !other.trailing && !other.health.Paused {
			advanced = max(advanced, min(other.health.BusyAt, next.fetchedAt+busyPatience))
		}
	}
	return max(until, advanced+replayPatience), firm
}

// A stray is a record that its lane has after a later one.
type stray struct {
	rank
	index int // among all that the lane was pushed
}

// readEarliest takes the earliest of lane c's records. One that is not the lane's next stays in the inbox, so that no
// offset passes those before it.
func (p *Partition[P]) readEarliest(c int, now Time) bool {
	l := &p.lanes[c]
	next := &l.inbox[0]
	l.findStrays(func(r *Record[P]) bool { return next.Time <= now || r.fetchedAt <= next.fetchedAt+p.cfg.OrderWait })
	for len(l.strays) > 0 && l.strays[0].compare(next.rank()) < 0 {
		i := l.strays[0].index - l.popped
		l.strays = l.strays[1:]
		if i > 0 && p.takeEarly(c, &l.inbox[i], now) {
			return true
		}
	}
	return p.read(c, now)
}

// findStrays looks on through the inbox, as far as the records are in reach and have a time.
func (l *lane[P]) findStrays(inReach func(*Record[P]) bool) {
	if l.looked <= l.popped || len(l.strays) > 2*len(l.inbox) {
		l.looked, l.latest, l.strays = l.popped, rank{}, nil
	}
	sorted := len(l.strays)
	for ; l.looked-l.popped < len(l.inbox); l.looked++ {
		r := &l.inbox[l.looked-l.popped]
		if r.Time == 0 || !inReach(r) {
			break
		} else if r.rank().compare(l.latest) < 0 {
			l.strays = append(l.strays, stray{r.rank(), l.looked})
		} else {
			l.latest = r.rank()
		}
	}
	if found := l.strays[sorted:]; len(found) > 0 {
		byRank := func(a, b stray) int { return a.compare(b.rank) }
		from, _ := slices.BinarySearchFunc(l.strays[:sorted], slices.MinFunc(found, byRank), byRank)
		slices.SortFunc(l.strays[from:], byRank)
	}
}

// takeEarly delivers a record ahead of its place in the lane, unless its writer's own order forbids that.
func (p *Partition[P]) takeEarly(c int, r *Record[P], now Time) bool {
	s := p.known(c, r.Stamp)
	if s == nil && (r.Stamp.Seq > 1 || r.Stamp.Epoch > 1) || s != nil && !s.follows(r.Stamp.Seq) || p.staleCopy(c, r, now) {
		return false
	}
	s = p.stream(checkpoint.StreamOf(r.Stamp))
	s.Seen, r.taken = now, true
	if len(s.held) > 0 {
		s.producer.progress = now
		p.review(s)
	}
	p.begun = true
	p.weigh(r)
	p.steps++
	p.applied[Sorted]++
	p.advance(s, Delivery[P]{Record: *r, Lane: c})
	return true
}

// WaitsUntil returns when Next must be called again, even without news, for a record that waits for the other lane.
// It is 0 if none does.
func (p *Partition[P]) WaitsUntil() Time { return p.waitsUntil }
