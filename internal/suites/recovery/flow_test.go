package recovery_test

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/testkit/harness"
	"github.com/dualkafka/dualkafka/internal/testkit/judge"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/merge"
)

// A flow is a topic, and a writer that numbers the records of its first partition from 1.
type flow struct {
	topic   string
	writer  *dualwrite.Writer
	written uint64
	log     *journal // its groups' too
}

func newFlow(t *testing.T, topic string, a, b cluster.Config) *flow {
	t.Helper()
	log := newJournal(t)
	w, err := dualwrite.Open(dualwrite.Options{Dir: t.TempDir(), A: a, B: b, Logger: log.logger("writer of " + topic)})
	rig.Must(t, err)
	f := &flow{topic: topic, writer: w, log: log}
	t.Cleanup(f.abandon)
	return f
}

// abandon closes the writer, whatever it still owes.
func (f *flow) abandon() {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	_ = f.writer.Close(ctx)
}

func (f *flow) write(t *testing.T, n int) {
	t.Helper()
	ctx := rig.Context(t)
	for range n {
		f.written++
		m := &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: &f.topic}, Value: []byte(judge.ID{Ordinal: f.written}.String())}
		rig.Must(t, f.writer.Produce(ctx, m, nil))
	}
	rig.Must(t, f.writer.Flush(ctx))
}

// awaitIn waits until the clusters are owed nothing.
func (f *flow) awaitIn(t *testing.T, names ...cluster.Name) {
	t.Helper()
	for _, name := range names {
		rig.Await(t, func() error {
			if s := f.writer.Status().Clusters[name]; s.Backlog > 0 {
				return fmt.Errorf("the writer of %s has %+v", f.topic, s)
			}
			return nil
		})
	}
}

// A group has one member at a time, and a ledger of what they were given.
type group struct {
	*harness.Consumer
	flow    *flow
	opts    merge.Options
	traffic *harness.Traffic
	// handling is locked around each batch, so a test can hold the handler up.
	handling sync.Mutex
}

func (f *flow) newGroup(t *testing.T, name string, a, b cluster.Config) *group {
	t.Helper()
	g := &group{flow: f, traffic: harness.NewTraffic(t, 1, f.topic)}
	g.opts = merge.Options{A: a, B: b, Topics: g.traffic.Topics, Group: name, Logger: f.log.logger(name)}
	g.start(t)
	return g
}

func (g *group) start(t *testing.T) {
	t.Helper()
	g.Consumer = harness.Consume(t, g.opts, func(ctx context.Context, b *merge.Batch) error {
		g.handling.Lock()
		defer g.handling.Unlock()
		if b.Partition != 0 {
			return nil
		}
		return g.traffic.Handle(ctx, b)
	})
}

func (g *group) stop(t *testing.T) {
	t.Helper()
	rig.Must(t, g.Close(rig.Context(t)))
	rig.Must(t, g.Stop())
}

// awaitAll requires every record that was written, once and in order.
func (g *group) awaitAll(t *testing.T) {
	t.Helper()
	for n := range g.flow.written {
		g.traffic.Sent(judge.ID{Ordinal: n + 1})
	}
	g.Await(t, g.traffic.Exact)
}

// awaitCommit waits until the group's offset on a cluster is at the end of its log.
func (g *group) awaitCommit(t *testing.T, addr string) {
	t.Helper()
	g.AwaitNoLag(t, addr, g.traffic.Partitions...)
}
