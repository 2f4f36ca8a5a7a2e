package merge

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/base/clock"
	"github.com/dualkafka/dualkafka/internal/base/private"
	"github.com/dualkafka/dualkafka/internal/base/problems"
	"github.com/dualkafka/dualkafka/internal/base/wake"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/read/consume"
	"github.com/dualkafka/dualkafka/internal/read/feed"
	"github.com/dualkafka/dualkafka/internal/read/lanes"
)

const (
	// leaveWait is how long a cluster that answers gets to see the member leave. If it does not, the member's
	// partitions wait out its session.
	leaveWait = 5 * time.Second
	// closeWait is how long the clients then get to be destroyed. One whose cluster is gone can take much longer; by
	// then nothing depends on it, so it is left to end by itself.
	closeWait = time.Second
	// pausePerPartition is some fifty times what a pass spends on one.
	pausePerPartition = 50 * time.Microsecond
)

// A Consumer merges the records of one or two clusters. It runs once. Status and Close may be called at any time.
type Consumer struct {
	// This is a thin shell around state machines, which make the decisions. Each cluster has a source that fetches,
	// surveys, joins and commits on goroutines of its own, so that one that hangs holds up nothing else.

	consumerPart //nolint:unused // Package private reaches it.

	opts    Options
	topics  *subscription
	clock   clock.Clock
	opened  lanes.Time
	group   *group // nil without one
	sources []*source
	clocks  clocks
	delays  delays
	budget  *consume.Budget
	turns   turns
	changed wake.Signal // a source or a partition has news
	// These count partitions: those lost since Open, and the others since the last rebalance.
	assigned, revoked, lost atomic.Int64
	// These count what OnFailure has dealt with.
	failures, skipped, deadLettered atomic.Uint64
	paused                          sync.Map // has the client.Partition of each
	// app takes the records if no handler does. blocked counts the partitions that it has had no room for, for a moment.
	app     feed.Application
	blocked atomic.Int32

	// life ends when the consumer is closed, or with the error that Run is to return.
	life context.Context
	fail context.CancelCauseFunc
	// The sources outlive life, for the last commit.
	stopSources context.CancelFunc
	tasks       sync.WaitGroup

	used     atomic.Bool // set by Run, or by a Close that comes first
	finished chan struct{}

	mu         sync.Mutex
	partitions map[client.Partition]*partition
	sorted     []*partition // the same; it is replaced, and never changed
	dropped    lanes.Counts // of the partitions of deleted topics
}

// Open checks the options and connects. It waits a moment (2.5 s at most) for the clusters to say who they are, and fails
// with cluster.ErrSame if they are one. A cluster that cannot be reached is not an error, even if neither can.
//
// Call Run, or else Close.
func Open(opts Options) (*Consumer, error) {
	opts = opts.withDefaults()
	if err := opts.check(); err != nil {
		return nil, err
	}
	c := &Consumer{
		opts:       opts,
		topics:     newSubscription(opts.Topics),
		clock:      clock.New(),
		budget:     consume.NewBudget(opts.sizes(), new(sync.Mutex)),
		turns:      newTurns(opts.Concurrency),
		changed:    wake.New(),
		finished:   make(chan struct{}),
		partitions: map[client.Partition]*partition{},
	}
	*private.Of(c), c.opened = feeder{c}, c.clock.Now()
	c.life, c.fail = context.WithCancelCause(context.Background())
	if opts.Group != "" {
		c.group = newGroup(c)
	}
	if err := c.connect(); err != nil {
		return nil, c.abandon(err)
	}
	client.AwaitFirstSurveys(c.sources[0].surveyed, c.sources[len(c.sources)-1].surveyed)
	if err := context.Cause(c.life); err != nil {
		return nil, c.abandon(err)
	}
	return c, nil
}

// abandon closes a consumer that Open will not return.
func (c *Consumer) abandon(err error) error {
	c.fail(err)
	c.disconnect()
	return err
}

func (c *Consumer) connect() error {
	var wrong problems.List
	for name, cfg := range client.Clusters(c.opts.A, c.opts.B) {
		if s, err := newSource(c, cluster.Name(name), cfg); err != nil {
			wrong.Addf("cluster %s: %w", cluster.Name(name), err)
		} else {
			c.sources = append(c.sources, s)
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	c.stopSources = cancel
	for _, s := range c.sources {
		c.tasks.Go(func() { s.run(ctx) })
	}
	return wrong.Wrap(ErrOptions)
}

// Close disconnects a Consumer that is never run. If Run is under way, Close ends it as its context would, and waits
// for it; so do not call it from the handler, from Load or from an event.
//
// Its only error is that of a context that ends first, as when a handler is stuck. The consumer then goes on
// stopping. Whether the last checkpoint was committed is for Run to say.
func (c *Consumer) Close(ctx context.Context) error {
	c.fail(errStopped)
	if !c.used.Swap(true) {
		go c.disconnect()
	}
	select {
	case <-c.finished:
	case <-ctx.Done():
	}
	select {
	case <-c.finished:
		return nil
	default:
		return ctx.Err()
	}
}

// Format names the consumer, whatever the verb. Package fmt would otherwise read its fields without their locks, and
// print the clusters' passwords.
func (c *Consumer) Format(to fmt.State, _ rune) {
	_, _ = fmt.Fprintf(to, "merge.Consumer(group %q, topics %q)", c.opts.Group, c.opts.Topics)
}

// errStopped ends life without an error.
var errStopped = errors.New("stopped")

func (c *Consumer) disconnect() {
	defer close(c.finished)
	c.stopSources()
	wake.Within(context.Background(), leaveWait, func() {
		for _, s := range c.sources {
			if s.answers.Load() {
				<-s.left
			}
		}
	})
	wake.Within(context.Background(), closeWait, c.tasks.Wait)
}

// locked returns f's result, for which it holds mu.
func locked[T any](mu *sync.Mutex, f func() T) T {
	mu.Lock()
	defer mu.Unlock()
	return f()
}

func (c *Consumer) partition(id client.Partition) *partition {
	return locked(&c.mu, func() *partition { return c.partitions[id] })
}

// pause follows a pass over all partitions, and returns how long it took: no longer than most. Each partition that changes
// asks for another pass, so without it a start would cost the square of their number.
func (c *Consumer) pause(ctx context.Context, most time.Duration) time.Duration {
	d := min(time.Duration(len(c.known()))*pausePerPartition, most)
	_ = wake.Sleep(ctx, d) // the caller sees the context's end by itself
	return d
}

// known returns the partitions of all the topics, whoever serves them, in order. The slice is shared.
func (c *Consumer) known() []*partition {
	return locked(&c.mu, func() []*partition { return c.sorted })
}
