package send

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/fallback"
	"github.com/dualkafka/dualkafka/internal/base/wake"
)

const (
	pollInterval  = 10 * time.Millisecond
	watchInterval = 100 * time.Millisecond
	// closeTimeout is shared by Close between the clusters that keep up and the disk.
	closeTimeout = 4 * time.Second
)

// A run is an open writer and the goroutine that watches it.
type run struct {
	writer      *dualwrite.Writer
	configured  int // how many clusters
	deadLetters atomic.Uint64

	// ctx ends with its parent, or when there is no point in going on.
	ctx     context.Context
	abort   context.CancelFunc
	watcher sync.WaitGroup
	same    error // set by the watcher
}

// begin opens a writer, and calls watch with its status until the run ends.
func begin(ctx context.Context, opts dualwrite.Options, opened func(*dualwrite.Writer), watch func(dualwrite.Status)) (*run, error) {
	r := &run{configured: 2}
	if opts.B.IsZero() {
		r.configured = 1
	}
	notify := opts.Events.DeadLetter
	opts.Events.DeadLetter = func(letter dualwrite.DeadLetter) {
		r.deadLetters.Add(1)
		notify(letter)
	}
	var err error
	if r.writer, err = dualwrite.Open(opts); err != nil {
		return nil, err
	}
	opened(r.writer)
	r.ctx, r.abort = context.WithCancel(ctx)
	r.watcher.Go(func() {
		defer r.abort()
		r.poll(r.ctx, watchInterval, func(s dualwrite.Status) bool {
			watch(s)
			r.same = sameCluster(s)
			return r.same != nil
		})
	})
	return r, nil
}

// sameCluster finds what Open could not, if no cluster answered then.
func sameCluster(s dualwrite.Status) error {
	for _, c := range s.Clusters {
		if errors.Is(c.Err, cluster.ErrSame) {
			return c.Err
		}
	}
	return nil
}

// poll shows done the status until it returns true or the context ends.
func (r *run) poll(ctx context.Context, interval time.Duration, done func(dualwrite.Status) bool) {
	wake.Poll(ctx, interval, func() bool { return done(r.writer.Status()) })
}

// due counts the copies that are worth waiting for: not those set aside, nor those of a cluster left unconfigured.
func (r *run) due(s dualwrite.Status) (copies uint64) {
	for _, c := range s.Clusters[:r.configured] {
		copies += c.Backlog - c.SetAside
	}
	return copies
}

// end closes the writer, and says what is left in its directory.
func (r *run) end() (Totals, error) {
	r.abort()
	r.watcher.Wait()
	before := r.writer.Status()
	if r.same == nil {
		r.same = sameCluster(before)
	}
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	err := r.writer.Close(ctx)
	after := r.writer.Status()
	if errors.Is(after.DiskErr, fallback.ErrDamaged) {
		err = errors.Join(err, after.DiskErr)
	}
	return totalsOf(after, r.deadLetters.Load()), errors.Join(r.same, err)
}

// Totals count what a run has left in the writer's directory.
type Totals struct {
	// Backlog counts the records that each cluster is owed.
	Backlog    map[cluster.Name]uint64 `json:"backlog"`
	OnlyOnDisk uint64                  `json:"only_on_disk"`
	// DeadLetters counts all that the directory holds, and NewDeadLetters those of them that this run added.
	DeadLetters    uint64 `json:"dead_letters"`
	NewDeadLetters uint64 `json:"new_dead_letters"`
	// GivenUp is the directory's running total.
	GivenUp uint64 `json:"given_up"`
}

// Owed reports whether any cluster has a backlog.
func (r Totals) Owed() bool { return r.Backlog[cluster.A]+r.Backlog[cluster.B] > 0 }

func totalsOf(s dualwrite.Status, newDeadLetters uint64) Totals {
	r := Totals{
		Backlog: map[cluster.Name]uint64{}, OnlyOnDisk: s.OnlyOnDisk,
		DeadLetters: s.DeadLetters, NewDeadLetters: newDeadLetters, GivenUp: s.GivenUp,
	}
	for _, c := range s.Clusters {
		r.Backlog[c.Name] = c.Backlog
	}
	return r
}
