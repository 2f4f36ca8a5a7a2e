package client

import (
	"log/slog"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

// readBounded writes records of zeros and reads them back. It returns the most that waited in librdkafka.
func readBounded(t *testing.T, memory, count, size int, props kafka.ConfigMap) (_ *Reader, peak int) {
	p := Partition{Topic: "orders"}
	addr := rig.Cluster(t, map[string]int32{p.Topic: 1}).Addr()
	messages, value := make([]*kafka.Message, count), make([]byte, size)
	for i := range messages {
		messages[i] = &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: &p.Topic}, Value: value}
	}
	rig.Write(t, addr, props, messages...)
	r, err := NewBoundedReader(Target{Config: cluster.At(addr), Log: slog.New(slog.DiscardHandler)}, memory, 1<<20)
	rig.Must(t, err)
	t.Cleanup(r.Close)
	rig.Must(t, r.Start(p, 0))
	for ctx := rig.Context(t); count > 0; {
		rig.Must(t, ctx.Err())
		fetches, err := r.Poll(10 * time.Millisecond)
		rig.Must(t, err)
		for _, f := range fetches {
			count -= len(f.Records)
		}
		peak = max(peak, r.consumer.Waiting())
	}
	return r, peak
}

// This also shows that librdkafka heeds a fetch size that is set while it runs.
func TestAFetchOfRecordsThatCompressWellIsKeptSmall(t *testing.T) {
	const memory, size = 32 << 20, 500_000
	_, peak := readBounded(t, memory, 400, size, kafka.ConfigMap{"compression.type": "zstd", "batch.num.messages": 1})
	if peak*size > 3*memory {
		t.Errorf("%d MiB were unpacked at once", peak*size>>20)
	}
}

func TestAFetchOfPlainRecordsGrows(t *testing.T) {
	r, _ := readBounded(t, 32<<20, 20_000, 200, kafka.ConfigMap{"batch.num.messages": 100})
	if r.size.bytes < 512<<10 {
		t.Errorf("it asks for %d bytes", r.size.bytes)
	}
}
