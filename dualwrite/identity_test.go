package dualwrite_test

import (
	"slices"
	"sync"
	"testing"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

// oweB leaves a directory that owes cluster b records 10 to 99, which a has.
func (p *pair) oweB() *writer {
	p.t.Helper()
	w := p.open()
	w.write(0, 10)
	w.awaitNoBacklog()
	p.b.Kill()
	w.write(10, 100)
	w.await("a complete", func(s dualwrite.Status) bool { return s.Clusters[cluster.A].Backlog == 0 })
	return w
}

func TestSwappedClustersKeepTheirBacklogs(t *testing.T) {
	p := newPair(t, 2)
	p.oweB().close()
	p.restartBoth()
	if s := p.open(func(o *dualwrite.Options) { o.A, o.B = o.B, o.A }).awaitNoBacklog(); s.Clusters[cluster.B].Confirmed != 0 {
		t.Errorf("the cluster that had everything was sent it again: %+v", s)
	}
	p.wantInBoth(span(0, 100))
}

func TestAReplacedClusterGetsAllThatTheWriterStillHas(t *testing.T) {
	p := newPair(t, 2)
	p.oweB().close()
	var mu sync.Mutex
	var told []string
	w := p.open(func(o *dualwrite.Options) {
		o.Events.Cluster = func(s dualwrite.ClusterStatus) {
			mu.Lock()
			defer mu.Unlock()
			told = append(told, s.ID)
		}
	})
	old := w.awaitState(cluster.A, dualwrite.Healthy).ID
	rig.Must(t, p.a.Replace())
	w.await("a new cluster a, refilled, and told of", func(s dualwrite.Status) bool {
		mu.Lock()
		defer mu.Unlock()
		a := s.Clusters[cluster.A]
		return a.ID != old && a.Backlog == 0 && slices.Contains(told, a.ID)
	})
	w.write(100, 110)
	rig.Must(t, w.Drain(rig.Context(t)))
	wantInOrder(t, p.a.Addr(), span(10, 110))
}

func TestAClusterLeftOutOfTheOptionsIsStillOwed(t *testing.T) {
	p := newPair(t, 2)
	p.oweB().close()
	w := p.open(oneCluster)
	w.write(100, 110)
	if s := w.Status().Clusters[cluster.B]; s.State != dualwrite.Down || s.Backlog != 100 {
		t.Fatalf("%+v", s)
	}
	w.close()
	p.restartBoth()
	p.open().awaitNoBacklog()
	p.wantInBoth(span(0, 110))
}

func TestThePartitionCountRisesWhenBothHaveMore(t *testing.T) {
	p := newPair(t, 1)
	ctx := rig.Context(t)
	w := p.open()
	w.write(0, 10)
	rig.AddPartitions(t, p.a.Addr(), topic, 4)

	// A partition that only a has is taken as given. Once a has it, the writer knows of a's four.
	m := message(10, 1)
	m.TopicPartition.Partition = 3
	rig.Must(t, w.produce(ctx, 10, m))
	w.await("a to have it", func(s dualwrite.Status) bool { return s.Clusters[cluster.A].Confirmed == 11 })
	w.write(11, 100)
	w.wantReceipts(11, 100, "partition 0", func(r dualwrite.Receipt) bool { return r.Partition == 0 })
	w.await("b out for that partition alone", func(s dualwrite.Status) bool {
		b := s.Clusters[cluster.B]
		return b.State == dualwrite.Stalled && b.Backlog == 1 && b.Err.Error() == `topic "orders" has 1 partitions, so no partition 3`
	})

	rig.AddPartitions(t, p.b.Addr(), topic, 4)
	w.awaitNoBacklog()
	w.write(100, 200)
	w.awaitNoBacklog()
	p.wantInBoth(span(0, 200))
	if used := len(numbers(t, p.b.Addr())); used != 4 {
		t.Fatalf("%d partitions are used", used)
	}
}
