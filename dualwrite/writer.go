package dualwrite

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/base/clock"
	"github.com/dualkafka/dualkafka/internal/base/private"
	"github.com/dualkafka/dualkafka/internal/base/problems"
	"github.com/dualkafka/dualkafka/internal/base/wake"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/codec/header"
	"github.com/dualkafka/dualkafka/internal/codec/record"
	"github.com/dualkafka/dualkafka/internal/store/control"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
	"github.com/dualkafka/dualkafka/sequencer"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// A Writer sends records to one or two clusters. It is safe for concurrent use.
type Writer struct {
	// This is a thin shell around the outbox, which makes the decisions. Each kind of slow work has a goroutine of its
	// own, so that none can hold up another: a link per cluster, the spiller for the disk, and the dispatcher for
	// receipts.

	writerPart //nolint:unused // Package private reaches it.

	opts      Options
	maxRecord int // the lowest message.max.bytes
	clock     clock.Clock
	sequencer *sequencer.Sequencer
	links     []*link
	spiller   *spiller
	receipts  *dispatcher
	control   *control.Server // nil if there is no socket

	line    chan struct{} // held by the Produce that is next to get room
	room    wake.Signal
	closing chan struct{} // closed when Close begins
	closed  chan struct{} // closed when it ends

	stop  context.CancelFunc // ends the tasks
	tasks sync.WaitGroup

	mu        sync.Mutex
	outbox    *outbox.Outbox
	shut      bool // no more records are accepted
	abandoned bool // the outbox takes no more news
	waiting   int  // calls of Produce in line
	dropped   uint64
	lost      uint64 // acknowledged records that Close could not keep
	closeErr  error
	// writerTime is that of the last record, which never goes back.
	writerTime time.Duration
}

// Open locks the directory, raises the epoch, and starts to send any backlog that an earlier run left. Until Close it
// serves a socket in the directory, through which dualctl and package fallback look into it.
//
// It waits a moment (2.5 s at most) for the clusters to say who they are, and fails with cluster.ErrSame if they are one.
// A cluster that cannot be reached is not an error, even if neither can.
func Open(opts Options) (*Writer, error) {
	opts = opts.withDefaults()
	if err := opts.check(); err != nil {
		return nil, err
	}
	w := &Writer{
		opts:    opts,
		clock:   clock.New(),
		line:    make(chan struct{}, 1),
		room:    wake.New(),
		closing: make(chan struct{}),
		closed:  make(chan struct{}),
	}
	*private.Of(w) = intake{w}
	err := w.connect()
	if err == nil {
		err = w.openDir()
	}
	if err != nil {
		for _, l := range w.links {
			l.discard()
		}
		return nil, err
	}
	w.receipts = newDispatcher(w)
	w.start()
	if err := w.awaitIdentities(); err != nil {
		ctx, cancel := context.WithCancel(context.Background())
		cancel()
		return nil, errors.Join(err, w.Close(ctx))
	}
	return w, nil
}

func (w *Writer) openDir() error {
	router, err := w.opts.router()
	if err != nil {
		return fmt.Errorf("%w: %w", ErrOptions, err)
	}
	store, stored, err := w.lockDir()
	if err != nil {
		return err
	}
	w.spiller = newSpiller(w, store)
	w.outbox = outbox.New(outbox.Config{
		Clusters:    len(w.opts.clusters()),
		Strategy:    outbox.Strategy(w.opts.Strategy),
		Ack:         outbox.Ack(w.opts.Ack),
		SpillAfter:  w.opts.SpillAfter,
		MaxMemory:   int(w.opts.MaxMemory),
		MaxRefusals: maxRefusals,
		Compresses:  [2]bool{compresses(w.opts.A), compresses(w.opts.B)},
		BatchBytes:  [2]int{batchBytes(w.opts.A), batchBytes(w.opts.B)},
		Timestamp:   record.Timestamp,
		Stream: func(topic string, partition int32) func() stamp.Stamp {
			return w.sequencer.Stream(topic, partition).Next
		},
		Route: func(topic string, data []byte, count int32, now outbox.Time) int32 {
			key := record.Key(data)
			if len(key) == 0 {
				if id := header.ReadFields(record.Fields(data)).ID; len(id) > 0 {
					return router.PartitionByID(id.Bytes(), count)
				}
			}
			return router.Partition(topic, key, count, now)
		},
	}, stored)
	w.dateBacklog(stored)
	w.outbox.AskKnownTopics(w.clock.Now())
	if w.outbox.Clusters() > len(w.opts.clusters()) {
		w.outbox.SetReachable(int(cluster.B), false, w.clock.Now())
	}
	return nil
}

func (w *Writer) connect() error {
	var wrong problems.List
	for c, cfg := range w.opts.clusters() {
		l, err := newLink(w, cluster.Name(c), cfg)
		if err != nil {
			wrong.Addf("cluster %s: %w", cluster.Name(c), err)
			continue
		}
		w.links = append(w.links, l)
		if limit := maxMessage(cfg); c == 0 || limit < w.maxRecord {
			w.maxRecord = limit
		}
	}
	return wrong.Wrap(ErrOptions)
}

func (w *Writer) start() {
	ctx, cancel := context.WithCancel(context.Background())
	w.stop = cancel
	watcher := w.newWatcher()
	w.admitTools()
	go w.spiller.run()
	go w.receipts.run()
	w.tasks.Go(func() { w.tick(ctx) })
	w.tasks.Go(func() { watcher.run(w.spiller.ctx, w.Status) }) // it outlasts the last commit
	for _, l := range w.links {
		w.tasks.Go(func() { l.run(ctx) })
	}
}

func (w *Writer) awaitIdentities() error {
	client.AwaitFirstSurveys(w.links[0].surveyed, w.links[len(w.links)-1].surveyed)
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, l := range w.links {
		if errors.Is(l.err, cluster.ErrSame) {
			return l.err
		}
	}
	return nil
}

// unlock releases w.mu, and wakes whoever the outbox now has work for.
func (w *Writer) unlock() {
	todo := w.outbox.Wakeups()
	w.mu.Unlock()
	if todo == (outbox.Wakeups{}) {
		return
	}
	for c, l := range w.links {
		l.send.RingIf(todo.Send[c])
		l.resurvey.RingIf(todo.Topics)
		for kind, slot := range l.slots {
			slot.rebuild.RingIf(todo.Rebuild[c][kind])
		}
	}
	w.spiller.wake.RingIf(todo.Commit)
	w.receipts.wake.RingIf(todo.Outcomes)
	w.room.RingIf(todo.Room)
}

// step runs f on the outbox, unless Close has finished with it.
func (w *Writer) step(f func(o *outbox.Outbox, now outbox.Time)) {
	w.mu.Lock()
	defer w.unlock()
	if !w.abandoned {
		f(w.outbox, w.clock.Now())
	}
}

func (w *Writer) tick(ctx context.Context) {
	ticker := time.NewTicker(min(max(w.opts.SpillAfter/20, time.Millisecond), 50*time.Millisecond))
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			w.step((*outbox.Outbox).Tick)
		case <-ctx.Done():
			return
		}
	}
}
