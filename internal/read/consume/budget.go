package consume

import (
	"cmp"
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/internal/read/lanes"
	"github.com/dualkafka/dualkafka/internal/read/ownership"
)

const (
	// A fetcher that has no room waits for the handlers to make some, which costs nothing. It takes room back from the
	// partitions once a handler has been idle for idlePatience, since the records that would feed it may be next in the
	// fetcher's queue; after busyPatience if some lane has run dry; and after fedPatience anyway, since a client must be
	// polled for its tokens and statistics.
	idlePatience, busyPatience, fedPatience = 150 * time.Millisecond, 2 * time.Second, 20 * time.Second
	// stuckPatience is for when neither fetcher has room and no handler has work: each lane is ahead in some partitions,
	// and what they wait for is next in the other's queue. It does not apply while partitions wait for a turn. With so
	// many, a lane can be silent for long, and only its fetcher's waits tell the merge that it is not stuck.
	stuckPatience = 10 * time.Millisecond
	// While other partitions wait, a turn ends after turnTime and turnShares shares of records. Its end throws away
	// what was prefetched, so it must be long beside that.
	turnTime, turnShares = 5 * time.Second, 4
	// stallTime is how long a handler may be idle before a partition that stands still loses its turn.
	stallTime = 2 * time.Second
	// guessedCost stands in for the mean cost of a record until one has been fetched.
	guessedCost = 1 << 10
	mostIDs     = 100_000 // in one partition
)

// Sizes are the parts of a Budget.
type Sizes struct {
	// Fetched and Held are bytes of each cluster's records: those yet to be merged, and those that wait for an earlier one.
	Fetched, Held int
	// Share is the most of Fetched that one turn reserves.
	Share int
	// PerPartition comes off Fetched for each partition that is served, which takes memory of its own; half at most.
	PerPartition int
	// IDs is how many ids are remembered.
	IDs int
	// Prefetch is what each cluster's client may have in memory.
	Prefetch int
}

// Divide divides a member's memory. What is in Go's heap gets half of its part, since garbage doubles it. There are
// enough turns for each of so many handlers.
func Divide(memory, handlers int) Sizes {
	const idCost = 80
	s := Sizes{Fetched: memory / 10, Held: memory / 20, PerPartition: 4 << 10, IDs: memory / 12 / idCost, Prefetch: memory / 8}
	s.Share = s.shareAmong(handlers)
	return s
}

// shareAmong returns a share of which there is room for so many.
func (s Sizes) shareAmong(turns int) int {
	const leastTurns, largestShare = 6, 3 << 20
	return min(s.turns()/max(turns, leastTurns), largestShare)
}

// Turns and allowances are promised out of Fetched. They leave an eighth, so taking back what is borrowed makes room.
func (s Sizes) turns() int      { return s.Fetched / 4 * 3 }
func (s Sizes) allowances() int { return s.Fetched / 8 }

// A Budget shares one member's memory among its partitions, as the package comment tells.
type Budget struct {
	whole Sizes

	mu       Locker
	size     Sizes                 // what the partitions leave of it
	accounts map[*account]struct{} // of the partitions that have a merge
	line     []*account            // those that wait for a turn
	fetched  [2]int
	held     int
	parked   int
	reserved int
	meanCost int
	replays  [2]replayProgress

	// idle is a clock that runs only while a handler has nothing to do.
	idle, sweptAt time.Duration
	tickedAt      lanes.Time
	full          [2]moment // since when each cluster's fetcher has waited, or zero
	// stuckAt is since when no fetcher and no handler could work, or 0. stuckWith is what was fetched then.
	stuckAt   lanes.Time
	stuckWith [2]int
}

// Handlers says how many of a member's have something to do.
type Handlers int

// The values of Handlers.
const (
	AllBusy Handlers = iota
	SomeIdle
	AllIdle
)

// A moment is a reading of both clocks.
type moment struct{ now, idle time.Duration }

// A Locker is the shell's lock for a Budget, whose partitions may each run on a goroutine of their own.
type Locker interface {
	Lock()
	Unlock()
}

// NewBudget returns a Budget of which nothing is used.
func NewBudget(size Sizes, mu Locker) *Budget {
	return &Budget{whole: size, mu: mu, size: size, accounts: map[*account]struct{}{}, meanCost: guessedCost}
}

// resize follows a change in the partitions that are served.
func (b *Budget) resize() {
	b.size.Fetched = max(b.whole.Fetched-len(b.accounts)*b.whole.PerPartition, b.whole.Fetched/2)
	left := float64(b.size.Fetched) / float64(b.whole.Fetched)
	// Handlers beyond the number of partitions need no turn.
	b.size.Share = max(int(left*float64(b.whole.Share)), b.size.shareAmong(len(b.accounts)))
}

// Used returns the bytes of the records that are fetched or held.
func (b *Budget) Used() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.fetched[0] + b.fetched[1] + b.held
}

// HasRoom reports whether a cluster's fetcher may poll.
func (b *Budget) HasRoom(c int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.fetched[c] <= b.size.Fetched
}

// BeforePoll says whether a cluster's fetcher is to wait and ask again. If not, it is to call GiveBack on the debtors,
// in order, and then poll once.
func (b *Budget) BeforePoll(c int, handlers Handlers, now lanes.Time) (wait bool, debtors []ownership.Partition) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.tick(handlers != AllBusy, now)
	if b.fetched != b.stuckWith {
		b.stuckAt, b.stuckWith = 0, b.fetched
	}
	stuck := handlers == AllIdle && len(b.line) == 0 && min(b.fetched[0], b.fetched[1]) > b.size.Fetched
	b.stuckAt = ownership.Since(b.stuckAt, stuck, now)
	since := cmp.Or(b.full[c], moment{now, b.idle})
	b.full[c] = moment{}
	switch {
	case b.fetched[c] <= b.size.Fetched:
		return false, nil
	case b.stuckAt != 0 && now-b.stuckAt >= stuckPatience:
		b.stuckAt = 0
		return false, b.debtors(c)
	case b.idle-since.idle < idlePatience && (now-since.now < busyPatience || now-since.now < fedPatience && !b.starves(c)):
		b.full[c] = since
		return true, nil
	default:
		return false, b.debtors(c)
	}
}

// starves reports whether a lane that is being fetched from a cluster has no records.
func (b *Budget) starves(c int) bool {
	for a := range b.accounts {
		if a.lanes[c].running && a.lanes[c].fetched == 0 && !a.waiting {
			return true
		}
	}
	return false
}

// tick runs the idle clock, and ends the turns of partitions that stand still. They go on fetching, on borrowed room.
func (b *Budget) tick(idle bool, now lanes.Time) {
	if idle && b.tickedAt != 0 {
		b.idle += min(max(now-b.tickedAt, 0), idlePatience/2) // one look says little of a long time
	}
	b.tickedAt = max(b.tickedAt, now)
	if len(b.line) == 0 || b.idle-b.sweptAt < stallTime/10 {
		return
	}
	b.sweptAt = b.idle
	for a := range b.accounts {
		if a.hasTurn() && b.idle-a.movedAt > stallTime {
			b.leave(a)
		}
	}
	b.grant(now)
}

// debtors returns the partitions that have more of a cluster's records than they were promised, the most first.
func (b *Budget) debtors(c int) (ids []ownership.Partition) {
	debt := func(a *account) int { return a.lanes[c].fetched - b.room(a) }
	var found []*account
	for a := range b.accounts {
		if debt(a) > 0 {
			found = append(found, a)
		}
	}
	slices.SortFunc(found, func(x, y *account) int {
		return cmp.Or(cmp.Compare(debt(y), debt(x)), cmp.Compare(x.id.Topic, y.id.Topic), cmp.Compare(x.id.Number, y.id.Number))
	})
	for _, a := range found {
		ids = append(ids, a.id)
	}
	return ids
}

// collect returns how much a lane may keep, and whether it has more. Enough is taken for the fetcher to go on a while.
func (b *Budget) collect(a *account, c int) (keep int, owes bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	has := a.lanes[c].fetched
	keep = max(b.room(a), has-(b.fetched[c]-b.size.turns()))
	return keep, keep < has
}

func (b *Budget) served() int    { return max(len(b.accounts), 1) }
func (b *Budget) allowance() int { return b.size.allowances() / b.served() }

// room is what each of a partition's lanes is never asked to give back.
func (b *Budget) room(a *account) int { return max(a.reserved, b.allowance()) }

// limits lets a merge use what the others leave, and never less than a part of its own.
func (b *Budget) limits(a *account) lanes.Limits {
	size := b.size
	limits := lanes.Limits{
		MaxHeld:       max(size.Held/4*3-(b.held-a.held), size.Held/8/b.served(), 1),
		MaxBatchBytes: 2 * size.Share,
		MaxIDs:        min(max(size.IDs/b.served(), 1), mostIDs),
		RecallBytes:   2 * size.Fetched / min(b.served(), 100),
	}
	if b.parked > size.Held/4 { // a downstream is dead, and each partition in turn would keep a whole batch
		limits.MaxBatchBytes = max(b.allowance(), 1)
	}
	for c, l := range a.lanes {
		// It is below Fetched, so that a wait ends before the fetcher has to take room back.
		limits.MaxWaiting[c] = max(size.turns()+size.allowances()-(b.fetched[c]-l.fetched), b.room(a), size.Fetched/64)
	}
	return limits
}
