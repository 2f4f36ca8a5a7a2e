package outbox

import (
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// A Time is a reading of a steadily rising clock that counts from the Unix epoch.
type Time = time.Duration

// Strategy says what happens to entries that a cluster does not take in time. See package dualwrite.
type Strategy int

// The strategies.
const (
	Breaker Strategy = iota
	Drop
	Block
	Journal
	Spool
)

// Spills reports whether the strategy uses the disk.
func (s Strategy) Spills() bool { return s != Drop && s != Block }

// Ack says when an entry gets its receipt. See package dualwrite.
type Ack int

// The ack levels.
const (
	AckFirst Ack = iota
	AckCluster
	AckAll
)

// Config is fixed for the life of an Outbox.
type Config struct {
	// Clusters is 1 or 2.
	Clusters   int
	Strategy   Strategy
	Ack        Ack
	SpillAfter time.Duration
	MaxMemory  int
	// MaxRefusals bounds the notes, in one queue, of entries that one cluster has refused and the other has yet to see.
	MaxRefusals int
	// Compresses says for each cluster that its batches are compressed, so that an entry's size tells little.
	Compresses [2]bool
	// BatchBytes is, for each cluster, the most that its Stream puts in a batch.
	BatchBytes [2]int
	// Stream returns the source of a partition's stamps.
	Stream func(topic string, partition int32) (next func() stamp.Stamp)
	// Route picks one of count partitions for an entry's Data.
	Route func(topic string, data []byte, count int32, now Time) int32
	// Timestamp returns that of the record in an entry's Data.
	Timestamp func(data []byte) Time
}

// Wakeups say which of the caller's duties have new work.
type Wakeups struct {
	Send [2]bool
	// Rebuild is indexed by cluster and Carrier.
	Rebuild  [2][2]bool
	Commit   bool
	Outcomes bool
	Topics   bool
	// Room says that an Append that was turned away may now succeed.
	Room bool
}

// Totals are running counts of entries.
type Totals struct {
	Confirmed, Refused [2]uint64
	Spilled            uint64
}

// An Outbox holds all the queues of one writer.
type Outbox struct {
	cfg      Config
	queues   []*queue
	senders  int // how many of them are not Unrouted
	topics   map[string]*topic
	active   []*topic // in the order of their first use
	clusters [2]cluster

	memory  int    // cost of the entries in memory, and of receipts not yet delivered
	starved bool   // an Append was turned away since memory was last freed
	paced   *queue // the one for which an Append was last turned away, until it has moved
	closing bool
	// Abandon dropped entries that no cluster had, and entries that one cluster lacked.
	forsaken, shortchanged bool

	meta       Meta
	metaDirty  bool
	diskUsable bool
	deadRoom   int  // what refused entries may take, until the next commit measures it again
	nextSpill  int  // the queue that the next commit starts with, so that none is starved
	lastCommit Time // when progress on stored entries was last written

	forgotAt Time

	holes      []Hole
	holesTaken int // how many of them are in a commit

	retiring                     *int   // the cluster that is being retired
	amendments, amendmentsSynced uint64 // steps of Amendments

	dead     []DeadLetter // not yet in a commit
	removed  []uint64     // the IDs of dead letters that the next commit deletes
	outcomes []Outcome
	totals   Totals
	wake     Wakeups
}

// New returns an Outbox that continues from what an earlier one committed.
func New(cfg Config, stored Stored) *Outbox {
	o := &Outbox{cfg: cfg, topics: map[string]*topic{}, meta: stored.Meta, diskUsable: true, deadRoom: 1}
	// A cluster that is owed entries is not forgotten because it was left out of the configuration.
	if o.meta.Clusters == 2 && len(stored.Queues) > 0 {
		o.cfg.Clusters = 2
	}
	o.metaDirty = o.meta.Clusters != o.cfg.Clusters
	o.meta.Clusters = o.cfg.Clusters
	for name, state := range stored.Topics {
		o.topic(name).StoredTopic = state
	}
	// Positions start again in a queue that was left empty, but must not run into a hole.
	o.holes, o.holesTaken = slices.Clone(stored.Holes), len(stored.Holes)
	for _, h := range o.holes {
		q := o.queue(o.topic(h.Queue.Topic), h.Queue.Partition, h.Queue.Kind)
		end := max(q.tail, h.To)
		q.restore(State{QueueID: h.Queue, Cursors: [2]uint64{end, end}, End: end})
	}
	for _, state := range stored.Queues {
		o.queue(o.topic(state.Topic), state.Partition, state.Kind).restore(state)
	}
	return o
}

// Clusters returns how many clusters are owed entries: those configured, or 2 if the store still owes a second.
func (o *Outbox) Clusters() int { return o.cfg.Clusters }

// Wakeups returns and clears the flags raised since it was last called.
func (o *Outbox) Wakeups() Wakeups {
	wake := o.wake
	o.wake = Wakeups{}
	return wake
}

// Tick acts on the passing of time. Its interval is the precision of SpillAfter.
func (o *Outbox) Tick(now Time) {
	for _, t := range o.active {
		for c := range o.cfg.Clusters {
			t.cautions[c].relax(now)
		}
		if !t.routable || t.leaving != nil {
			o.review(t, now)
		} else {
			o.rejectHomeless(t, now)
		}
	}
	if o.retiring != nil {
		o.retire(now)
	}
	if now-o.forgotAt >= interestLife {
		o.forget(now)
		o.forgotAt = now
	}
	o.sampleBacklogs(now)
	for _, q := range o.queues {
		for c := range o.cfg.Clusters {
			o.recallStaleFlight(q, c, now)
			o.offer(q, c)
		}
		o.overdue(q, now)
		o.trim(q, now)
		if q.dirty() && now-o.lastCommit >= progressInterval {
			o.wake.Commit = true
		}
	}
	o.wake.Commit = o.wake.Commit || o.metaDirty || o.recalling() != nil
	o.wake.Room = o.wake.Room || o.starved || o.paced != nil // giving up may be possible, or the pace gone
	o.paced = nil
}

// advanced follows every move of a cursor or of the spilled mark.
func (o *Outbox) advanced(q *queue, now Time) {
	if o.settle(q); q == o.paced {
		o.paced, o.wake.Room = nil, true
	}
	low := q.low()
	for len(q.refusals) > 0 && q.refusals[0].Pos < low {
		q.refusals = q.refusals[1:]
	}
	o.trim(q, now)
}
