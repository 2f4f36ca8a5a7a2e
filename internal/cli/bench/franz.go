package bench

import (
	"context"
	"errors"
	"hash/crc32"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/broker/dialect"
)

// secured reports whether it takes more than an address to reach a cluster.
func secured(cfg cluster.Config) bool {
	protocol := dialect.Translate(cfg.Properties).Properties["security.protocol"]
	return protocol != "" && !strings.EqualFold(protocol, "plaintext")
}

func withFranz(clusters [2]cluster.Config, opts []kgo.Opt, use func([2]*kgo.Client) error) error {
	var clients [2]*kgo.Client
	for c, cfg := range clusters {
		servers := dialect.Translate(cfg.Properties).Properties["bootstrap.servers"]
		seeds := strings.FieldsFunc(servers, func(r rune) bool { return r == ',' || r == ' ' })
		client, err := kgo.NewClient(append(opts, kgo.SeedBrokers(seeds...))...)
		if err != nil {
			return err
		}
		defer client.Close()
		clients[c] = client
	}
	return use(clients)
}

// A franzPair is both copies of a record, in one allocation. franz-go keeps what it is given until it is sent.
type franzPair struct {
	records [2]kgo.Record
	headers [1]kgo.RecordHeader
	key     [8]byte
	counter [12]byte
}

// partitionOf routes a message as librdkafka does.
func (t Trial) partitionOf(m *kafka.Message) int32 {
	if m.TopicPartition.Partition != kafka.PartitionAny {
		return m.TopicPartition.Partition
	}
	return int32(crc32.ChecksumIEEE(m.Key) % uint32(t.Partitions))
}

// writeWithFranz is writePlainly for two clusters, with franz-go. That is idempotent unless told otherwise.
func (t Trial) writeWithFranz(ctx context.Context, m *meter, clusters [2]cluster.Config) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	opts := []kgo.Opt{
		kgo.RequiredAcks(kgo.AllISRAcks()), kgo.ProducerLinger(5 * time.Millisecond), kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.MaxBufferedRecords(100_000), kgo.MaxBufferedBytes(64 << 20), kgo.RecordPartitioner(kgo.ManualPartitioner()),
	}
	return withFranz(clusters, opts, func(clients [2]*kgo.Client) error {
		l, counter, check := newLoad(t), int64(0), func(_ *kgo.Record, err error) { failIf(fail, err) }
		send := func(m *kafka.Message) error {
			pair, partition := new(franzPair), t.partitionOf(m)
			counter++
			pair.headers[0] = kgo.RecordHeader{Key: counterHeader, Value: strconv.AppendInt(pair.counter[:0], counter, 10)}
			key := append(pair.key[:0], m.Key...)
			for c, client := range clients {
				pair.records[c] = kgo.Record{Topic: t.Topic, Partition: partition, Key: key, Value: m.Value, Headers: pair.headers[:]}
				client.Produce(ctx, &pair.records[c], check)
			}
			return nil
		}
		flush := func() error { return errors.Join(clients[0].Flush(ctx), clients[1].Flush(ctx), context.Cause(ctx)) }
		if err := errors.Join(l.warmUp(send), flush()); err != nil {
			return err
		}
		m.start()
		if err := errors.Join(l.offer(ctx, 0, 1, func(_ int, m *kafka.Message) error { return send(m) }), flush()); err != nil {
			return err
		}
		m.stop(t.Records, nil)
		return nil
	})
}

// readWithFranz is readPlainly with franz-go, which verifies checksums unless told otherwise.
func (t Trial) readWithFranz(ctx context.Context, m *meter, clusters [2]cluster.Config) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	var mu sync.Mutex
	highest, kept := make([]int, t.Partitions), 0
	keep := func(r *kgo.Record) {
		counter, _ := strconv.Atoi(string(r.Headers[0].Value))
		if counter <= highest[r.Partition] {
			return
		}
		highest[r.Partition] = counter
		kept++
		if kept == t.Records {
			m.stop(kept, nil)
			end(errDone)
		}
	}
	m.start()
	opts := []kgo.Opt{kgo.ConsumeTopics(t.Topic), kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()), kgo.FetchMaxWait(100 * time.Millisecond)}
	return withFranz(clusters, opts, func(clients [2]*kgo.Client) error {
		var readers sync.WaitGroup
		for _, client := range clients {
			readers.Go(func() {
				for ctx.Err() == nil {
					fetches := client.PollFetches(ctx)
					failIf(end, fetches.Err())
					mu.Lock()
					fetches.EachRecord(keep)
					mu.Unlock()
				}
			})
		}
		readers.Wait()
		if err := context.Cause(ctx); !errors.Is(err, errDone) {
			return err
		}
		return nil
	})
}
