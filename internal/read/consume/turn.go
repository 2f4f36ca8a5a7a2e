package consume

import (
	"cmp"
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/internal/read/lanes"
	"github.com/dualkafka/dualkafka/internal/read/ownership"
)

// A turnState says whether a partition may fetch a backlog, as the package comment draws it.
type turnState int

const (
	noTurn turnState = iota
	inLine
	inTurn
	endingTurn // its lanes are paused, and it merges what they have
)

// An account is what a Budget knows of one partition. The Budget's lock guards it.
type account struct {
	id   ownership.Partition
	wake func()
	usage

	state     turnState
	reserved  int // for each lane
	grantedAt lanes.Time
	merged    int           // bytes, in this turn
	movedAt   time.Duration // on the idle clock
}

func (a *account) hasTurn() bool { return a.state == inTurn || a.state == endingTurn }

// A usage is what a partition has in memory, and has yet to fetch.
type usage struct {
	lanes    [2]laneUsage
	held     int
	meanCost int // of its last records, or 0
	serving  bool
	// A partition that waits for a retry, or is suspended, has no use for a turn. parked is the batch that it keeps meanwhile.
	waiting bool
	parked  int
}

type laneUsage struct {
	fetched  int
	lag      int64 // offsets
	nextCost int   // of its next record, if that was given back
	// A lane that is neither is not being fetched for other reasons, or is failing.
	paused, running bool
	offered         bool // it is paused, and has not been fetched since it was placed or halted
	replaying       bool // it is short of where it ended when it was placed
	trailing        bool // it shows only duplicates
}

// terms are what a Budget asks of a partition, and allows it.
type terms struct {
	lanes.Limits
	room          int
	state         turnState
	pause, resume [2]bool
	busyAt        [2]lanes.Time
}

// settle takes a partition's usage, and moves its turn on.
func (b *Budget) settle(a *account, u usage, now lanes.Time) terms {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.accounts[a] = struct{}{}
	b.resize()
	for c, l := range a.lanes {
		b.replays[c].note(l, u.lanes[c], b.size.Fetched/replayStrides, now)
	}
	b.charge(a, u)
	large := [2]bool{b.need(a, 0) > b.allowance(), b.need(a, 1) > b.allowance()}
	var wants, uses, behind bool
	for c, l := range u.lanes {
		// Once the other lane is done, a slow cluster's duplicates would keep the turn from those in line.
		catchesUp := l.trailing && !large[1-c]
		wants = wants || large[c] && l.paused && u.serving && !u.waiting
		uses = uses || large[c] && l.running && !catchesUp && !u.waiting
		behind = behind || l.lag > 0 && (l.paused || l.running)
	}
	switch {
	case !wants && (a.state == inLine || !uses), a.hasTurn() && max(u.lanes[0].nextCost, u.lanes[1].nextCost) > b.room(a):
		b.leave(a)
	case a.state == inTurn && behind && len(b.line) > 0 && now-a.grantedAt > turnTime && a.merged >= turnShares*b.size.Share:
		a.state = endingTurn
	case a.state == endingTurn || !behind: // no more is to come, so the next in line can have what is merged
		b.reserve(a, min(a.reserved, max(u.lanes[0].fetched, u.lanes[1].fetched)))
	}
	if wants && a.state == noTurn {
		a.state, b.line = inLine, append(b.line, a)
	}
	b.grant(now)

	t := terms{Limits: b.limits(a), room: b.room(a), state: a.state, busyAt: [2]lanes.Time{b.replays[0].at, b.replays[1].at}}
	for c, l := range u.lanes {
		t.pause[c] = l.running && large[c] && a.state == endingTurn
		t.resume[c] = l.paused && (!large[c] || a.state == inTurn && l.fetched <= t.room/2)
	}
	for c := range u.lanes {
		t.resume[c] = t.resume[c] || !a.hasTurn() && u.followsOther(c, t.resume[1-c])
	}
	return t
}

// followsOther reports whether lane c is to be fetched on borrowed room, because the other has records that need no turn.
// Those would be merged as if they were the only ones. It holds only as either lane starts, or what is given back would be
// fetched again at once.
func (u *usage) followsOther(c int, otherResumes bool) bool {
	l, other := u.lanes[c], u.lanes[1-c]
	starts := otherResumes || l.offered && other.running
	return starts && l.paused && l.fetched == 0 && (other.lag > 0 || other.fetched > 0)
}

func (b *Budget) charge(a *account, u usage) {
	for c := range u.lanes {
		if more := u.lanes[c].fetched - a.lanes[c].fetched; more != 0 {
			b.fetched[c] += more
			a.merged, a.movedAt = a.merged+max(-more, 0), b.idle
		}
	}
	if u.meanCost != a.meanCost && u.meanCost != 0 {
		b.meanCost = u.meanCost
	}
	b.held += u.held - a.held
	b.parked += u.parked - a.parked
	a.usage = u
}

// need estimates what a lane would have in memory if it were fetched to its end.
func (b *Budget) need(a *account, c int) int {
	l := a.lanes[c]
	return l.fetched + max(int(min(l.lag, int64(b.size.Fetched)))*cmp.Or(a.meanCost, b.meanCost), l.nextCost)
}

// grant gives turns to the first in line, while there is room for them. A record that is larger than all of it gets
// the only turn.
func (b *Budget) grant(now lanes.Time) {
	for len(b.line) > 0 {
		a := b.line[0]
		bytes := max(min(max(b.need(a, 0), b.need(a, 1)), b.size.Share), a.lanes[0].nextCost, a.lanes[1].nextCost)
		if b.reserved > 0 && b.reserved+bytes > b.size.turns() {
			return
		}
		b.line = b.line[1:]
		b.reserve(a, bytes)
		a.state, a.grantedAt, a.merged, a.movedAt = inTurn, now, 0, b.idle
		a.wake()
	}
}

func (b *Budget) reserve(a *account, bytes int) {
	b.reserved += bytes - a.reserved
	a.reserved = bytes
}

// leave takes a partition out of the line, or ends its turn.
func (b *Budget) leave(a *account) {
	if a.state == inLine {
		b.line = slices.DeleteFunc(b.line, func(other *account) bool { return other == a })
	}
	b.reserve(a, 0)
	a.state = noTurn
}

// endTurn is for a partition whose turn is ending, once it has merged all that it can.
func (b *Budget) endTurn(a *account) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.leave(a)
}

// close is for a partition that has dropped its merge.
func (b *Budget) close(a *account, now lanes.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.charge(a, usage{})
	b.leave(a)
	delete(b.accounts, a)
	b.resize()
	b.grant(now)
}
