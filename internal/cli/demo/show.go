package demo

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/admin/topics"
	"github.com/dualkafka/dualkafka/internal/broker/client"
)

const (
	rate       = 1000 // records a second
	topic      = "demo"
	partitions = 3
	// startTimeout bounds each step of the start.
	startTimeout = time.Minute
	// quietTimeout is how long nothing may arrive at the end before what is missing counts as lost.
	quietTimeout = 15 * time.Second
)

var quiet = slog.New(slog.DiscardHandler)

// Options configure Run.
type Options struct {
	Stage Stage
	View  View
	// Gateway puts Kafka clients in the place of the library. The Child must be told too.
	Gateway bool
	// Child returns a command that calls Child with this directory and these addresses, on its stdin and stdout.
	Child func(dir, a, b string) *exec.Cmd
}

// A show is one run.
type show struct {
	opts  Options
	tally tally
	// fail ends the run, which then has no verdict.
	fail context.CancelCauseFunc

	dir    string
	addrs  [2]string
	writer *writer

	mu    sync.Mutex
	scene scene
}

// Run plays the script, or as much as it can before the context ends. The report is nil if the demo itself failed;
// an error beside a report is from cleaning up.
func Run(parent context.Context, opts Options) (*Report, error) {
	s := &show{opts: opts, scene: scene{stage: opts.Stage.String(), gateway: opts.Gateway, brokers: [2]processState{starting, starting}, child: starting}}
	var ctx context.Context
	ctx, s.fail = context.WithCancelCause(parent)
	defer s.fail(nil)

	viewing, stopViewing := context.WithCancel(context.Background())
	var viewer sync.WaitGroup
	viewer.Go(func() { every(viewing, frameInterval, func() { opts.View.draw(s.snapshot()) }) })
	err := s.perform(ctx)
	finished := err == nil
	cleaning := errors.Join(opts.Stage.down(), os.RemoveAll(s.dir))
	stopViewing()
	viewer.Wait()
	last := s.snapshot()
	opts.View.close(last)

	if !finished && parent.Err() == nil {
		if cause := context.Cause(ctx); cause != nil {
			err = cause
		}
		return nil, errors.Join(err, cleaning)
	}
	return newReport(last.counts, last.phases[:last.ended()], finished), cleaning
}

func (s *show) perform(ctx context.Context) (err error) {
	if s.dir, err = os.MkdirTemp("", "dualkafka-demo-"); err != nil {
		return err
	}
	if s.addrs, err = s.opts.Stage.up(ctx); err != nil {
		return err
	}
	s.update(func(now *scene) { now.brokers = [2]processState{running, running} })
	if err := s.createTopic(ctx); err != nil {
		return err
	}
	start := s.startConsumer
	if s.opts.Gateway {
		start = s.startClient
	}
	stopConsumer, err := start()
	if stopConsumer != nil {
		defer stopConsumer()
	}
	if err != nil {
		return err
	}
	if err := s.startWriter(); err != nil {
		return err
	}
	defer func() {
		s.writer.kill()
		s.update(func(now *scene) { now.child = stopped })
	}()
	// The time that it takes to connect is not a pause.
	if !await(ctx, startTimeout, func() bool { now := s.snapshot(); return now.healthy() && now.counts.Delivered >= inFlight }) {
		return fmt.Errorf("records did not begin to flow within %v", startTimeout)
	}

	s.update(func(now *scene) { now.began = time.Now() })
	for _, p := range script {
		if err := s.play(ctx, p); err != nil {
			return err
		}
	}
	s.update(func(now *scene) { now.over = true })
	s.writer.endTraffic()
	s.awaitLastCopies(ctx)
	s.writer.stop()
	s.awaitLastCopies(ctx) // Closing may have issued the last receipts.
	return ctx.Err()
}

func (s *show) createTopic(ctx context.Context) (err error) {
	opts := topics.Options{
		A: cluster.At(s.addrs[cluster.A]), B: cluster.At(s.addrs[cluster.B]), Topics: []string{topic},
		Layout: client.TopicLayout{Partitions: partitions}, Logger: quiet,
	}
	await(ctx, startTimeout, func() bool { // A broker that has only just started may be slow to answer.
		var results []topics.Result
		if results, err = topics.Create(ctx, opts); err != nil {
			return true
		}
		for _, r := range results {
			if r.Reason != "" {
				err = fmt.Errorf("creating the topic on cluster %s: %s", r.Cluster, r.Reason)
			}
		}
		return err == nil
	})
	return errors.Join(err, ctx.Err())
}

func (s *show) play(ctx context.Context, p phase) error {
	began := time.Now()
	s.tally.takePauses(began) // Those are of the time before.
	s.update(func(now *scene) {
		now.phases = append(now.phases, PhaseReport{Name: p.name, PauseReason: p.pauseReason})
	})
	if err := p.begin(s, ctx); err != nil {
		return err
	}
	await(ctx, s.opts.Stage.patience(), func() bool { return p.reached(s.snapshot()) })
	sleep(ctx, viewingTime)
	receipts, delivery := s.tally.takePauses(time.Now())
	s.update(func(now *scene) {
		r := &now.phases[len(now.phases)-1]
		r.Duration, r.ReceiptPause, r.DeliveryPause, r.writer = millis(time.Since(began)), millis(receipts), millis(delivery), now.writer
	})
	return ctx.Err()
}

// awaitLastCopies waits until both copies of every record have been read, since a second copy is where a repeat
// would come from. It waits for as long as anything moves, so that slowness cannot pass for loss.
func (s *show) awaitLastCopies(ctx context.Context) {
	type position struct {
		lost int
		lag  int64
		owed [2]uint64
	}
	var last position
	changed := func() bool {
		now := s.snapshot()
		was := last
		last = position{now.counts.Lost, now.lag, now.writer.Backlog}
		return last != was || last == position{}
	}
	for await(ctx, quietTimeout, changed) && last != (position{}) {
		sleep(ctx, pollInterval)
	}
}

func (s *show) update(change func(*scene)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.scene)
}

// snapshot returns a copy of the scene.
func (s *show) snapshot() scene {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.scene
	now.phases, now.counts = slices.Clone(now.phases), s.tally.read()
	return now
}
