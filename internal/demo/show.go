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
	"github.com/dualkafka/dualkafka/internal/client"
	"github.com/dualkafka/dualkafka/internal/topics"
	"github.com/dualkafka/dualkafka/internal/verdict"
)

const (
	rate       = 1000 // records a second
	topic      = "demo"
	partitions = 3
	// startTimeout bounds each step of the start.
	startTimeout = time.Minute
	// stillness is how long nothing may arrive at the end before what is missing counts as lost.
	stillness = 15 * time.Second
)

// Options configure Run.
type Options struct {
	Stage Stage
	View  View
	// Child returns a command that calls Child with this directory and these addresses, on its stdin and stdout.
	Child func(dir, a, b string) *exec.Cmd
}

// A show is one run.
type show struct {
	opts    Options
	checker verdict.Checker
	// fail ends the run, which then has no verdict.
	fail context.CancelCauseFunc

	dir     string
	addrs   [2]string
	writer  *writer
	ordinal uint64 // of the next record; only the current writer's traffic touches it

	mu    sync.Mutex
	scene scene
}

// Run plays the script, or as much as it can before the context ends. The report is nil if the demo itself failed;
// an error beside a report is from cleaning up.
func Run(parent context.Context, opts Options) (*Report, error) {
	s := &show{opts: opts, scene: scene{stage: opts.Stage.String(), fates: [2]fate{starting, starting}, writerFate: starting}}
	var ctx context.Context
	ctx, s.fail = context.WithCancelCause(parent)
	defer s.fail(nil)

	viewing, stopViewing := context.WithCancel(context.Background())
	var viewer sync.WaitGroup
	viewer.Go(func() { every(viewing, frameInterval, func() { opts.View.draw(s.look()) }) })
	err := s.perform(ctx)
	finished := err == nil
	cleaning := errors.Join(opts.Stage.down(), os.RemoveAll(s.dir))
	stopViewing()
	viewer.Wait()
	last := s.look()
	opts.View.close(last)

	if !finished && parent.Err() == nil {
		if cause := context.Cause(ctx); cause != nil {
			err = cause
		}
		return nil, errors.Join(err, cleaning)
	}
	return judge(last.counts, last.phases[:last.ended()], finished), cleaning
}

func (s *show) perform(ctx context.Context) (err error) {
	if s.dir, err = os.MkdirTemp("", "dualkafka-demo-"); err != nil {
		return err
	}
	if s.addrs, err = s.opts.Stage.up(ctx); err != nil {
		return err
	}
	s.update(func(now *scene) { now.fates = [2]fate{running, running} })
	if err := s.createTopic(ctx); err != nil {
		return err
	}
	stopConsumer, err := s.startConsumer()
	if err != nil {
		return err
	}
	defer stopConsumer()
	if err := s.startWriter(); err != nil {
		return err
	}
	defer func() {
		s.writer.kill()
		s.update(func(now *scene) { now.writerFate = stopped })
	}()
	// The time that it takes to connect is not a pause.
	if !await(ctx, startTimeout, func() bool { now := s.look(); return now.calm() && now.counts.Delivered >= inFlight }) {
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
	s.awaitStragglers(ctx)
	s.writer.stop()
	s.awaitStragglers(ctx) // Closing may have issued the last receipts.
	return ctx.Err()
}

func (s *show) createTopic(ctx context.Context) (err error) {
	opts := topics.Options{
		A: cluster.At(s.addrs[cluster.A]), B: cluster.At(s.addrs[cluster.B]), Topics: []string{topic},
		Layout: client.TopicLayout{Partitions: partitions}, Logger: slog.New(slog.DiscardHandler),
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
	s.update(func(now *scene) {
		now.phases = append(now.phases, PhaseReport{Name: p.name, PauseReason: p.pauseReason})
	})
	if err := p.begin(s, ctx); err != nil {
		return err
	}
	await(ctx, s.opts.Stage.patience(), func() bool { return p.reached(s.look()) })
	linger(ctx, afterglow)
	pauses := s.checker.Pauses(began, time.Now())
	s.update(func(now *scene) {
		r := &now.phases[len(now.phases)-1]
		r.Duration, r.ReceiptPause, r.DeliveryPause, r.writer = millis(time.Since(began)), millis(pauses.Receipts), millis(pauses.Delivery), now.writer
	})
	return ctx.Err()
}

// awaitStragglers waits until both copies of every record have been read, since a second copy is where a repeat
// would come from. It waits for as long as anything moves, so that slowness cannot pass for loss.
func (s *show) awaitStragglers(ctx context.Context) {
	type position struct {
		lost int
		lag  int64
		owed [2]uint64
	}
	var last position
	changed := func() bool {
		now := s.look()
		was := last
		last = position{now.counts.Lost, now.lag, now.writer.Backlog}
		return last != was || last == position{}
	}
	for await(ctx, stillness, changed) && last != (position{}) {
		linger(ctx, pollInterval)
	}
}

func (s *show) update(change func(*scene)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.scene)
}

// look returns a copy of the scene.
func (s *show) look() scene {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.scene
	now.phases, now.counts = slices.Clone(now.phases), s.checker.Counts()
	return now
}
