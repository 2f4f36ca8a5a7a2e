package dualwrite

import (
	"errors"
	"fmt"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/base/enum"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// Status is a snapshot of a Writer. Counts are of records, and since Open unless they say otherwise.
type Status struct {
	Producer stamp.ID
	Epoch    uint64
	Strategy Strategy
	// Clusters is indexed by cluster.Name.
	Clusters []ClusterStatus

	// Accepted counts the records that Produce took, and Pending those of them that still wait for their receipt.
	Accepted, Pending uint64
	// Dropped counts those that it turned away under Drop.
	Dropped uint64
	// Spilled counts those written to the fallback.
	Spilled uint64
	// TimeToReceipt is from when each was accepted until its callback was due, with a receipt or an error.
	TimeToReceipt Histogram

	// OnlyOnDisk counts the records in the fallback that no cluster has. They are lost if the directory is.
	OnlyOnDisk uint64
	// OnlyOnDiskSince is when the oldest of them was accepted, and zero if there is none. While a backlog is being
	// replayed it can be the time of a record before that one.
	OnlyOnDiskSince time.Time
	// DeadLetters counts those in the directory that every cluster refused for good.
	DeadLetters uint64
	// GivenUp counts, over the directory's life, those that one cluster holds and the other will never be sent.
	GivenUp uint64
	// Lost counts, over the directory's life, the acknowledged ones of which no copy is left: the one cluster that had
	// them was replaced or lost its topic, and the writer had not kept them; or a salvage could not read them. It
	// includes given-up records that a repair may have copied in time.
	Lost uint64

	// MemoryBytes and DiskBytes are what is in use of the Options' MaxMemory and MaxDisk.
	MemoryBytes, MaxMemory, DiskBytes, MaxDisk int64
	// DiskRoom is how many more bytes the fallback may take, by its quota and by its volume's free space.
	DiskRoom int64
	// DiskErr says why the fallback is not working: the disk has failed, it is damaged, or a limit is reached.
	DiskErr error
}

// A Histogram counts durations by their length.
type Histogram struct {
	// Bounds rise. Counts[i] is how many were at most Bounds[i] and above the bound before; the last count, which has no
	// bound, is of the rest.
	Bounds []time.Duration
	Counts []uint64
	// Seconds is their sum.
	Seconds float64
}

// ClusterStatus is one cluster's part of a Status.
type ClusterStatus struct {
	Name cluster.Name
	// ID is the cluster's own id, once it has been reached.
	ID    string
	State State
	// Err is the reason for Stalled and Down.
	Err error
	// Backlog counts the records that the cluster is owed, those in flight included.
	Backlog uint64
	// Growing says that it is Refilling, but that for some seconds records have come faster than it has taken them.
	Growing bool
	// SetAside counts those of the Backlog that, under Spool, wait for Drain.
	SetAside uint64
	// Confirmed and Refused count the records that it took, and that it refused for good.
	Confirmed, Refused uint64
}

// State says how a cluster is doing. The last three mean that its breaker is open, for some partitions or for all.
type State int

const (
	// Connecting means that it has not yet answered, or failed to.
	Connecting State = iota
	// Healthy means that it confirms records within SpillAfter.
	Healthy
	// Refilling means that it is overdue, and taking its backlog.
	Refilling
	// Stalled means that it answers, but takes nothing for at least one partition.
	Stalled
	// Down means that it does not answer.
	Down
)

var stateNames = enum.Names[State]{"connecting", "healthy", "refilling", "stalled", "down"}

// String returns the state's name in lower case.
func (s State) String() string { return stateNames.String(s) }

// MarshalText returns the same text as String.
func (s State) MarshalText() ([]byte, error) { return stateNames.Marshal(s) }

// UnmarshalText is the inverse of MarshalText.
func (s *State) UnmarshalText(text []byte) error { return stateNames.Unmarshal(s, text) }

var errNotConfigured = errors.New("it is not configured, but the directory still owes it records")

// Status returns a snapshot. It waits for no cluster and no disk, and works after Close.
func (w *Writer) Status() Status {
	s, _ := w.status()
	return s
}

func (w *Writer) status() (Status, outbox.Meta) {
	w.mu.Lock()
	defer w.mu.Unlock()
	core := w.outbox.Status(w.clock.Now())
	s := Status{
		Producer: w.sequencer.Producer(), Epoch: w.sequencer.Epoch(), Strategy: w.opts.Strategy,
		Accepted: w.receipts.accepted, Pending: w.receipts.accepted - w.receipts.settled,
		Dropped: w.dropped, Spilled: core.Spilled, TimeToReceipt: Histogram(w.receipts.times.Snapshot()),
		OnlyOnDisk: core.OnlyOnDisk, DeadLetters: core.DeadLetters, GivenUp: core.GivenUp, Lost: core.Lost,
		MemoryBytes: int64(core.Memory), MaxMemory: w.opts.MaxMemory,
		DiskBytes: w.spiller.used, MaxDisk: w.opts.MaxDisk, DiskRoom: w.spiller.left, DiskErr: w.spiller.problem(),
	}
	if core.OnlyOnDiskSince != 0 {
		s.OnlyOnDiskSince = time.Unix(0, int64(core.OnlyOnDiskSince))
	}
	for c := range w.outbox.Clusters() {
		s.Clusters = append(s.Clusters, w.clusterStatus(cluster.Name(c), core))
	}
	return s, core.Meta
}

func (w *Writer) clusterStatus(name cluster.Name, all outbox.Status) ClusterStatus {
	core := all.Clusters[name]
	s := ClusterStatus{
		Name: name, Backlog: core.Backlog, SetAside: core.SetAside,
		Confirmed: all.Confirmed[name], Refused: all.Refused[name],
	}
	if int(name) >= len(w.links) {
		s.State, s.Err = Down, errNotConfigured
		return s
	}
	l := w.links[name]
	s.ID = l.id
	switch gapless := l.slots[outbox.Gapless]; {
	case core.Down:
		s.State, s.Err = Down, l.err
	case !core.Reachable:
		s.State = Connecting
	case gapless.unavailable() && core.Stalled == 0:
		s.State, s.Err = Stalled, gapless.fatal
	case gapless.unavailable():
		s.State, s.Err = Stalled, fmt.Errorf("%w (%w)", core.Err, gapless.fatal)
	case core.Stalled > 0:
		s.State, s.Err = Stalled, core.Err
	case core.Open > 0:
		s.State, s.Growing = Refilling, core.Growing
	default:
		s.State = Healthy
	}
	return s
}
