package bench

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/cli/gateway"
)

// A passage is a gateway in the trial's process. Its clients end with that, so none waits for a group to be left.
type passage struct {
	Trial
	writer  *dualwrite.Writer
	address string
	fail    context.CancelCauseFunc
}

func (t Trial) throughGateway(ctx context.Context, m *meter, clusters [2]cluster.Config, use func(passage, context.Context, *meter) error) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	tuned := gateway.Tune(dualwrite.Options{A: clusters[0], B: clusters[1]})
	return t.withWriter(ctx, [2]cluster.Config{tuned.A, tuned.B}, func(w *dualwrite.Writer) error {
		_, address, stop, err := gateway.Start(w, gateway.Options{Dir: t.Dir, Merge: t.reading(clusters), HandoverTimeout: time.Millisecond})
		if err != nil {
			return err
		}
		defer stop()
		return use(passage{t, w, address, fail}, ctx, m)
	})
}

// producer returns a way to send, which calls settled for each record that is not of the warm-up. A paced one has no linger.
func (p passage) producer(ctx context.Context, settled func(i int)) (send func(*kafka.Message) error, _ *kgo.Client, _ error) {
	linger := 5 * time.Millisecond
	if p.Rate > 0 {
		linger = 0
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(p.address), kgo.ProducerLinger(linger), kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.MaxBufferedRecords(100_000), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	done := func(r *kgo.Record, err error) {
		failIf(p.fail, err)
		if r.Key != nil {
			settled(int(binary.BigEndian.Uint64(r.Key)))
		}
	}
	return func(m *kafka.Message) error {
		client.Produce(ctx, &kgo.Record{Topic: p.Topic, Partition: p.partitionOf(m), Key: slices.Clone(m.Key), Value: m.Value}, done)
		return nil
	}, client, err
}

// join starts a member with the client's defaults, among them an auto-commit every five seconds.
func (p passage) join(ctx context.Context, group string, each func(*kgo.Record)) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(p.address), kgo.ConsumeTopics(p.Topic), kgo.ConsumerGroup(group))
	go func() {
		for err == nil && ctx.Err() == nil {
			client.PollFetches(ctx).EachRecord(each) // an error shows as records that do not come
		}
	}()
	return err
}

func (p passage) write(ctx context.Context, m *meter) error {
	l := newLoad(p.Trial)
	settled := func(int) {}
	if p.Rate > 0 {
		settled = l.settle
	}
	send, client, err := p.producer(ctx, settled)
	if err != nil {
		return err
	}
	flush := func() error {
		return errors.Join(client.Flush(ctx), await(ctx, func() bool { return owed(p.writer.Status()) == 0 }))
	}
	if err := errors.Join(l.warmUp(send), flush()); err != nil {
		return err
	}
	m.start()
	l.began = time.Now()
	if err := errors.Join(l.offer(ctx, 0, 1, func(_ int, m *kafka.Message) error { return send(m) }), flush()); err != nil {
		return err
	}
	m.stop(p.Records, l.latencies)
	return nil
}

// read starts its clock when the member has joined, as a Merger in a group does.
func (p passage) read(ctx context.Context, m *meter) error {
	done := make(chan struct{})
	err := p.join(ctx, p.Topic, func(*kgo.Record) {
		switch n := m.progress.Add(1); n {
		case 1:
			m.start()
		case int64(p.Records):
			m.stop(p.Records, nil)
			close(done)
		}
	})
	if err != nil {
		return err
	}
	select {
	case <-done:
		return p.wantOnce(ctx, m.progress.Load(), p.Records)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (passage) wantOnce(ctx context.Context, delivered int64, records int) error {
	if delivered > int64(records) {
		return fmt.Errorf("%d records were delivered, of %d", delivered, records)
	}
	return context.Cause(ctx)
}

func (p passage) relay(ctx context.Context, m *meter) error {
	l := newLoad(p.Trial)
	var delivered atomic.Int64
	send, _, err := p.producer(ctx, func(int) {})
	if err != nil {
		return err
	}
	joining := p.join(ctx, p.Topic, func(r *kgo.Record) {
		if r.Key != nil {
			l.settle(int(binary.BigEndian.Uint64(r.Key)))
		}
		delivered.Add(1)
	})
	awaitAll := func(records int) error { return await(ctx, func() bool { return delivered.Load() >= int64(records) }) }
	if err := errors.Join(joining, l.warmUp(send), awaitAll(p.Partitions)); err != nil {
		return err
	}
	m.start()
	l.began = time.Now()
	if err := errors.Join(l.offer(ctx, 0, 1, func(_ int, m *kafka.Message) error { return send(m) }), awaitAll(p.Partitions+p.Records)); err != nil {
		return err
	}
	m.stop(p.Records, l.latencies)
	return p.wantOnce(ctx, delivered.Load(), p.Partitions+p.Records)
}

// crowd has as many members as the trial has Records, each in a group of its own, and so with every partition.
func (p passage) crowd(ctx context.Context, m *meter) error {
	send, _, err := p.producer(ctx, func(int) {})
	if err != nil {
		return err
	}
	m.start()
	err = newLoad(p.Trial).warmUp(send)
	for i := range p.Records {
		err = errors.Join(err, p.join(ctx, fmt.Sprint(p.Topic, "-", i), func(*kgo.Record) { m.progress.Add(1) }))
	}
	all := p.Records * p.Partitions
	if err := errors.Join(err, await(ctx, func() bool { return m.progress.Load() >= int64(all) })); err != nil {
		return err
	}
	m.idle(p.Watch)
	m.stop(all, nil)
	return p.wantOnce(ctx, m.progress.Load(), all)
}
