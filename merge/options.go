package merge

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/base/defaults"
	"github.com/dualkafka/dualkafka/internal/base/problems"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/read/consume"
)

// Options configure a Consumer. A and Topics are required; the other zero values are good defaults.
type Options struct {
	// A and B are the clusters. Leave B zero to read one.
	A, B cluster.Config

	// Topics are read in all their partitions, those added later too. One that does not exist yet is waited for.
	//
	// One that begins with ^ is a regular expression, in Go's syntax, for the topics of either cluster, those created later
	// too. It never matches one that begins with two underscores, as Kafka's own do, nor dualkafka.checkpoints.
	Topics []string

	// Partitions, if there are any, are the only ones read of each topic. There is then no group, whatever the
	// properties say, and nothing is committed.
	Partitions []int32

	// Group is joined on both clusters, and its members share the partitions. The default is the group.id property;
	// with neither, all partitions are read and nothing is committed.
	//
	// These properties tune it: session.timeout.ms (15 s, or 45 s with an InstanceID), heartbeat.interval.ms (0.5 s),
	// max.poll.interval.ms (5 min), and partition.assignment.strategy (cooperative-sticky).
	Group string

	// InstanceID makes the member static: if it restarts within the session, no partition moves. Each member needs
	// its own. The default is the group.instance.id property.
	InstanceID string

	// From says where to start a partition for which the group has no checkpoint. The default is Earliest.
	From From

	// UntilEnd makes Run return once it has read what the reachable clusters held when it began.
	UntilEnd bool

	// GapTimeout is the longest that a writer's records are held for one that is missing. The default is 5 s.
	// Longer means fewer late records while a cluster is slow, and longer pauses after a true loss.
	GapTimeout time.Duration

	// OrderWait is how long a record may wait for the other cluster, so that the records of different writers come
	// in the order in which they were produced. With both clusters healthy it waits only for the slower; with one down,
	// it waits all of this; in a replay it can wait longer. The default is 100 ms, and NoOrderWait switches it off.
	OrderWait time.Duration

	// Late says what becomes of a record that arrives in an open gap. The default is LateDeliver.
	Late Late

	// Unstamped says what becomes of records without a stamp. The default is UnstampedBoth.
	Unstamped Unstamped

	// MaxBatch is the most records in one Batch. The default is 500. In a group, a partition's first batch has one
	// record, and later ones are kept to what the handler finishes in a third of max.poll.interval.ms.
	MaxBatch int

	// Concurrency is how many partitions may be in the handler at once, each in order. The default is 1, so that the
	// handler need not be safe for concurrent use.
	Concurrency int

	// MaxMemory is the budget, in bytes, for records on their way to the handler and for the ids that are remembered,
	// whatever the number of partitions. It allows for librdkafka's prefetch and Go's garbage. A record that is larger
	// still gets through. The default is 256 MiB, and the least is 4 MiB. With more, more partitions of a backlog are
	// fetched at once.
	MaxMemory int64

	// CommitInterval is how often checkpoints are committed, and so how much a crash repeats. The default is 1 s.
	CommitInterval time.Duration

	// Load returns the Batch.Checkpoint that the application last stored for a partition, or nil if it has none. It
	// is called whenever the partition is assigned, and what it returns beats the group's checkpoint and From. After
	// nil the group's checkpoint counts, so an empty store needs a new group, or a reset. An error ends Run. Optional.
	Load func(ctx context.Context, topic string, partition int32) ([]byte, error)

	// OnFailure chooses what becomes of a record that the handler fails on: Retry, Skip, DeadLetter or Stop. Without it, any
	// error ends Run. It is called in the handler's turn, so with a Concurrency of 1 it needs no lock.
	//
	// It is asked only about a record that has failed alone. If the handler fails on several, those that it has not marked
	// Done are first given to it again, one at a time. An error with all of them Done is about no record, and ends Run.
	OnFailure func(*Failure) Action

	// Events tell of partitions coming and going.
	Events Events

	// Logger gets one line for each change of state, and librdkafka's log at debug level. The default is
	// slog.Default().
	Logger *slog.Logger
}

// NoOrderWait is an OrderWait that delivers each record as soon as either cluster has it. Each writer's own order holds.
const NoOrderWait time.Duration = -1

const (
	maxInstanceID = 249 // Kafka's own limit
	leastMemory   = 4 << 20
)

func (o Options) withDefaults() Options {
	o.Topics = slices.Compact(slices.Sorted(slices.Values(o.Topics)))
	o.Partitions = slices.Clone(o.Partitions)
	if len(o.Partitions) == 0 {
		o.Group = cmp.Or(o.Group, o.property("group.id"))
		o.InstanceID = cmp.Or(o.InstanceID, o.property("group.instance.id"))
	}
	o.GapTimeout = cmp.Or(o.GapTimeout, defaults.GapTimeout)
	o.OrderWait = cmp.Or(o.OrderWait, defaults.OrderWait)
	o.MaxBatch = cmp.Or(o.MaxBatch, 500)
	o.Concurrency = cmp.Or(o.Concurrency, 1)
	o.MaxMemory = cmp.Or(o.MaxMemory, defaults.ConsumerMemory)
	o.CommitInterval = cmp.Or(o.CommitInterval, time.Second)
	o.Logger = cmp.Or(o.Logger, slog.Default())
	return o
}

func (o Options) sizes() consume.Sizes { return consume.Divide(int(o.MaxMemory), o.Concurrency) }

func (o Options) property(name string) string {
	return client.Property(o.A, name, client.Property(o.B, name, ""))
}

func (o Options) check() error {
	var wrong problems.List
	wrong.Add(client.CheckPair(o.A, o.B, client.Consuming))
	if len(o.Topics) == 0 {
		wrong.Addf("Topics is empty")
	}
	for _, topic := range o.Topics {
		if err := checkTopic(topic); err != nil {
			wrong.Addf("Topics: %w", err)
		}
	}
	wrong.Add(o.checkPartitions())
	if o.InstanceID != "" && o.Group == "" {
		wrong.Addf("InstanceID needs a Group")
	}
	if len(o.InstanceID) > maxInstanceID {
		wrong.Addf("InstanceID is longer than %d bytes", maxInstanceID)
	}
	for name, cfg := range client.Clusters(o.A, o.B) {
		wrong.Add(timingOf(cfg, o.InstanceID != "").check(cluster.Name(name)))
	}
	if _, err := o.Late.MarshalText(); err != nil {
		wrong.Addf("Late: %w", err)
	}
	if _, err := o.Unstamped.MarshalText(); err != nil {
		wrong.Addf("Unstamped: %w", err)
	}
	if o.Unstamped == UnstampedB && o.B.IsZero() {
		wrong.Addf("Unstamped is b, but there is no cluster b")
	}
	if o.MaxMemory < leastMemory {
		wrong.Addf("MaxMemory is %d bytes, and must be at least 4 MiB", o.MaxMemory)
	}
	for _, option := range []struct {
		name     string
		negative bool
	}{
		{"GapTimeout", o.GapTimeout < 0}, {"OrderWait", o.OrderWait < NoOrderWait}, {"MaxBatch", o.MaxBatch < 0},
		{"Concurrency", o.Concurrency < 0}, {"CommitInterval", o.CommitInterval < 0},
	} {
		if option.negative {
			wrong.Addf("%s is negative", option.name)
		}
	}
	return wrong.Wrap(ErrOptions)
}
