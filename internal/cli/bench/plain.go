package bench

import (
	"bufio"
	"context"
	"errors"
	"maps"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/broker/dialect"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

const counterHeader = "counter"

// tuned returns what a careful user would set, with the cluster's own properties over it.
func tuned(cfg cluster.Config, settings kafka.ConfigMap) *kafka.ConfigMap {
	maps.Copy(settings, dialect.As[kafka.ConfigMap](dialect.Translate(cfg.Properties).Properties))
	settings["log_level"] = 0
	return &settings
}

// serve answers a plain client's request for a token.
func serve(ctx context.Context, cfg cluster.Config, handle kafka.Handle, event kafka.Event) error {
	if _, asked := event.(kafka.OAuthBearerTokenRefresh); !asked || cfg.Token == nil {
		return nil
	}
	token, err := cfg.Token(ctx)
	if err != nil {
		return err
	}
	return handle.SetOAuthBearerToken(token)
}

// plainWriter is the hand-written alternative: it sends each record to every producer, and counts the reports.
type plainWriter struct {
	ctx       context.Context
	producers []*kafka.Producer
	sent      int64
	reported  atomic.Int64
}

func (t Trial) writePlainly(ctx context.Context, m *meter, clusters []cluster.Config) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	l, w := newLoad(t), &plainWriter{ctx: ctx}
	for _, cfg := range clusters {
		settings := kafka.ConfigMap{
			"acks": "all", "enable.idempotence": true, "queue.buffering.max.kbytes": 64 << 10,
			"go.delivery.report.fields": "none", "go.events.channel.size": 10_000, "go.produce.channel.size": 0,
		}
		if t.Zstd {
			settings["compression.type"] = "zstd"
		}
		p, err := kafka.NewProducer(tuned(cfg, settings))
		if err != nil {
			return err
		}
		defer p.Close()
		w.producers = append(w.producers, p)
		go func() {
			for event := range p.Events() {
				report, ok := event.(*kafka.Message)
				if !ok {
					failIf(fail, serve(ctx, cfg, p, event))
					continue
				}
				failIf(fail, report.TopicPartition.Error)
				if report.Opaque != nil {
					l.settle(report.Opaque.(int))
				}
				w.reported.Add(1)
			}
		}()
	}
	mark := t.marker(len(clusters))
	if t.Lines != "" {
		return errors.Join(w.sendLines(t, mark), w.flush())
	}
	if err := errors.Join(l.warmUp(func(m *kafka.Message) error { return w.send(mark(m)) }), w.flush()); err != nil {
		return err
	}
	m.start()
	l.began = time.Now()
	err := l.offer(ctx, 0, 1, func(i int, m *kafka.Message) error {
		if t.Rate > 0 {
			m.Opaque = i
		}
		return w.send(mark(m))
	})
	if err = errors.Join(err, w.flush()); err == nil {
		m.stop(t.Records, l.latencies)
	}
	return err
}

func failIf(fail context.CancelCauseFunc, err error) {
	if err != nil {
		fail(err)
	}
}

// marker returns what puts the header on each record in turn.
func (t Trial) marker(clusters int) func(*kafka.Message) *kafka.Message {
	headers, n := []kafka.Header{{Key: counterHeader}}, 0
	return func(m *kafka.Message) *kafka.Message {
		switch h := &headers[0]; {
		case t.Streams > 0 || t.Run > 0:
			m.TopicPartition.Partition = int32(n % max(t.Streams, t.Partitions) % t.Partitions)
			h.Key, h.Value = stamp.Header, t.stamp(n).Append(h.Value[:0])
		case clusters == 1:
			return m
		default:
			h.Value = strconv.AppendInt(h.Value[:0], int64(n+1), 10)
		}
		n++
		m.Headers = headers
		return m
	}
}

// stamp returns that of the nth record.
func (t Trial) stamp(n int) stamp.Stamp {
	if t.Run > 0 {
		const replicas = 5 // which restart in turn
		run := t.Run - 1 + n/t.Partitions
		return stamp.Stamp{Producer: stamp.ID(1 + run%replicas), Epoch: uint64(1 + run/replicas), Run: stamp.ID(1 + run), Seq: 1}
	}
	streams := max(t.Streams, t.Partitions) // They take turns, which is the hardest order for a merge.
	s := stamp.Stamp{Producer: stamp.ID(1 + n%streams), Epoch: 1, Run: 1, Seq: uint64(1 + n/streams)}
	if t.Headless {
		s.Seq++
	}
	return s
}

func (w *plainWriter) send(m *kafka.Message) error {
	for _, p := range w.producers {
		err := p.Produce(m, nil)
		for ; err != nil && client.Code(err) == kafka.ErrQueueFull && w.ctx.Err() == nil; err = p.Produce(m, nil) {
			time.Sleep(time.Millisecond)
		}
		if err != nil {
			return err
		}
		w.sent++
	}
	return nil
}

// sendLines picks the partitions itself: left to the producers, a record without a key would get two.
func (w *plainWriter) sendLines(t Trial, mark func(*kafka.Message) *kafka.Message) error {
	const run = 1000
	file, err := os.Open(t.Lines)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	lines, m := bufio.NewScanner(file), &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: &t.Topic}}
	lines.Buffer(make([]byte, 64<<10), 2*t.Size+2)
	for n := 0; lines.Scan(); n++ {
		m.Value, m.TopicPartition.Partition = lines.Bytes(), int32(n/run%t.Partitions)
		if err := w.send(mark(m)); err != nil {
			return err
		}
	}
	return lines.Err()
}

func (w *plainWriter) flush() error {
	return await(w.ctx, func() bool { return w.reported.Load() == w.sent })
}

func await(ctx context.Context, done func() bool) error {
	for !done() && ctx.Err() == nil {
		time.Sleep(time.Millisecond)
	}
	return context.Cause(ctx)
}

// readPlainly keeps a record if its counter is the highest yet in its partition.
func (t Trial) readPlainly(ctx context.Context, m *meter, clusters [2]cluster.Config) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	var mu sync.Mutex
	highest, kept, out := make([]int, t.Partitions), 0, bufio.NewWriterSize(os.Stdout, 64<<10)
	keep := func(r *kafka.Message) {
		counter, _ := strconv.Atoi(string(r.Headers[0].Value))
		mu.Lock()
		defer mu.Unlock()
		if counter <= highest[r.TopicPartition.Partition] {
			return
		}
		highest[r.TopicPartition.Partition] = counter
		if t.Lines != "" {
			_, _ = out.Write(r.Value)
			_ = out.WriteByte('\n')
		}
		kept++
		if kept == t.Records {
			m.stop(kept, nil)
			end(errDone)
		}
	}
	var partitions []kafka.TopicPartition
	for p := range int32(t.Partitions) {
		partitions = append(partitions, kafka.TopicPartition{Topic: &t.Topic, Partition: p})
	}
	m.start()
	var readers sync.WaitGroup
	for _, cfg := range clusters {
		c, err := kafka.NewConsumer(tuned(cfg, kafka.ConfigMap{
			"group.id": t.Topic, "enable.auto.commit": false, "enable.auto.offset.store": false,
			"fetch.queue.backoff.ms": 10, "fetch.wait.max.ms": 100, "check.crcs": true,
		}))
		if err == nil {
			err = c.Assign(partitions)
		}
		failIf(end, err)
		if err != nil {
			break
		}
		// Without this, librdkafka may wait a second before it looks for the leaders. The process ends with the
		// trial, so the client is never closed.
		go func() { _, _ = c.GetMetadata(&t.Topic, false, 1000) }()
		readers.Go(func() {
			for ctx.Err() == nil {
				event := c.Poll(20)
				if r, ok := event.(*kafka.Message); ok && r.TopicPartition.Error == nil {
					keep(r)
				} else {
					failIf(end, serve(ctx, cfg, c, event))
				}
			}
		})
	}
	readers.Wait()
	if err := context.Cause(ctx); !errors.Is(err, errDone) {
		return err
	}
	return out.Flush()
}

var errDone = errors.New("all records were read")
