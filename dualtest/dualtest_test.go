package dualtest_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualtest"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/merge"
)

var quiet = slog.New(slog.DiscardHandler)

// start returns two clusters, and a writer whose receipts come from them.
func start(t *testing.T) (*dualtest.Pair, *dualwrite.Writer) {
	t.Parallel()
	pair := dualtest.Start(map[string]int32{"orders": 1})
	t.Cleanup(pair.Close)
	w, err := dualwrite.Open(dualwrite.Options{Dir: pair.Dir, A: pair.A.Config(), B: pair.B.Config(), Ack: dualwrite.AckCluster, Logger: quiet})
	rig.Must(t, err)
	t.Cleanup(func() { rig.Must(t, w.Close(context.Background())) })
	return pair, w
}

func write(t *testing.T, w *dualwrite.Writer, value string) dualwrite.Receipt {
	receipt, err := w.ProduceSync(rig.Context(t), &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: new("orders")}, Value: []byte(value)})
	rig.Must(t, err)
	return receipt
}

func expectToRead(t *testing.T, opts merge.Options, want ...string) {
	t.Helper()
	opts.Topics, opts.UntilEnd, opts.Logger = []string{"orders"}, true, quiet
	c, err := merge.Open(opts)
	rig.Must(t, err)
	var got []string
	rig.Must(t, c.Run(rig.Context(t), func(_ context.Context, batch *merge.Batch) error {
		for _, record := range batch.Records {
			got = append(got, string(record.Value))
		}
		return nil
	}))
	if !slices.Equal(got, want) {
		t.Errorf("read %q, want %q", got, want)
	}
}

func TestAClusterFailsAndComesBackWithItsRecords(t *testing.T) {
	for name, outage := range map[string]struct {
		begin, end func(*dualtest.Cluster)
		accepts    bool
	}{
		"killed": {(*dualtest.Cluster).Kill, (*dualtest.Cluster).Restart, false},
		"frozen": {(*dualtest.Cluster).Freeze, (*dualtest.Cluster).Thaw, true},
	} {
		t.Run(name, func(t *testing.T) {
			pair, w := start(t)
			write(t, w, "before")
			rig.Must(t, w.DrainAll(rig.Context(t)))

			outage.begin(pair.A)
			write(t, w, "during")
			rig.Await(t, func() error {
				if a := w.Status().Clusters[cluster.A]; a.State < dualwrite.Refilling {
					return fmt.Errorf("the record is not overdue: %+v", a)
				}
				return nil
			})
			conn, err := net.Dial("tcp", pair.A.Addr())
			if err == nil {
				_ = conn.Close()
			}
			if (err == nil) != outage.accepts {
				t.Errorf("connecting: %v", err)
			}

			outage.end(pair.A)
			rig.Must(t, w.DrainAll(rig.Context(t)))
			expectToRead(t, merge.Options{A: pair.A.Config()}, "before", "during")
		})
	}
}

func TestCloseLeavesNothing(t *testing.T) {
	pair := dualtest.Start(nil)
	pair.B.Freeze()
	pair.Close()
	pair.Close()
	if _, err := os.Stat(pair.Dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the directory: %v", err)
	}
}

func TestStartNamesABadTopic(t *testing.T) {
	for topic, partitions := range map[string]int32{"no spaces": 1, "empty": 0} {
		func() {
			defer func() {
				if said := fmt.Sprint(recover()); !strings.Contains(said, topic) {
					t.Errorf("%s: the panic is %s", topic, said)
				}
			}()
			dualtest.Start(map[string]int32{topic: partitions}).Close()
		}()
	}
}

func TestAConsumerResumesFromABatchsCheckpoint(t *testing.T) {
	pair, w := start(t)
	placed, paid := write(t, w, "placed"), write(t, w, "paid")
	write(t, w, "shipped")
	from := func(records ...merge.Record) merge.Options {
		kept := dualtest.NewBatch("orders", 0, records...).Checkpoint()
		return merge.Options{A: pair.A.Config(), B: pair.B.Config(), Load: func(context.Context, string, int32) ([]byte, error) { return kept, nil }}
	}
	expectToRead(t, from(merge.Record{}), "placed", "paid", "shipped")
	expectToRead(t, from(merge.Record{Stamp: paid.Stamp}, merge.Record{Stamp: placed.Stamp, Late: true}), "shipped")
}

func TestRecordsAndCheckpointsDiffer(t *testing.T) {
	records := make([]merge.Record, 2)
	first, second := dualtest.NewBatch("orders", 3, records...), dualtest.NewBatch("orders", 3, records...)
	repeat := dualtest.NewBatch("orders", 3, first.Records...)
	keys, checkpoints := map[string]bool{}, map[string]bool{}
	for _, batch := range []*merge.Batch{first, second, repeat, dualtest.NewBatch("orders", 3)} {
		checkpoints[string(batch.Checkpoint())] = true
		for _, record := range batch.Records {
			keys[record.IdempotencyKey()] = true
			if record.Topic != "orders" || record.Partition != 3 {
				t.Errorf("a record is in %s/%d", record.Topic, record.Partition)
			}
		}
	}
	if len(keys) != 4 || len(checkpoints) != 4 {
		t.Errorf("the keys are %v, and the checkpoints %v", keys, checkpoints)
	}
}

func TestDoneNeverFallsOrPassesTheEnd(t *testing.T) {
	batch := dualtest.NewBatch("orders", 0, make([]merge.Record, 3)...)
	for _, step := range [][2]int{{-1, 0}, {2, 2}, {1, 2}, {9, 3}} {
		batch.Done(step[0])
		if got := dualtest.Done(batch); got != step[1] {
			t.Errorf("after Done(%d), %d are done", step[0], got)
		}
	}
}
