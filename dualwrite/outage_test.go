package dualwrite_test

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"go.uber.org/goleak"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/fallback"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

func TestHealthyTrafficReachesBothAndNeverTheDisk(t *testing.T) {
	p := newPair(t, 3)
	w := p.open(patient)
	w.write(0, 5000)
	if s := w.awaitNoBacklog(); s.Spilled != 0 || s.Pending != 0 || s.Clusters[cluster.B].Confirmed != 5000 {
		t.Errorf("%+v", s)
	}
	w.wantReceipts(0, 5000, "a cluster and a stamp", func(r dualwrite.Receipt) bool {
		return (r.InA || r.InB) && !r.InFallback && r.Stamp.Epoch == 1 && r.Topic == topic
	})
	w.close()
	if s := w.Status(); s.MemoryBytes != 0 {
		t.Errorf("%d bytes of memory are still counted", s.MemoryBytes)
	}
	p.wantInBoth(span(0, 5000))
}

func TestRecordsAreTheSameInBothClustersAndThroughTheDisk(t *testing.T) {
	p := newPair(t, 1)
	p.b.Kill()
	w := p.open(patient)
	at := time.UnixMilli(1798156800000)
	forwarded := kafka.Header{Key: stamp.Header, Value: []byte("1:9f2c41d07ab3:7:5be0c6a1d944:1042")}
	headers := []kafka.Header{{Key: "null"}, forwarded, {Key: "empty", Value: []byte{}}, {Key: "h", Value: []byte("v")}}
	messages := []*kafka.Message{
		{Key: []byte{}, Headers: headers, Timestamp: at},
		{Value: []byte{}},
		{Key: []byte("k"), Value: []byte("v")},
	}
	for n, m := range messages {
		m.TopicPartition.Topic = new(topic)
		rig.Must(t, w.produce(t.Context(), n, m))
	}
	messages[2].Value[0] = 'x' // Produce has made its copy
	w.close()
	p.restartBoth()
	p.open().awaitNoBacklog()

	a, b := rig.Read(t, p.a.Addr(), topic), rig.Read(t, p.b.Addr(), topic)
	if len(a) != 3 || !reflect.DeepEqual(a, b) {
		t.Fatalf("a has %v, b has %v", a, b)
	}
	receipt, _, _ := w.result(0)
	wantHeaders := []kafka.Header{headers[0], headers[2], headers[3], kafka.Header(*rig.Fetched(a[0]).Header(stamp.Header))}
	if h := headerOf(a[0]); h.Stamp != receipt.Stamp || time.Since(h.WallTime()) > time.Hour {
		t.Errorf("the first record's header is %+v", h)
	}
	if m := a[0]; m.Key == nil || m.Value != nil || !m.Timestamp.Equal(at) || !reflect.DeepEqual(m.Headers, wantHeaders) {
		t.Errorf("first record: %#v", m)
	}
	if a[1].Key != nil || a[1].Value == nil || time.Since(a[1].Timestamp) > time.Hour || string(a[2].Value) != "v" {
		t.Errorf("the others: %#v, %#v", a[1], a[2])
	}
}

func TestOneClusterOutDelaysNothingAndIsRefilled(t *testing.T) {
	for name, fail := range map[string]func(*pair){
		"dead":   func(p *pair) { p.b.Kill() },
		"frozen": func(p *pair) { p.b.Freeze() },
	} {
		t.Run(name, func(t *testing.T) {
			p := newPair(t, 3)
			// Receipts that waited for b, or for it to be overdue, would outlast the test.
			w := p.open(func(o *dualwrite.Options) { o.SpillAfter, o.MaxMemory = time.Hour, 256<<10 })
			w.write(0, 100)
			w.awaitNoBacklog()
			fail(p)
			w.write(100, 10_000)
			if s := w.awaitState(cluster.B, dualwrite.Down); s.Backlog != 9900 || s.Err == nil {
				t.Errorf("%+v", s)
			}
			p.b.Thaw()
			p.restartBoth()
			w.write(10_000, 12_000)
			w.awaitNoBacklog()
			w.awaitState(cluster.B, dualwrite.Healthy)
			p.wantInBoth(span(0, 12_000))
		})
	}
}

func TestTotalOutageGoesToDiskAndSurvivesARestart(t *testing.T) {
	p := newPair(t, 3)
	w := p.open()
	w.write(0, 100)
	w.awaitNoBacklog()
	p.killBoth()
	w.write(100, 3000)
	w.wantReceipts(100, 3000, "the fallback", onlyInFallback)

	short, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	err := w.Drain(short)
	if left, ok := errors.AsType[*dualwrite.DrainError](err); !ok || left.OnlyOnDisk != 2900 || !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("Drain: %v", err)
	}
	w.close()
	summary, err := fallback.Inspect(t.Context(), p.dir)
	if want := (fallback.Summary{Backlog: []uint64{2900, 2900}, OnlyOnDisk: 2900}); err != nil || !reflect.DeepEqual(summary, want) {
		t.Fatalf("Inspect: %+v, %v", summary, err)
	}

	w = p.open()
	w.write(3000, 4000)
	w.wantReceipts(3000, 4000, "a stamp from the stored partition count", func(r dualwrite.Receipt) bool { return r.Stamp.Epoch == 2 })
	rig.Must(t, p.a.Restart())
	rig.Must(t, w.Drain(rig.Context(t)))
	wantInOrder(t, p.a.Addr(), span(0, 4000))
	rig.Must(t, p.b.Restart())
	w.awaitNoBacklog()
	w.close()
	p.wantInBoth(span(0, 4000))
	if summary, err := fallback.Inspect(t.Context(), p.dir); err != nil || summary.Backlog[0]+summary.Backlog[1] != 0 {
		t.Fatalf("Inspect: %+v, %v", summary, err)
	}
}

func TestOneClusterWithAFallback(t *testing.T) {
	p := newPair(t, 2)
	w := p.open(oneCluster)
	w.write(0, 100)
	p.a.Kill()
	w.write(100, 200)
	w.close()
	p.restartBoth()
	w = p.open(oneCluster)
	w.write(200, 300)
	if s := w.awaitNoBacklog(); len(s.Clusters) != 1 {
		t.Errorf("%+v", s)
	}
	wantInOrder(t, p.a.Addr(), span(0, 300))
}

func TestColdStartWithAnUnknownTopic(t *testing.T) {
	p := newPair(t, 4)
	p.killBoth()
	small := func(o *dualwrite.Options) { o.MaxMemory = 128 << 10 }
	w := p.open(small)
	w.write(0, 3000)
	w.wantReceipts(0, 3000, "no stamp or partition", func(r dualwrite.Receipt) bool {
		return onlyInFallback(r) && r.Stamp.IsZero() && r.Partition == kafka.PartitionAny
	})
	w.close()
	w = p.open(small)
	w.write(3000, 4000)
	p.restartBoth()
	w.write(4000, 6000)
	w.awaitNoBacklog()
	p.wantInBoth(span(0, 6000))
	if got := len(numbers(t, p.a.Addr())); got != 4 {
		t.Errorf("the records went to %d partitions", got)
	}
}

func TestAckLevels(t *testing.T) {
	for _, ack := range []dualwrite.Ack{dualwrite.AckCluster, dualwrite.AckAll} {
		t.Run(ack.String(), func(t *testing.T) {
			p := newPair(t, 2)
			w := p.open(func(o *dualwrite.Options) { o.Ack = ack })
			enough := func(r dualwrite.Receipt) bool {
				return (r.InA || r.InB) && (ack == dualwrite.AckCluster || r.InFallback || r.InA && r.InB)
			}
			w.write(0, 100)
			p.b.Freeze()
			w.write(100, 200)
			w.wantReceipts(0, 200, "enough copies", enough)

			p.killBoth()
			w.send(200, 300, 20)
			w.await("the records on disk", func(s dualwrite.Status) bool { return s.OnlyOnDisk >= 100 })
			if s := w.Status(); s.Pending != 100 {
				t.Fatalf("the disk alone gave receipts: %+v", s)
			}
			rig.Must(t, p.a.Restart())
			w.flush()
			w.wantReceipts(200, 300, "enough copies", enough)

			p.a.Kill()
			w.send(300, 301, 20)
			rig.Must(t, w.closeWithin(2*time.Second))
			if r, _, err := w.result(300); !errors.Is(err, dualwrite.ErrClosed) || !onlyInFallback(r) {
				t.Fatalf("at Close: %+v, %v", r, err)
			}
		})
	}
}

func TestCloseWithAnEndedContextStillSpills(t *testing.T) {
	p := newPair(t, 2)
	w := p.open(patient)
	w.write(0, 10)
	w.awaitNoBacklog()
	p.a.Freeze()
	p.b.Freeze()
	w.send(10, 500, 20)
	rig.Must(t, w.closeWithin(0))
	w.wantReceipts(10, 500, "the fallback", onlyInFallback)
	if err := w.produce(t.Context(), 500, message(500, 1)); !errors.Is(err, dualwrite.ErrClosed) {
		t.Errorf("Produce after Close: %v", err)
	}
	p.killBoth()
	p.restartBoth()
	p.open().awaitNoBacklog()
	p.wantInBoth(span(0, 500))
}

func TestManyGoroutinesThroughOutagesAndClose(t *testing.T) {
	p := newPair(t, 8)
	w := p.open(func(o *dualwrite.Options) { o.MaxMemory = 64 << 10 })
	const each = 1_000_000
	accepted := make([]int, 8)
	var producers sync.WaitGroup
	for g := range accepted {
		producers.Go(func() {
			for ; ; accepted[g]++ {
				m := message(g*each+accepted[g], 200)
				m.TopicPartition.Partition = int32(g)
				if err := w.produce(t.Context(), g*each+accepted[g], m); err != nil {
					if !errors.Is(err, dualwrite.ErrClosed) {
						t.Error(err)
					}
					return
				}
			}
		})
	}
	for _, step := range []func(){p.a.Kill, p.b.Freeze, p.restartBoth, p.b.Thaw, w.close} {
		from := w.Status().Accepted
		w.await("more records", func(s dualwrite.Status) bool { return s.Accepted > from+2000 })
		step()
	}
	producers.Wait()
	var want []int
	for g, n := range accepted {
		w.wantReceipts(g*each, g*each+n, "any receipt", func(dualwrite.Receipt) bool { return true })
		want = append(want, span(g*each, g*each+n)...)
	}
	p.open().awaitNoBacklog()
	p.wantInBoth(want)
}

func TestCloseLeavesNoGoroutine(t *testing.T) {
	topics := map[string]int32{topic: 2}
	before := goleak.IgnoreCurrent()
	p := &pair{t, rig.Cluster(t, topics), rig.Cluster(t, topics), t.TempDir()}
	p.b.Kill()
	w := p.open()
	w.write(0, 100)
	w.close()
	p.a.Close()
	p.b.Close()
	rig.Await(t, func() error { return goleak.Find(before) })
}

func TestAClusterThatListedNoBrokersIsRefilled(t *testing.T) {
	p := newPair(t, 1)
	w := p.open(func(o *dualwrite.Options) { o.A.Properties["topic.metadata.refresh.interval.ms"] = 200 })
	w.write(0, 10)
	w.awaitNoBacklog()
	rig.ListNoBrokers(p.a, topic, 3*time.Second)
	w.write(10, 20)
	w.awaitState(cluster.A, dualwrite.Healthy)
	w.awaitNoBacklog()
	rig.AddPartitions(t, p.a.Addr(), topic, 2)
	p.b.Kill()
	m := message(20, 10)
	m.TopicPartition.Partition = 1 // only a survey can tell that a has it
	rig.Must(t, w.produce(t.Context(), 20, m))
	w.await("all in a", func(s dualwrite.Status) bool { return s.Clusters[cluster.A].Confirmed == 21 })
}
