// Package judge holds the history of a run, simulated or real, to the promises of docs/guarantees.md.
//
// It imports nothing of the project and decodes no checkpoint. A [Judge] is told what the application, the brokers and
// the disks saw, and which faults there were. Whatever falls short of a promise is a Breach, unless one of the promise's
// stated limits explains that very record; each use of a limit is counted.
//
// A test that sees only what goes in and what comes out keeps a [Ledger], which holds it to P1, P2 and P3 with no limits.
package judge

import (
	"fmt"
	"time"
)

// Terms are the settings that the promises are stated in.
type Terms struct {
	Clusters                        int
	Session, GapTimeout, SpillAfter time.Duration
	OrderWait                       time.Duration
	LateDrop                        bool
	// Ordered says that P8 is promised: OrderWait is on, and the writers' clocks agree.
	Ordered bool
	// RecallsAll says that no log is longer than what a new owner reads again for its ids.
	RecallsAll bool
	// Untimed is for real processes, which a busy machine can hold up at any moment. P5 is not judged, and an overdue
	// record has catchUp to reach the disk.
	Untimed bool
}

// A Breach is a broken promise.
type Breach struct {
	// Promise is "P1" to "P8", or "drain".
	Promise string
	At      time.Duration
	What    string
}

func (b *Breach) Error() string { return fmt.Sprintf("%s, at %v: %s", b.Promise, b.At, b.What) }

// A Stamp names a record within its partition.
type Stamp struct {
	Run, Partition int
	Seq            uint64
}

// A Judge follows one run.
type Judge struct {
	terms Terms
	now   func() time.Duration
	count func(Note)

	breach   *Breach
	troubles []trouble
	runs     []*run
	records  []*record
	stamped  map[Stamp]*stamped
	all      []*stamped
	killed   map[int]bool // the members
	resets   int
	widths   []width
	shrinks  int             // how often a cluster has lost partitions
	replays  map[uint64]bool // the generations of resets to the earliest record

	uncommitted [2][]*delivery
}

// New returns a Judge that reads the time from now, and passes each Note to count.
func New(terms Terms, now func() time.Duration, count func(Note)) *Judge {
	j := &Judge{terms: terms, now: now, count: count, stamped: map[Stamp]*stamped{}, killed: map[int]bool{}, replays: map[uint64]bool{}}
	if terms.Clusters == 1 {
		j.troubles = []trouble{{Outage, 1, 0, never}}
	}
	return j
}

// Breach returns the first broken promise, or nil.
func (j *Judge) Breach() *Breach { return j.breach }

// Fail records a Breach.
func (j *Judge) Fail(promise, format string, args ...any) {
	if j.breach == nil {
		j.breach = &Breach{promise, j.now(), fmt.Sprintf(format, args...)}
	}
}

// Bounded holds a size to its limit.
func (j *Judge) Bounded(what string, size, limit int) {
	if size > limit {
		j.Fail("P7", "%s is %d, over its limit of %d", what, size, limit)
	}
}

// A Note is a use of a stated limit, or a deadline that was held to.
type Note string

// The notes.
const (
	lostDestroyed   Note = "P1 lost: every copy was destroyed"
	lostSkipped     Note = "P1 lost: skipped by a reset"
	lostLate        Note = "P1 lost: LateDrop"
	lostTwin        Note = "P1 not delivered: another record had its id"
	noPlace         Note = "P1 not acknowledged: no cluster had its topic or partition"
	keptDead        Note = "P1 kept as a dead letter"
	againUnfinished Note = "P2 repeated: the handler had not finished it"
	againReset      Note = "P2 repeated: after a reset"
	againCrash      Note = "P2 repeated: after a crash, past the commits in reach"
	againSplit      Note = "P2 repeated: a member was cut off or stopped"
	againBoth       Note = "P2 repeated: every cluster had failed"
	againUnstamped  Note = "P2 repeated: it has no stamp, and its log went back"
	idAfterGap      Note = "P2 id repeated: it follows a gap"
	idForgotten     Note = "P2 id repeated: a new owner could not recall it"
	twoStamps       Note = "P2 stamped by both copies of a directory"
	routedAgain     Note = "P2 stamped anew: its partition was gone"
	quietHead       Note = "P4 unreported: a head at the start, or after a reset"
	timedReceipt    Note = "P5 receipts held to a deadline"
	timedDelivery   Note = "P5 deliveries held to a deadline"
	shortRefused    Note = "P6 not sent: refused"
	shortCrash      Note = "P6 not sent: unspilled at a crash"
	shortGivenUp    Note = "P6 not sent: given up or lost, and counted"
	ordered         Note = "P8 deliveries held to the order"
	invertedHeld    Note = "P8 inverted: the cause was held or late"
	invertedGone    Note = "P8 inverted: the copy that its receipt named was lost or skipped"
	invertedFull    Note = "P8 inverted: memory was full"
	invertedSlow    Note = "P8 inverted: the cause came after OrderWait"
	invertedUntimed Note = "P8 inverted: a record with no time lay between"
)

// Notes lists them all.
var Notes = []Note{
	lostDestroyed, lostSkipped, lostLate, lostTwin, noPlace, keptDead, againUnfinished, againReset, againCrash, againSplit, againBoth,
	againUnstamped, idAfterGap, idForgotten, twoStamps, routedAgain, quietHead, timedReceipt, timedDelivery, shortRefused, shortCrash,
	shortGivenUp, ordered, invertedHeld, invertedGone, invertedFull, invertedSlow, invertedUntimed,
}
