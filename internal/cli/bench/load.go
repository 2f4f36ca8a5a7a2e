package bench

import (
	"context"
	"encoding/binary"
	"math/rand/v2"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// textPool is how much text the values are cut from. It is more than a compressor's window.
const textPool = 4 << 20

// A load makes the records that every contender writes: keyed, with values of random letters.
type load struct {
	Trial
	text, large []byte
	// latencies has one for each record, in a trial of latency.
	latencies []time.Duration
	began     time.Time
}

func newLoad(t Trial) *load {
	l := &load{Trial: t, text: make([]byte, textPool+t.Size)}
	_, _ = rand.NewChaCha8([32]byte{}).Read(l.text)
	for i, b := range l.text {
		l.text[i] = 'a' + b%26
	}
	if t.Zstd {
		clear(l.text)
	}
	if t.Limited != [2]bool{} {
		l.large = make([]byte, t.limit())
	}
	if t.Rate > 0 {
		l.latencies = make([]time.Duration, t.Records)
	}
	return l
}

func (l *load) value(i int) []byte { return l.text[i*l.Size%textPool:][:l.Size] }

// One record in oversizeEvery is too large for a Limited topic.
const oversizeEvery = 100

// limit is the max.message.bytes of a Limited topic.
func (t Trial) limit() int { return max(100_000, 10*t.Size) }

func (t Trial) oversize(i int) bool {
	return t.Limited != [2]bool{} && i%oversizeEvery == oversizeEvery-1
}

func (l *load) due(i int) time.Time {
	return l.began.Add(time.Duration(i) * time.Second / time.Duration(l.Rate))
}

// settle notes a receipt. Latency counts from when the record was due, so that a sender which is held up cannot
// hide it by sending less.
func (l *load) settle(i int) { l.latencies[i] = time.Since(l.due(i)) }

// offer passes send every step-th record from first, in one message that it reuses.
func (l *load) offer(ctx context.Context, first, step int, send func(i int, m *kafka.Message) error) error {
	m := &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: &l.Topic, Partition: kafka.PartitionAny}, Key: make([]byte, 8)}
	for i := first; i < l.Records; i += step {
		if l.Rate > 0 {
			time.Sleep(time.Until(l.due(i)))
		}
		binary.BigEndian.PutUint64(m.Key, uint64(i))
		m.Value = l.value(i)
		if l.oversize(i) {
			m.Value = l.large
		}
		if err := send(i, m); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// warmUp passes send a record for each partition, so that connecting is not timed.
func (l *load) warmUp(send func(m *kafka.Message) error) error {
	for p := range int32(l.Partitions) {
		if err := send(&kafka.Message{TopicPartition: kafka.TopicPartition{Topic: &l.Topic, Partition: p}, Value: l.value(0)}); err != nil {
			return err
		}
	}
	return nil
}
