package formats

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/store/backlog"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
)

// newYear is the timestamp of the records, in Unix milliseconds.
const newYear = 1767225600000

func message(topic string, partition int32, value string) *kafka.Message {
	return &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: &topic, Partition: partition}, Value: []byte(value), Timestamp: time.UnixMilli(newYear)}
}

func (s site) open(dir string, strategy dualwrite.Strategy) *dualwrite.Writer {
	w, err := dualwrite.Open(dualwrite.Options{Dir: dir, A: config(s.a), B: config(s.b), Strategy: strategy, Logger: s.logger()})
	rig.Must(s.t, err)
	s.t.Cleanup(func() { _ = leave(w) })
	return w
}

// leave closes a writer without waiting for the clusters.
func leave(w *dualwrite.Writer) error {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return w.Close(ctx)
}

// write returns when each message is safe, or is a dead letter.
func (s site) write(w *dualwrite.Writer, messages ...*kafka.Message) {
	for _, m := range messages {
		rig.Must(s.t, w.Produce(rig.Context(s.t), m, nil))
	}
	rig.Await(s.t, func() error {
		if n := w.Status().Pending; n > 0 {
			return fmt.Errorf("%d receipts are pending", n)
		}
		return nil
	})
}

// generateDirectory writes what format 2 added to format 1, whose files show the rest.
func generateDirectory(t *testing.T, out string) {
	s, dir := newSite(t), t.TempDir()
	s.create("given-up", 1, anySize, s.a)
	s.create("orders", 4, anySize, s.a, s.b)

	// Epoch 1: topic ids, and a record that is given up.
	w := s.open(dir, dualwrite.Block)
	s.write(w, message("orders", 0, "in both"))
	rig.Must(t, w.DrainAll(rig.Context(t)))
	s.write(w, message("given-up", 0, "only in a"))
	rig.Must(t, leave(w))

	// Epoch 2: a record for a partition that a lacks while b is silent, and then some that no cluster takes.
	s.b.Kill()
	w = s.open(dir, dualwrite.Breaker)
	s.write(w, message("orders", 9, "asked for 9"))
	s.a.Kill()
	keyed := message("orders", kafka.PartitionAny, "routed by its key")
	keyed.Key = []byte("k1")
	s.write(w, message("orders", 3, "asked for 3"), keyed, message("orders", 3, "asked for 3 again"))
	rig.Must(t, leave(w))
	w = s.open(dir, dualwrite.Breaker)
	for _, value := range []string{"passed over", "behind the hole"} { // a chunk each
		s.write(w, message("torn", 0, value))
	}
	rig.Must(t, leave(w))

	// A writer leaves these only if it is killed at the right moment, or meets damage.
	store, stored, err := backlog.Open(dir, 0)
	rig.Must(t, err)
	orders, torn := stored.Topics["orders"], stored.Queues[len(stored.Queues)-1]
	orders.Partitions, orders.GoneFrom = 2, 2
	passed := torn
	passed.Cursors = [2]uint64{1, 1}
	rig.Must(t, errors.Join(store.Apply(&outbox.Commit{
		Topics:  map[string]outbox.StoredTopic{"orders": orders},
		Holes:   []outbox.Hole{{Queue: torn.QueueID, To: 1, OnlyOnDisk: 1, Since: newYear * time.Millisecond}},
		Updates: []outbox.Update{{Old: torn, New: passed}},
	}), store.Close()))
	rig.Must(t, os.CopyFS(out, os.DirFS(dir)))
}
