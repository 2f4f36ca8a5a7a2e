package harness

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/testkit/judge"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/merge"
)

var discard = slog.New(slog.DiscardHandler)

// Traffic is the records of some partitions, each with a [judge.ID] as its value.
type Traffic struct {
	judge.Ledger
	Topics []string
	// Partitions are indexed by an ID's Partition.
	Partitions []client.Partition

	t       testing.TB
	writers int
}

// NewTraffic is for topics that have so many partitions each. It does not create them.
func NewTraffic(t testing.TB, partitions int32, topics ...string) *Traffic {
	tr := &Traffic{t: t, Topics: topics}
	for _, topic := range topics {
		for number := range partitions {
			tr.Partitions = append(tr.Partitions, client.Partition{Topic: topic, Number: number})
		}
	}
	return tr
}

// Message returns a record for the caller to send, and notes it as sent.
func (tr *Traffic) Message(id judge.ID) *kafka.Message {
	tr.Sent(id)
	p := tr.Partitions[id.Partition]
	return &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: &p.Topic, Partition: p.Number}, Value: []byte(id.String())}
}

// A Producer sends a message, and calls settled once it is safe or has failed.
type Producer func(m *kafka.Message, settled func(error)) error

// Write sends a record to each partition at every beat, until stop is called, which then calls finish. Each call is a
// new writer. Writers and ordinals count from 1, as the stamps' seqs do.
func (tr *Traffic) Write(beat time.Duration, produce Producer, finish func()) (stop func()) {
	tr.writers++
	writer, done := tr.writers, make(chan struct{})
	var writing sync.WaitGroup
	writing.Go(func() {
		for ordinal, beats := uint64(1), time.Tick(beat); ; ordinal++ {
			for i := range tr.Partitions {
				tr.send(produce, judge.ID{Writer: writer, Partition: int32(i), Ordinal: ordinal})
			}
			select {
			case <-beats:
			case <-done:
				return
			}
		}
	})
	stop = sync.OnceFunc(func() {
		close(done)
		writing.Wait()
		finish()
	})
	tr.t.Cleanup(stop)
	return stop
}

func (tr *Traffic) send(produce Producer, id judge.ID) {
	settled := func(err error) {
		if err != nil {
			tr.t.Errorf("%s: %v", id, err)
		} else {
			tr.Acknowledged(id, time.Now())
		}
	}
	if err := produce(tr.Message(id), settled); err != nil {
		settled(err)
	}
}

// WriteBoth is Write with a dual writer of its own directory. Once it has stopped, both clusters have all its records.
func (tr *Traffic) WriteBoth(beat time.Duration, addrs [2]string) (stop func()) {
	tr.t.Helper()
	w, err := dualwrite.Open(dualwrite.Options{Dir: tr.t.TempDir(), A: cluster.At(addrs[cluster.A]), B: cluster.At(addrs[cluster.B]), Logger: discard})
	rig.Must(tr.t, err)
	return tr.Write(beat, func(m *kafka.Message, settled func(error)) error {
		return w.Produce(context.Background(), m, func(_ dualwrite.Receipt, err error) { settled(err) })
	}, func() {
		ctx := rig.Context(tr.t)
		if err := errors.Join(w.DrainAll(ctx), w.Close(ctx)); err != nil && !tr.t.Failed() {
			tr.t.Errorf("the writer has not filled both clusters: %v: %+v", err, w.Status())
		}
	})
}

// Handle is the handler of a [Consumer].
func (tr *Traffic) Handle(_ context.Context, batch *merge.Batch) error {
	for _, r := range batch.Records {
		if _, err := tr.receive(client.Partition{Topic: batch.Topic, Number: batch.Partition}, r.Value, r.Late); err != nil {
			return err
		}
	}
	return nil
}

func (tr *Traffic) receive(from client.Partition, value []byte, late bool) (judge.ID, error) {
	id, err := judge.ParseID(value)
	if err != nil {
		return id, err
	}
	if slices.Index(tr.Partitions, from) != int(id.Partition) {
		return id, fmt.Errorf("%s came from %v, and was sent to another partition", id, from)
	}
	tr.Delivered(id, time.Now(), late)
	return id, nil
}

// AwaitFlowing waits until each partition has delivered a record that is yet to be sent.
func (tr *Traffic) AwaitFlowing() {
	tr.t.Helper()
	sent := make([]int, len(tr.Partitions))
	for i := range sent {
		sent[i] = tr.Counts(int32(i)).Sent
	}
	rig.Await(tr.t, func() error {
		for i, p := range tr.Partitions {
			if counts := tr.Counts(int32(i)); counts.Delivered <= sent[i] {
				return fmt.Errorf("%v stands at %+v", p, counts)
			}
		}
		return nil
	})
}

// AwaitDrained waits until all that was sent has been acknowledged and delivered.
func (tr *Traffic) AwaitDrained() {
	tr.t.Helper()
	rig.Await(tr.t, func() error {
		if counts := tr.Counts(); counts.Lost > 0 || counts.Acknowledged < counts.Sent {
			return fmt.Errorf("records are lost: %+v; the first are %v", counts, tr.Lost(10))
		}
		return nil
	})
}
