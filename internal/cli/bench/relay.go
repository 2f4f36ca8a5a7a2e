package bench

import (
	"context"
	"encoding/binary"
	"errors"
	"sync/atomic"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/merge"
)

func (t Trial) relay(ctx context.Context, m *meter, clusters [2]cluster.Config) error {
	clusters, release, err := t.cut(clusters)
	defer release()
	if err != nil {
		return err
	}
	c, err := merge.Open(t.reading(clusters))
	if err != nil {
		return err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	l, ended := newLoad(t), make(chan error, 1)
	var delivered atomic.Int64
	go func() {
		defer fail(errDone)
		ended <- c.Run(ctx, func(_ context.Context, batch *merge.Batch) error {
			for _, r := range batch.Records {
				if r.Key != nil { // else it is of the warm-up
					l.settle(int(binary.BigEndian.Uint64(r.Key)))
				}
			}
			delivered.Add(int64(len(batch.Records)))
			return nil
		})
	}()
	err = t.withWriter(ctx, clusters, func(w *dualwrite.Writer) error {
		send := func(m *kafka.Message) error {
			return w.Produce(ctx, m, func(_ dualwrite.Receipt, err error) { failIf(fail, err) })
		}
		awaitAll := func(records int) error { return await(ctx, func() bool { return delivered.Load() >= int64(records) }) }
		if err := errors.Join(l.warmUp(send), awaitAll(t.Partitions)); err != nil {
			return err
		}
		m.start()
		l.began = time.Now()
		if err := l.offer(ctx, 0, 1, func(_ int, m *kafka.Message) error { return send(m) }); err != nil {
			return err
		}
		if err := awaitAll(t.Partitions + t.Records); err != nil {
			return err
		}
		m.stop(t.Records, l.latencies)
		return nil
	})
	fail(errDone)
	return errors.Join(err, <-ended)
}
