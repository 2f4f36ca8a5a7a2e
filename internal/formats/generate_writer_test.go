package formats

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/fallback"
	"github.com/dualkafka/dualkafka/internal/directory"
	"github.com/dualkafka/dualkafka/internal/rig"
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

// settle returns a copy of a running writer's directory, as a kill would leave it, once it owes what is expected.
func (s site) settle(dir string, a, b, deadLetters uint64) (image string) {
	rig.Await(s.t, func() error {
		image = s.t.TempDir()
		var err error
		for _, store := range []string{"fallback", "sequencer"} {
			err = errors.Join(err, os.CopyFS(filepath.Join(image, store), os.DirFS(filepath.Join(dir, store))))
		}
		got, unread := directory.ReadStatus(s.t.Context(), image)
		if err = errors.Join(err, unread); err == nil && (got.Clusters[0].Backlog != a || got.Clusters[1].Backlog != b || got.DeadLetters != deadLetters) {
			err = fmt.Errorf("the directory has %+v", got)
		}
		time.Sleep(100 * time.Millisecond) // each try leaves a copy
		return err
	})
	return image
}

// generateKilled writes a directory that has every kind of key. A cluster is kept owing by its lack of a topic.
func generateKilled(t *testing.T, out string) {
	s, dir := newSite(t), t.TempDir()
	s.create("orders", 2, anySize, s.a, s.b)
	s.create("small", 1, 200, s.a, s.b)
	s.create("picky", 1, 200, s.a)
	for _, topic := range []string{"for-b", "aside-for-b", "given-up"} {
		s.create(topic, 1, anySize, s.a)
	}
	for _, topic := range []string{"for-a", "aside-for-a"} {
		s.create(topic, 1, anySize, s.b)
	}

	// Epoch 1: records of a chunk each, of which damage takes the first.
	w := s.open(dir, dualwrite.Breaker)
	s.write(w, message("large", 0, strings.Repeat("x", 40000)), message("large", 0, strings.Repeat("y", 40000)), message("large", 0, strings.Repeat("z", 40000)))
	rig.Must(t, leave(w))
	loseFirstBlock(t, dir)

	// Epoch 2: a record that is given up.
	w = s.open(dir, dualwrite.Block)
	s.write(w, message("given-up", 0, "given up"))
	rig.Must(t, leave(w))

	// Epoch 3: the three kinds of records that are set aside.
	w = s.open(dir, dualwrite.Spool)
	s.write(w, message("aside-for-a", 0, "b has it"), message("aside-for-b", 0, "a has it"), message("aside", 0, "none has it"))
	s.settle(dir, 4, 4, 0)
	rig.Must(t, leave(w))

	// Epoch 4, which ends in tables: partition counts, dead letters, refusals and each shape of record.
	w = s.open(dir, dualwrite.Breaker)
	s.write(w, message("orders", kafka.PartitionAny, "in both"))
	s.write(w, message("small", 0, strings.Repeat("d", 300)), message("small", 0, strings.Repeat("p", 300)))
	s.write(w, message("picky", 0, strings.Repeat("m", 300)), message("picky", 0, strings.Repeat("n", 3000)))
	s.write(w, message("for-a", 0, "a1"), message("for-b", 0, "b1"), message("for-b", 0, "b2"), message("invalid", 0, "acknowledged"), message("drained", 0, "gone"))
	null, empty, binary := message("shapes", 1, ""), message("shapes", 1, ""), message("shapes", 1, "\x00\xff\n")
	null.Value, empty.Key, binary.Key, binary.Timestamp = nil, []byte{}, []byte("\xfe\x00"), time.UnixMilli(1)
	binary.Headers = []kafka.Header{{Key: "null"}, {Key: "", Value: []byte{}}, {Key: "h", Value: []byte("\x80")}, {Key: "h", Value: []byte("é")}}
	keyed := message("unrouted", kafka.PartitionAny, "routed by its key")
	keyed.Key = []byte("k1")
	s.write(w, null, empty, binary, keyed, message("unrouted", 1, "asked for 1"))
	s.settle(dir, 12, 15, 2)
	rig.Must(t, leave(w))
	_, err := fallback.PurgeDeadLetters(t.Context(), dir, fallback.Selection{IDs: []uint64{2}})
	rig.Must(t, err)

	// Epoch 5, which ends in the log: deletions, a dead letter, and records behind those of the tables.
	rig.Must(t, s.a.Fake().DeleteTopic("for-b"))
	s.create("drained", 1, anySize, s.a, s.b)
	s.create("invalid", 1, 10, s.a)
	s.create("invalid", 1, anySize, s.b)
	s.b.Fake().Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: "invalid", Err: kerr.InvalidRecord, Count: -1})
	w = s.open(dir, dualwrite.Breaker)
	s.settle(dir, 10, 13, 2)
	s.write(w, message("for-a", 0, "a2, only in the log"), message("for-b", 0, "b3, only in the log"))
	rig.Must(t, os.CopyFS(out, os.DirFS(s.settle(dir, 12, 14, 2))))
}

// loseFirstBlock damages a closed directory's tables, and salvages it.
func loseFirstBlock(t *testing.T, dir string) {
	files, err := filepath.Glob(filepath.Join(dir, "fallback", "*"))
	rig.Must(t, err)
	for _, file := range files {
		content, err := os.ReadFile(file)
		rig.Must(t, err)
		if at := strings.Index(string(content), "elarge"); at >= 0 && filepath.Ext(file) == ".sst" {
			content[at] ^= 1
			rig.Must(t, os.WriteFile(file, content, 0o600))
		} else if filepath.Ext(file) == ".log" {
			rig.Must(t, os.Remove(file))
		}
	}
	report, err := fallback.Salvage(t.Context(), dir)
	if err != nil || report.Records != 2 {
		t.Fatalf("salvaged %+v, %v", report, err)
	}
}

// generateClosed writes the directory of a writer with one cluster, which it never reached.
func generateClosed(t *testing.T, out string) {
	s, dir := newSite(t), t.TempDir()
	s.a.Kill()
	w, err := dualwrite.Open(dualwrite.Options{Dir: dir, A: config(s.a), Logger: s.logger()})
	rig.Must(t, err)
	s.write(w, message("orders", 0, "one"), message("orders", 0, "two"))
	rig.Must(t, leave(w))
	rig.Must(t, os.CopyFS(out, os.DirFS(dir)))
}
