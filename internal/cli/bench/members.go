package bench

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/base/wake"
	"github.com/dualkafka/dualkafka/merge"
)

// settleTime is for what a member still does just after it has started: its first commit, and joining on b.
const settleTime = 2 * time.Second

// runInBackground runs a consumer until the context ends. The process ends with the trial, so none waits for it to stop.
func runInBackground(ctx context.Context, fail context.CancelCauseFunc, opts merge.Options, handler func(context.Context, *merge.Batch) error) {
	go func() {
		c, err := merge.Open(opts)
		if err == nil {
			err = c.Run(ctx, handler)
		}
		failIf(fail, err)
	}()
}

func (t Trial) join(ctx context.Context, m *meter, clusters [2]cluster.Config) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	opts := t.reading(clusters)
	opts.Group = t.Topic
	m.start()
	runInBackground(ctx, fail, opts, func(_ context.Context, batch *merge.Batch) error {
		m.progress.Add(int64(len(batch.Records)))
		return nil
	})
	return t.watchMember(ctx, m)
}

func (t Trial) joinPlainly(ctx context.Context, m *meter, cfg cluster.Config) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	m.start()
	c, err := kafka.NewConsumer(tuned(cfg, kafka.ConfigMap{"group.id": t.Topic, "auto.offset.reset": "earliest", "check.crcs": true}))
	if err != nil {
		return err
	}
	if err := c.Subscribe(t.Topic, nil); err != nil {
		return err
	}
	go func() {
		for ctx.Err() == nil {
			event := c.Poll(100)
			if r, ok := event.(*kafka.Message); ok && r.TopicPartition.Error == nil {
				m.progress.Add(1)
			}
			failIf(fail, serve(ctx, cfg, c, event))
		}
	}()
	return t.watchMember(ctx, m)
}

// watchMember stops the clock when the one new record of each partition is delivered, and then watches the member idle.
func (t Trial) watchMember(ctx context.Context, m *meter) error {
	if err := await(ctx, func() bool { return m.progress.Load() >= int64(t.Partitions) }); err != nil {
		return err
	}
	m.stop(t.Partitions, nil)
	if t.Watch > 0 {
		_ = wake.Sleep(ctx, settleTime)
		m.idle(t.Watch)
	}
	if delivered := m.progress.Load(); delivered > int64(t.Partitions) {
		return fmt.Errorf("%d records were delivered, of %d", delivered, t.Partitions)
	}
	return context.Cause(ctx)
}

// handOver has two members share a topic, and stops one after b has been slow for the time of Watch. It times from when
// that one lets a partition go until the other has them all.
func (t Trial) handOver(ctx context.Context, m *meter, clusters [2]cluster.Config) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	member := func(ctx context.Context) *atomic.Int64 {
		served, opts := new(atomic.Int64), t.reading(clusters)
		count := func(n int64) func(context.Context, string, int32) error {
			return func(context.Context, string, int32) error { served.Add(n); return nil }
		}
		opts.Group, opts.Events = t.Topic, merge.Events{Assigned: count(1), Revoked: count(-1), Lost: count(-1)}
		runInBackground(ctx, fail, opts, func(context.Context, *merge.Batch) error { return nil })
		return served
	}
	staying, leave := context.WithCancel(ctx)
	defer leave()
	old, next, all := member(staying), member(ctx), int64(t.Partitions)
	shared := func() bool { return old.Load() == all/2 && next.Load() == all/2 }
	if err := errors.Join(await(ctx, shared), wake.Sleep(ctx, settleTime)); err != nil {
		return err
	}
	m.started()
	if err := errors.Join(wake.Sleep(ctx, t.Watch), await(ctx, shared)); err != nil {
		return err
	}
	leave()
	if err := await(ctx, func() bool { return !shared() }); err != nil {
		return err
	}
	m.start()
	if err := await(ctx, func() bool { return next.Load() == all }); err != nil {
		return err
	}
	m.stop(0, nil)
	return nil
}
