package ledger

import (
	"math"
	"time"

	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// NoTime is before every record's time.
const NoTime = math.MinInt64

// A Record is what a Ledger needs of one.
type Record struct {
	Offset int64
	Stamp  stamp.Stamp // zero if it has none
	// Time is its writer's, or else its timestamp, in Unix ms.
	Time     int64
	Repaired bool
}

// An Extent is the offsets from Start up to End.
type Extent struct{ Start, End int64 }

// Empty reports whether it has none.
func (e Extent) Empty() bool { return e.Start >= e.End }

// include widens e to take in a run.
func (e *Extent) include(r run) {
	if e.Empty() {
		e.Start = r.from
	}
	e.Start, e.End = min(e.Start, r.from), max(e.End, r.to+1)
}

// A Reason says why some singles will not be copied.
type Reason int

// The reasons.
const (
	// Refusal is that of the cluster that lacks them.
	Refusal Reason = iota
	// Damage has made them, or each copy of them, unreadable.
	Damage
	// Memory is short.
	Memory
	// Reasons is their number.
	Reasons
)

func (r Reason) String() string { return [Reasons]string{"refused", "damage", "memory"}[r] }

// Config is a Ledger's settings, and what it tells its owner. The callbacks must not call the Ledger.
type Config struct {
	// Settle is how long a cluster is given to get a record by itself.
	Settle time.Duration
	// Window is the most offsets that one job reads.
	Window int64
	// OnVoid says that cluster c's log is not the one that was being read.
	OnVoid func(c int)
	// OnEarlyTrim says that records count as trimmed from cluster c's log, though they are younger than its Expiry.
	OnEarlyTrim func(c int)
	// OnGiveUp says that cluster c will not be sent so many records.
	OnGiveUp func(c int, why Reason, records uint64)
}

// A Ledger is what is known of one partition in both clusters.
type Ledger struct {
	config Config
	// Room is the most streams, runs and spans that are kept. It may be changed, to no less than LeastRoom.
	Room int

	sides [2]side
	jobs  [2]job // by the cluster that is copied to
	book
	resumed time.Duration // when a saved state was last taken up
}

// New returns the Ledger of a partition of which nothing has been read.
func New(config Config) *Ledger { return &Ledger{config: config, Room: LeastRoom, book: newBook()} }

// Standing is how one cluster stands to a partition.
type Standing struct {
	// Lacks counts the records that only the other has. Oldest is no later than the time of any of them.
	Lacks  uint64
	Oldest int64
	// Next is the offset that its log has been read to, and Unread are those after it.
	Next, Unread int64
	// AsOf is the latest moment whose records have all been read, or 0.
	AsOf time.Duration
}

// Standing leaves out the singles that may lie in the unread part of cluster c's log, unless that is down.
func (l *Ledger) Standing(c int) Standing {
	s := &l.sides[c]
	standing := Standing{Oldest: math.MaxInt64, Next: s.next, Unread: max(s.end-s.next, 0), AsOf: s.asOf}
	for st := range l.uneven {
		for _, r := range st.singles[1-c] {
			if (s.state == down || r.opened <= max(s.asOf, s.since)) && !s.horizon.doubts(r) {
				standing.Lacks += r.size()
				standing.Oldest = min(standing.Oldest, r.oldest)
			}
		}
	}
	return standing
}
