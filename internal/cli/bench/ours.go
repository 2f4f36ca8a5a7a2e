package bench

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/merge"
)

// journalWriters is how many goroutines share a journal.
const journalWriters = 64

var quiet = slog.New(slog.DiscardHandler)

// withWriter closes without waiting for a cluster that is down.
func (t Trial) withWriter(ctx context.Context, clusters [2]cluster.Config, use func(*dualwrite.Writer) error) error {
	opts := dualwrite.Options{Dir: t.Dir, A: clusters[0], B: clusters[1], Logger: quiet}
	if t.Journal {
		opts.Strategy = dualwrite.Journal
	}
	w, err := dualwrite.Open(opts)
	if err != nil {
		return err
	}
	return errors.Join(use(w), w.Close(ctx))
}

func (t Trial) write(ctx context.Context, m *meter, clusters [2]cluster.Config) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	l, check := newLoad(t), func(_ dualwrite.Receipt, err error) { failIf(fail, err) }
	warmUp := func(w *dualwrite.Writer) error {
		if err := l.warmUp(func(m *kafka.Message) error { return w.Produce(ctx, m, check) }); err != nil {
			return err
		}
		return await(ctx, func() bool { return owed(w.Status()) == 0 })
	}
	if t.Down != [2]bool{} {
		// The writer has known the topic from before the outage.
		if err := t.withWriter(ctx, clusters, warmUp); err != nil {
			return err
		}
		warmUp = func(*dualwrite.Writer) error { return nil }
	}
	clusters, release, err := t.cut(clusters)
	defer release()
	if err != nil {
		return err
	}
	return t.withWriter(ctx, clusters, func(w *dualwrite.Writer) error {
		if err := warmUp(w); err != nil {
			return err
		}
		goroutines := 1
		if t.Journal {
			goroutines = journalWriters
		}
		m.start()
		l.began = time.Now()
		var writers sync.WaitGroup
		for first := range goroutines {
			writers.Go(func() {
				failIf(fail, l.offer(ctx, first, goroutines, func(i int, m *kafka.Message) error {
					if t.oversize(i) {
						return ignoreRefusal(w.Produce(ctx, m, func(_ dualwrite.Receipt, err error) { failIf(fail, ignoreRefusal(err)) }))
					}
					if t.Rate == 0 {
						return w.Produce(ctx, m, check)
					}
					return w.Produce(ctx, m, func(r dualwrite.Receipt, err error) { l.settle(i); check(r, err) })
				}))
			})
		}
		writers.Wait()
		if err := errors.Join(w.Flush(ctx), await(ctx, func() bool { return t.allCopied(w.Status()) })); err != nil {
			return err
		}
		good := t.Records
		if t.Limited != [2]bool{} {
			good -= t.Records / oversizeEvery
		}
		m.stop(good, l.latencies)
		return nil
	})
}

func ignoreRefusal(err error) error {
	if errors.Is(err, dualwrite.ErrRefused) {
		return nil
	}
	return err
}

// allCopied reports whether each record is in each cluster that is up, and on disk for each that is down.
func (t Trial) allCopied(s dualwrite.Status) bool {
	for c, status := range s.Clusters {
		if t.Down[c] && s.Spilled < uint64(t.Records) || !t.Down[c] && status.Backlog > 0 {
			return false
		}
	}
	return true
}

func owed(s dualwrite.Status) uint64 {
	return s.Pending + s.Clusters[0].Backlog + s.Clusters[1].Backlog
}

// refill times the opening too, since the writer starts to send before Open returns.
func (t Trial) refill(ctx context.Context, m *meter, clusters [2]cluster.Config) error {
	m.start()
	return t.withWriter(ctx, clusters, func(w *dualwrite.Writer) error {
		if err := await(ctx, func() bool { return owed(w.Status()) == 0 }); err != nil {
			return err
		}
		m.stop(t.Records, nil)
		if w.Status().Clusters[cluster.B].Confirmed != uint64(t.Records) {
			return fmt.Errorf("cluster b was refilled with %d records of %d", w.Status().Clusters[cluster.B].Confirmed, t.Records)
		}
		return nil
	})
}

func (t Trial) reading(clusters [2]cluster.Config) merge.Options {
	opts := merge.Options{A: clusters[0], B: clusters[1], Topics: []string{t.Topic}, Logger: quiet}
	if t.Unordered {
		opts.OrderWait = merge.NoOrderWait
	}
	return opts
}

func (t Trial) merge(ctx context.Context, m *meter, clusters [2]cluster.Config) error {
	opts := t.reading(clusters)
	start := sync.OnceFunc(m.start)
	if t.Group {
		opts.Group = t.Topic
	} else {
		start()
	}
	c, err := merge.Open(opts)
	if err != nil {
		return err
	}
	delivered := 0
	err = c.Run(ctx, func(_ context.Context, batch *merge.Batch) error {
		start()
		delivered += len(batch.Records)
		m.progress.Store(int64(delivered))
		if delivered < t.Records {
			return nil
		}
		m.stop(delivered, nil)
		batch.Done(len(batch.Records))
		return errDone
	})
	switch {
	case !errors.Is(err, errDone):
		return errors.Join(err, ctx.Err())
	case delivered > t.Records:
		return fmt.Errorf("%d records were delivered, of %d", delivered, t.Records)
	}
	return nil
}
