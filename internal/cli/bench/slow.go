package bench

import (
	"context"
	"errors"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/merge"

	"github.com/dualkafka/dualkafka/internal/base/wake"
)

// readSlowly handles Rate records a second, or none, for the time of Watch from the first batch.
func (t Trial) readSlowly(ctx context.Context, m *meter, clusters [2]cluster.Config) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	m.start()
	runInBackground(ctx, fail, t.reading(clusters), func(ctx context.Context, batch *merge.Batch) error {
		m.progress.Add(int64(len(batch.Records)))
		if t.Rate == 0 {
			<-ctx.Done()
			return nil
		}
		return wake.Sleep(ctx, time.Duration(len(batch.Records))*time.Second/time.Duration(t.Rate))
	})
	if err := await(ctx, func() bool { return m.progress.Load() > 0 }); err != nil {
		return err
	}
	_ = wake.Sleep(ctx, t.Watch)
	m.stop(int(m.progress.Load()), nil)
	return context.Cause(ctx)
}

// writeFar waits for both clusters to confirm each record. Only one partition is warmed up, since the cost of a
// partition's first record is the point.
func (t Trial) writeFar(ctx context.Context, m *meter, clusters [2]cluster.Config) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	m.started()
	// The process ends with the trial, so the writer is never closed.
	w, err := dualwrite.Open(dualwrite.Options{Dir: t.Dir, A: clusters[0], B: clusters[1], Ack: dualwrite.AckAll, Logger: quiet})
	if err != nil {
		return err
	}
	l, first := newLoad(t), &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: &t.Topic}}
	if _, err := w.ProduceSync(ctx, first); err != nil {
		return err
	}
	if err := await(ctx, func() bool { return owed(w.Status()) == 0 }); err != nil {
		return err
	}
	before := w.Status().Spilled
	m.start()
	l.began = time.Now()
	err = l.offer(ctx, 0, 1, func(i int, record *kafka.Message) error {
		return w.Produce(ctx, record, func(_ dualwrite.Receipt, err error) {
			l.settle(i)
			failIf(fail, err)
			m.progress.Add(1)
		})
	})
	if err := errors.Join(err, await(ctx, func() bool { return err != nil || m.progress.Load() == int64(t.Records) })); err != nil {
		return err
	}
	m.stop(t.Records, l.latencies)
	m.Spilled = int(w.Status().Spilled - before)
	return nil
}
