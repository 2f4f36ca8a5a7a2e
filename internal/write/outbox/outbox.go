package outbox

import (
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
	// BatchBytes is, for each cluster, the most that its Gapless producer puts in a batch.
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
	// Rebuild is indexed by cluster and ProducerKind.
	Rebuild  [2][2]bool
	Commit   bool
	Outcomes bool
	Topics   bool
	// Room says that an Append that was turned away may now succeed.
	Room bool
}

// An Outbox holds all the queues of one writer.
type Outbox struct {
	*shared
	*catalog
	retiring *int // the cluster that is being retired
	// What Abandon dropped: entries that no cluster had, and entries that one cluster lacked.
	droppedInNone, droppedInOne uint64
}

// shared is the part of an Outbox that its topics, queues and flows all use.
type shared struct {
	cfg      Config
	clusters [2]cluster
	memory   budget
	store    store
	outcomes []Outcome // not yet taken
	totals   Totals
	wake     Wakeups
	closing  bool
}

// New returns an Outbox that continues from what an earlier one committed.
func New(cfg Config, stored Stored) *Outbox {
	// A cluster that is owed entries is not forgotten because it was left out of the configuration.
	if stored.Meta.Clusters == 2 && len(stored.Queues) > 0 {
		cfg.Clusters = 2
	}
	s := &shared{cfg: cfg}
	s.memory, s.store = budget{wake: &s.wake, limit: cfg.MaxMemory}, newStore(&s.wake, stored, cfg.Clusters)
	return &Outbox{shared: s, catalog: newCatalog(s, stored)}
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
		t.tick(now)
	}
	o.retire(now)
	o.forgetUnused(now)
	o.sampleBacklogs(now)
	for _, q := range o.queues {
		q.tick(now)
	}
	o.wake.Commit = o.wake.Commit || o.store.dirty || o.readingBack() != nil
	o.wake.Room = o.wake.Room || o.memory.full || o.memory.paced != nil // giving up may be possible, or the pace gone
	o.memory.paced = nil
}
