// Package watch audits two clusters for ever, and copies to each what it has lacked for too long.
//
// Package ledger decides, for each partition. This is the I/O around it. Each cluster has three goroutines, so one that
// hangs holds up nothing else:
//
//	follower  finds the topics, and reads what is new in them (follower.go, discovery.go)
//	copier    copies to it from the other cluster (copier.go)
//	keeper    loads and saves the ledgers, as commits of the group dualctl-watch (keeper.go)
//
// It reads as package audit does, and copies as package repair does.
package watch

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/admin"
	"github.com/dualkafka/dualkafka/internal/admin/audit"
	"github.com/dualkafka/dualkafka/internal/admin/watch/ledger"
	"github.com/dualkafka/dualkafka/internal/base/wake"
	"github.com/dualkafka/dualkafka/internal/broker/client"
)

// Group is the consumer group whose commits hold the saved states. It is never joined.
const Group = "dualctl-watch"

const (
	// DefaultSettle outlasts a writer's restart and its search for a cluster that is back, and yet mends a hole within a minute.
	DefaultSettle = 30 * time.Second
	// stopTime bounds the wait for the last save.
	stopTime = 5 * time.Second
	// A client that fails is replaced once it is this old, since librdkafka can stay stuck after its cluster has recovered.
	leastClientAge = 10 * time.Second
)

var names = [2]cluster.Name{cluster.A, cluster.B}

// Options say what to watch.
type Options struct {
	A, B cluster.Config
	// Topics is empty for every topic with stamps.
	Topics []string
	Repair bool
	// Settle is how long a cluster is given to get a record by itself. It is above zero, like Timeout.
	Settle time.Duration
	// Timeout is how long a topic may keep a read or a copy waiting without any progress.
	Timeout time.Duration
	// MaxRate limits the bytes that are copied to each cluster in a second. Zero is no limit.
	MaxRate int64
	Logger  *slog.Logger
}

// A Watcher is one watch.
type Watcher struct {
	opts    Options
	targets [2]client.Target
	started time.Time
	// tick is the time between rounds, and upkeep that between looks at the topics, and between saves.
	tick, upkeep time.Duration
	counts       [2]counts
	unloaded     [2]wake.Signal // there are partitions whose saved states have not been asked for

	mu       sync.Mutex
	topics   map[string]*topic
	clusters [2]reach
	// distinct says that a and b have been seen to be two clusters.
	distinct bool
}

type counts struct {
	read, copied atomic.Uint64
	givenUp      [ledger.Reasons]atomic.Uint64
}

// reach is what a cluster last said of itself.
type reach struct {
	id  string
	err error
}

// New checks the options. It asks no cluster.
func New(opts Options) (*Watcher, error) {
	shared, roles := audit.Options{A: opts.A, B: opts.B, Topics: opts.Topics, Logger: opts.Logger}, []client.Role{client.Consuming}
	if opts.Repair {
		roles = append(roles, client.Producing)
	}
	if err := shared.Check(roles...); err != nil {
		return nil, err
	}
	w := &Watcher{opts: opts, started: time.Now(), topics: map[string]*topic{}}
	w.tick = min(max(opts.Settle/8, 50*time.Millisecond), time.Second)
	w.upkeep = min(max(opts.Settle/3, w.tick), 10*time.Second)
	for c, name := range names {
		target := shared.Target(name)
		target.Config.Properties = maps.Clone(target.Config.Properties)
		target.Config.Properties["allow.auto.create.topics"] = false
		w.targets[c], w.unloaded[c], w.clusters[c].err = target, wake.New(), errors.New("it has not answered yet")
	}
	for _, name := range opts.Topics {
		w.include(name)
	}
	return w, nil
}

// Run watches until the context ends, and then saves its place. No outage ends it: it fails only at the start, if no
// client can be made of the options, or a and b are one cluster.
func (w *Watcher) Run(ctx context.Context) error {
	var followers [2]*follower
	for c, name := range names {
		followers[c] = newFollower(w, name)
		if err := followers[c].connect(); err != nil {
			followers[cluster.A].disconnect()
			return fmt.Errorf("%w: cluster %s: %w", admin.ErrOptions, name, err)
		}
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var tasks sync.WaitGroup
	for c, name := range names {
		tasks.Go(func() { stop(followers[c].run(ctx)) })
		tasks.Go(func() { newKeeper(w, name).run(ctx) })
		if w.opts.Repair {
			tasks.Go(func() { (&copier{w, name}).run(ctx) })
		}
	}
	<-ctx.Done()
	// A commit to a frozen cluster cannot be interrupted, and is left to end in the background.
	wake.Within(context.Background(), stopTime, tasks.Wait)
	if err := context.Cause(ctx); errors.Is(err, cluster.ErrSame) {
		return err
	}
	return nil
}

// now is the ledgers' clock.
func (w *Watcher) now() time.Duration { return time.Since(w.started) }

// identify notes a cluster's id. One that both names lead to ends the watch at its start, and later counts as an outage.
func (w *Watcher) identify(name cluster.Name, id string) (fatal bool, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	other := w.clusters[1-name].id
	if id == other && id != "" {
		return !w.distinct, client.SameID(id)
	}
	w.clusters[name], w.distinct = reach{id: id}, w.distinct || other != ""
	return false, nil
}

// lose notes that a cluster cannot be read.
func (w *Watcher) lose(name cluster.Name, err error) {
	w.mu.Lock()
	w.clusters[name] = reach{err: err}
	w.mu.Unlock()
	for _, t := range w.watched() {
		t.down(name)
	}
}
