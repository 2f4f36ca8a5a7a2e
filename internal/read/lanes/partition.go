package lanes

import (
	"cmp"
	"time"

	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/codec/header"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// A Time is a reading of a steadily rising clock that counts from the Unix epoch.
type Time = time.Duration

// Config is fixed for the life of a Partition, but for its Limits.
type Config struct {
	// Lanes is 1 or 2.
	Lanes      int
	GapTimeout time.Duration
	// OrderWait is how long a record waits for the other lane to show one. With 0, the writers' times are ignored.
	OrderWait time.Duration
	// DropLate drops the records that arrive in an open gap.
	DropLate bool
	// Unstamped says whose unstamped records are delivered. With FailUnstamped, the first stops the merge.
	Unstamped     [2]bool
	FailUnstamped bool
	// Pipelined says that a batch stays unfinished past the next call of Next, until Finish says otherwise.
	Pipelined bool
	Limits
	// QuietUntil leaves the missing heads of streams first met before that time unreported.
	QuietUntil Time
}

// A Record is what a lane shows at an offset. P is whatever the caller wants back when it is delivered.
type Record[P any] struct {
	Offset int64
	// Stamp is zero for an unstamped record.
	Stamp stamp.Stamp
	// Origin is set for a repaired copy. That is out of place, so it says nothing of how far its lane is.
	Origin *header.Origin
	// Time is its writer's, or 0. Timestamp is the record's own, and stands in for that in all but the order.
	Time, Timestamp Time
	ID              ID
	// Fingerprint tells it from another record that a log may have at this offset.
	Fingerprint uint64
	Size        int
	Payload     P

	fetchedAt Time
	taken     bool // it was delivered ahead of its place
}

// Written returns when the record was, by its writer's clock or else its timestamp.
func (r *Record[P]) Written() Time { return cmp.Or(r.Time, r.Timestamp) }

// A Delivery is a record on its way to the application.
type Delivery[P any] struct {
	Record[P]
	Lane int
	Late bool
}

// A Gap is a run of records that the merge has gone on without.
type Gap struct {
	checkpoint.StreamID
	checkpoint.Range
}

// Counts are running totals of records, and of streams forgotten.
type Counts struct {
	Delivered, Duplicates, Late, LateDropped uint64
	Unstamped, UnstampedDropped              uint64
	Gaps, Forgotten                          uint64
	Overtaken, OrderTimeouts, RepeatedIDs    uint64
}

// Plus returns the sum of two Counts.
func (c Counts) Plus(d Counts) Counts {
	return Counts{
		c.Delivered + d.Delivered, c.Duplicates + d.Duplicates, c.Late + d.Late, c.LateDropped + d.LateDropped,
		c.Unstamped + d.Unstamped, c.UnstampedDropped + d.UnstampedDropped, c.Gaps + d.Gaps, c.Forgotten + d.Forgotten,
		c.Overtaken + d.Overtaken, c.OrderTimeouts + d.OrderTimeouts, c.RepeatedIDs + d.RepeatedIDs,
	}
}

// A Partition is the merge of one partition.
type Partition[P any] struct {
	cfg        Config
	lanes      [2]lane[P]
	turn       int // the lane to read next, other things being equal
	streams    map[checkpoint.StreamID]*stream[P]
	producers  map[stamp.ID]*producer[P]
	holding    int          // how many streams have held records
	toReview   []*stream[P] // those whose held records may have been freed by the last step
	begun      bool         // a record has been merged, so it is too late for a scan
	final      bool
	sweepAt    Time
	groupStart Time // when the group was last placed by time or by hand

	waitsUntil Time // 0 unless all that can be read waits for the other lane
	latest     Time // the highest of the writers' times delivered
	ids        window

	batch []Delivery[P]
	gaps  []Gap
	told  int // how many of the gaps a record follows
	undo  []undo[P]
	base  int // how many records came before the batch, since all were last finished

	stopped *Delivery[P] // the unstamped record that FailUnstamped stopped at
	steps   uint64
	visits  int // to streams, by reviews and sweeps; a test holds it in proportion to the records
	counts  Counts
	applied [Rules]uint64
}

// New returns a Partition that goes on from a checkpoint. Its lanes are silent until they are placed.
func New[P any](cfg Config, from checkpoint.Checkpoint, now Time) *Partition[P] {
	p := &Partition[P]{
		cfg:       cfg,
		streams:   map[checkpoint.StreamID]*stream[P]{},
		producers: map[stamp.ID]*producer[P]{},
		// Not at once: after a long stop, every stream looks stale until the lanes have shown it again.
		sweepAt:    now + sweepInterval,
		groupStart: time.Duration(max(from.Since, int64(from.Generation))) * time.Millisecond,
		ids:        newWindow(from),
	}
	for c, at := range from.Lanes {
		p.lanes[c].moveTo(at)
		p.lanes[c].pushedAt = now
	}
	for _, s := range from.Streams {
		p.restore(s)
	}
	return p
}

// Next returns up to limit records, and the gaps that open before them. The slices last until the next call, which
// also counts the whole batch as finished, unless the Partition is Pipelined.
func (p *Partition[P]) Next(limit int, now Time) ([]Delivery[P], []Gap) {
	if !p.cfg.Pipelined {
		p.Finish(len(p.batch))
	}
	p.base += len(p.batch)
	if len(p.undo) == 0 {
		p.base = 0
	}
	clear(p.batch)
	p.batch, p.gaps = p.batch[:0], p.gaps[:0]
	p.told, p.waitsUntil = 0, 0
	p.sweep(now)
	p.giveUpScan(now)
	// Deadlines are looked at between batches and when nothing else can be done, not for each record.
	for len(p.batch) < limit && p.releaseAny(now) {
	}
	least := p.buffered() - p.cfg.MaxBatchBytes
	hasRoom := func() bool { return len(p.batch) < limit && (p.buffered() >= least || len(p.batch) == 0) }
	for hasRoom() && (p.releaseNext(now) || p.readNext(now) || p.releaseAny(now) || p.makeRoom()) {
	}
	return p.batch, p.gaps
}

// Flush says that the lanes will show no more, so that no hold need wait once they are read.
func (p *Partition[P]) Flush() { p.final = true }

// Holding reports whether records are held, or wait for a scan. If so, Next must be called from time to time even
// without news.
func (p *Partition[P]) Holding() bool { return p.holding > 0 || p.scanning(0) || p.scanning(1) }

// Drained reports whether all that the lanes were pushed has been delivered or dropped.
func (p *Partition[P]) Drained() bool {
	return !p.Holding() && len(p.lanes[0].inbox)+len(p.lanes[1].inbox) == 0
}

// Stopped returns the unstamped record that FailUnstamped has stopped the merge at, or nil.
func (p *Partition[P]) Stopped() *Delivery[P] { return p.stopped }

// Steps counts the changes to the Partition. While it stands still, so does its Snapshot.
func (p *Partition[P]) Steps() uint64 { return p.steps }

// Counts returns the running totals.
func (p *Partition[P]) Counts() Counts { return p.counts }

// Backlog returns how many records are held, and how many gaps are open.
func (p *Partition[P]) Backlog() (held, openGaps int) {
	for _, s := range p.streams {
		held, openGaps = held+len(s.held), openGaps+len(s.Gaps)
	}
	return held, openGaps
}
