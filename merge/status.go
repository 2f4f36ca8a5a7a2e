package merge

import (
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/read/lanes"
)

// Status is a snapshot of a Consumer. Counts are of records since Open, unless they say otherwise.
type Status struct {
	// Clusters is indexed by cluster.Name.
	Clusters []ClusterStatus
	// Group is zero without one.
	Group GroupStatus
	// Partitions are those that this member serves, sorted by topic and number.
	Partitions []PartitionStatus

	// BufferedBytes is the memory of the records that are fetched or held. It is a tenth to a fifth of MaxMemory while
	// the handler is slower than the clusters.
	BufferedBytes int64

	// Delivered counts the records put in batches; Late and Unstamped count some of those.
	Delivered, Late, Unstamped uint64
	// Duplicates counts the copies dropped because their stamp had been seen. With both clusters healthy it keeps
	// pace with Delivered.
	Duplicates uint64
	// LateDropped and UnstampedDropped count the records that the policies of those names dropped.
	LateDropped, UnstampedDropped uint64
	// RepeatedIDs counts the records dropped because one with their id had been delivered.
	RepeatedIDs uint64
	// Overtaken counts the records delivered after one with a later WriterTime. Two that were produced within a round
	// trip of each other have no order, so a few are to be expected wherever writers share a partition.
	Overtaken uint64
	// OrderTimeouts counts the times that a record went on before the other cluster had shown its next.
	OrderTimeouts uint64
	// FromTheFuture counts the copies whose WriterTime was ahead of this machine's clock when they were fetched.
	FromTheFuture uint64
	// Failures counts the handler's errors while there is an OnFailure. Skipped and DeadLettered count the records that it
	// gave up on; they are among the Delivered, where a record counts once however often it is retried.
	Failures, Skipped, DeadLettered uint64
	// Gaps counts the gaps reported.
	Gaps uint64
	// Forgotten counts the streams forgotten, and those left out of the latest checkpoints for lack of room. Their
	// records may be repeated.
	Forgotten uint64

	// TimeToDelivery is from each record's WriterTime, if it has one, until it was put in a batch. It compares two
	// machines' clocks.
	TimeToDelivery Histogram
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

// GroupStatus is how a member sees its group.
type GroupStatus struct {
	// Authority is the cluster whose assignment it follows.
	Authority cluster.Name
	Members   int
	// Rebalances counts those that have ended since Open. LastCause and LastPause are those of the latest.
	Rebalances uint64
	LastCause  Cause
	LastPause  time.Duration
	// Lost counts the partitions that were taken from it without a handover.
	Lost uint64
	// Unowned counts the partitions of its topics that no member of the group has had for 15 s or more.
	Unowned int
}

// ClusterStatus is one cluster's part of a Status.
type ClusterStatus struct {
	Name cluster.Name
	// ID is the cluster's own id, once it has been reached.
	ID        string
	Reachable bool
	// Err says why it is not reachable, or why it refuses the group, a topic, fetches or checkpoints.
	Err error
	// Trimmed counts the offsets that retention removed before they were read, and Damaged those whose checksums failed.
	// Their records are delivered only if the other cluster has them.
	Trimmed, Damaged uint64
}

// PartitionStatus is one partition's part of a Status.
type PartitionStatus struct {
	Topic     string
	Partition int32
	// Lag is, for each cluster, the offsets between what has been merged and the end as last heard.
	Lag []int64
	// LagTime is the age of the oldest record that is next to be finished, by its WriterTime or else its Timestamp. While
	// that one is yet to be fetched, it is the age of the last one seen, or else how long the partition has waited.
	// It is 0 if all that was fetched is finished, and a cluster has no more or none can be read.
	LagTime time.Duration
	// Held counts the records that wait for an earlier one.
	Held int
	// OpenGaps counts the gaps whose records would still be delivered, late.
	OpenGaps int
	// BatchLimit is the most records in the next batch: MaxBatch, unless the handler is slow.
	BatchLimit int
	// Attempts counts the failures of the record that the partition waits for, and is 0 if it waits for none.
	Attempts int
	// Paused says that Pause was called for it.
	Paused bool
}

// Status returns a snapshot. It waits for no cluster and no handler, and works after Run has returned.
func (c *Consumer) Status() Status {
	s := Status{TimeToDelivery: c.delays.snapshot(), BufferedBytes: int64(c.budget.Used())}
	for _, source := range c.sources {
		view := source.view()
		s.Clusters = append(s.Clusters, ClusterStatus{
			Name: source.name, ID: view.ClusterID, Reachable: view.reachable(), Err: source.problem(),
			Trimmed: source.trimmedOffsets.Load(), Damaged: source.damagedOffsets.Load(),
		})
	}
	if c.group != nil {
		s.Group = c.group.status()
	}
	c.mu.Lock()
	n, partitions := c.dropped, c.sorted
	c.mu.Unlock()
	for _, p := range partitions {
		if p.unowned.Load() {
			s.Group.Unowned++
		}
		status, counts, served := p.status()
		n = n.Plus(counts)
		if served {
			s.Partitions = append(s.Partitions, status)
		}
	}
	s.Delivered, s.Late, s.Unstamped, s.Duplicates = n.Delivered, n.Late, n.Unstamped, n.Duplicates
	s.LateDropped, s.UnstampedDropped, s.Gaps, s.Forgotten = n.LateDropped, n.UnstampedDropped, n.Gaps, n.Forgotten
	s.RepeatedIDs, s.Overtaken, s.OrderTimeouts, s.FromTheFuture = n.RepeatedIDs, n.Overtaken, n.OrderTimeouts, c.clocks.ahead.Load()
	s.Failures, s.Skipped, s.DeadLettered = c.failures.Load(), c.skipped.Load(), c.deadLettered.Load()
	return s
}

func (s *source) problem() error {
	if err := s.view().err; err != nil {
		return err
	}
	for _, topic := range s.c.opts.Topics {
		if err := s.denial(topic); err != nil {
			return err
		}
	}
	for _, last := range []*atomic.Pointer[error]{&s.fetchErr, &s.refreshErr, &s.commitErr} {
		if err := last.Load(); err != nil && *err != nil {
			return *err
		}
	}
	return nil
}

func (p *partition) status() (s PartitionStatus, counts lanes.Counts, served bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	merge := p.core.Merge()
	if merge == nil {
		return s, p.core.Counts(), false
	}
	s = PartitionStatus{Topic: p.id.Topic, Partition: p.id.Number, Lag: make([]int64, len(p.c.sources)), BatchLimit: p.limit}
	s.Held, s.OpenGaps = merge.Backlog()
	s.LagTime = p.core.LagTime(p.c.clock.Now(), time.Now())
	s.Attempts, _ = p.core.Failing()
	s.Paused = shell{p}.Suspended()
	for c := range s.Lag {
		s.Lag[c] = p.core.Lag(c)
	}
	return s, p.core.Counts(), p.listed
}

func (p *partition) log() *slog.Logger {
	return p.c.opts.Logger.With("topic", p.id.Topic, "partition", p.id.Number)
}
