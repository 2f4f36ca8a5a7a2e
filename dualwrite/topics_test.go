package dualwrite_test

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/broker/sandbox"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

func (p *pair) both() []*sandbox.Cluster { return []*sandbox.Cluster{p.a, p.b} }

// remake deletes the topic in some clusters, and creates it again.
func (p *pair) remake(partitions int32, configs map[string]string, in ...*sandbox.Cluster) {
	for _, c := range in {
		rig.Must(p.t, c.Fake().DeleteTopic(topic))
		rig.Must(p.t, c.Fake().CreateTopic(topic, partitions, configs))
	}
}

// sendTo produces record n to a topic and a partition.
func (w *writer) sendTo(n int, name string, partition int32) {
	w.t.Helper()
	m := message(n, 20)
	m.TopicPartition = kafka.TopicPartition{Topic: &name, Partition: partition}
	rig.Must(w.t, w.produce(rig.Context(w.t), n, m))
}

// sendKeyed produces records whose value is their number, under a few keys in turn.
func (w *writer) sendKeyed(name string, first, end, keys int) {
	w.t.Helper()
	for n := first; n < end; n++ {
		m := message(n%keys, 0)
		m.TopicPartition.Topic, m.Value = &name, []byte(strconv.Itoa(n))
		rig.Must(w.t, w.produce(rig.Context(w.t), n, m))
	}
}

// wantByKey requires a cluster to hold exactly these records of sendKeyed, each under one stamp, and each key's in
// one partition and in order.
func wantByKey(t *testing.T, addr, name string, want []int) {
	t.Helper()
	var all []int
	places, last, partitions := map[int]string{}, map[string]int{}, map[string]int32{}
	for _, m := range rig.Read(t, addr, name) {
		n, _ := strconv.Atoi(string(m.Value))
		key, place := string(m.Key), fmt.Sprint(m.TopicPartition.Partition, m.Headers)
		if first, resent := places[n]; resent && first != place {
			t.Fatalf("record %d is both %s and %s", n, first, place)
		} else if resent {
			continue
		}
		if before, seen := last[key]; seen && (before > n || partitions[key] != m.TopicPartition.Partition) {
			t.Fatalf("key %s: record %d is in partition %d, and follows %d in partition %d", key, n, m.TopicPartition.Partition, before, partitions[key])
		}
		all, places[n], last[key], partitions[key] = append(all, n), place, n, m.TopicPartition.Partition
	}
	slices.Sort(all)
	if !slices.Equal(all, want) {
		t.Fatalf("the cluster has %d records, want %d: %.200v", len(all), len(want), fmt.Sprint(all))
	}
}

func TestWhatIsOwedToAPartitionThatIsGoneIsRoutedAgain(t *testing.T) {
	t.Parallel()
	t.Run("by a running writer", func(t *testing.T) {
		p := newPair(t, 6)
		w := p.open()
		w.sendKeyed(topic, 0, 20, 20)
		w.awaitNoBacklog()
		p.remake(2, nil, p.both()...)
		w.sendKeyed(topic, 20, 80, 20)
		w.awaitNoBacklog()
		for _, c := range p.both() {
			wantByKey(t, c.Addr(), topic, span(20, 80))
		}
	})
	t.Run("from the disk, ahead of new records", func(t *testing.T) {
		p := newPair(t, 6)
		w := p.open()
		w.sendKeyed(topic, 0, 1, 20)
		w.awaitNoBacklog()
		p.killBoth()
		w.sendKeyed(topic, 1, 3000, 20)
		w.flush()
		w.close()
		p.remake(2, nil, p.both()...)
		p.restartBoth()
		w = p.open(func(o *dualwrite.Options) { o.MaxMemory = 64 << 10 })
		w.sendKeyed(topic, 3000, 3500, 20)
		w.awaitNoBacklog()
		for _, c := range p.both() {
			wantByKey(t, c.Addr(), topic, span(1, 3500))
		}
	})
}

func TestAStartingWriterAsksBeforeItRoutes(t *testing.T) {
	p := newPair(t, 2)
	w := p.open()
	w.sendKeyed(topic, 0, 1, 97)
	w.awaitNoBacklog()
	w.close()
	for _, c := range p.both() {
		rig.AddPartitions(t, c.Addr(), topic, 8)
	}
	w = p.open(patient)
	w.awaitState(cluster.A, dualwrite.Healthy)
	w.awaitState(cluster.B, dualwrite.Healthy)
	for round := 1; round <= 2; round++ {
		w.sendKeyed(topic, round*97, (round+1)*97, 97)
		w.flush()
		w.awaitNoBacklog()
	}
	used := map[int32]bool{}
	for n := 97; n < 2*97; n++ {
		first, _, _ := w.result(n)
		second, _, _ := w.result(n + 97)
		used[first.Partition] = true
		if first.Partition != second.Partition {
			t.Fatalf("key %d went to the partitions %d and %d", n%97, first.Partition, second.Partition)
		}
	}
	if len(used) != 8 {
		t.Fatalf("%d partitions are used", len(used))
	}
}

func TestARecordThatNoClusterHasAPlaceForGetsAnError(t *testing.T) {
	p := newPair(t, 2)
	w := p.open(patient, func(o *dualwrite.Options) { o.MaxMemory = 64 << 10 })
	w.sendTo(0, "ordres", kafka.PartitionAny)
	w.sendTo(1, "ordres", 0)
	w.sendTo(2, topic, 7)
	w.sendTo(3, "soon", kafka.PartitionAny)
	for n := 4; n < 50; n++ { // they hold up no other record, not even of their own topic
		_, err := w.ProduceSync(rig.Context(t), message(n, 20))
		rig.Must(t, err)
	}
	for _, c := range p.both() {
		rig.Must(t, c.Fake().CreateTopic("soon", 1, nil))
	}
	for n := 100; n < 400; n++ { // more than the memory holds, and none goes to disk
		w.sendTo(n, "ordres", kafka.PartitionAny)
	}
	w.flush()

	for n, named := range []string{`"ordres"`, `"ordres"`, `partition 7 of topic "orders"`} {
		if r, _, err := w.result(n); !errors.Is(err, dualwrite.ErrUnknownTopic) || !strings.Contains(err.Error(), named) || r.InFallback {
			t.Errorf("record %d: %+v, %v", n, r, err)
		}
	}
	w.wantReceipts(3, 4, "a topic created within the grace", func(r dualwrite.Receipt) bool { return r.Stamp.Seq == 1 })
	rig.Must(t, w.DrainAll(rig.Context(t)))
	if s := w.Status(); s.Spilled > 0 {
		t.Errorf("%+v", s)
	}
	p.wantInBoth(span(4, 50))
}

func TestSilenceAndDenialAreOutagesAndWhatIsAcknowledgedStays(t *testing.T) {
	p := newPair(t, 1)
	p.b.Kill()
	denial := p.a.Fake().Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Metadata}, Topic: "denied", Err: kerr.TopicAuthorizationFailed, Count: -1})
	w := p.open()
	w.sendTo(0, "ordres", kafka.PartitionAny)
	w.flush()
	rig.Must(t, p.b.Restart())
	w.awaitState(cluster.B, dualwrite.Stalled)
	w.sendTo(1, "denied", kafka.PartitionAny)
	w.flush()
	w.wantReceipts(0, 2, "the fallback", onlyInFallback)

	w.sendTo(2, "ordres", kafka.PartitionAny)
	rig.Must(t, w.closeWithin(0))
	if _, _, err := w.result(2); !errors.Is(err, dualwrite.ErrUnknownTopic) || w.Status().OnlyOnDisk != 2 {
		t.Fatalf("%v; %+v", err, w.Status())
	}
	denial.Remove()
	for _, c := range p.both() {
		rig.Must(t, c.Fake().CreateTopic("ordres", 1, nil))
		rig.Must(t, c.Fake().CreateTopic("denied", 1, nil))
	}
	if s := p.open().awaitNoBacklog(); s.Clusters[cluster.A].Confirmed != 2 {
		t.Fatalf("%+v", s)
	}
}

func TestOnlyARecordCreatesATopic(t *testing.T) {
	t.Parallel()
	c, err := sandbox.Start(sandbox.Options{AutoCreatePartitions: 3})
	rig.Must(t, err)
	t.Cleanup(c.Close)
	p := &pair{t, c, c, t.TempDir()}
	w := p.open(oneCluster)
	w.write(0, 10)
	w.awaitNoBacklog()

	rig.Must(t, c.Fake().DeleteTopic(topic))
	asked := c.Fake().Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Metadata}, Observe: true, Count: -1})
	rig.Must(t, asked.Wait(rig.Context(t), 12)) // by each of the writer's clients, more than once
	if c.Fake().TopicInfo(topic) != nil {
		t.Fatal("an idle writer has brought the topic back")
	}
	w.write(10, 20)
	w.awaitNoBacklog()
	wantInOrder(t, c.Addr(), span(10, 20))
}

func TestATopicThatIsMadeAgainGetsAllThatTheWriterStillHas(t *testing.T) {
	p := newPair(t, 2)
	p.oweB().close()
	p.remake(2, nil, p.a)
	w := p.open()
	w.await("a to be sent the backlog", func(s dualwrite.Status) bool { return s.Clusters[cluster.A].Confirmed == 90 })
	wantInOrder(t, p.a.Addr(), span(10, 100))

	p.remake(2, nil, p.a)
	w.await("a to be sent it again", func(s dualwrite.Status) bool { return s.Clusters[cluster.A].Confirmed == 180 })
	wantInOrder(t, p.a.Addr(), span(10, 100))
}

var compacted = map[string]string{"cleanup.policy": "compact,delete"}

func TestACompactedTopicIsRefusedByName(t *testing.T) {
	p := newPair(t, 1)
	p.remake(1, compacted, p.both()...)
	w := p.open(patient)
	for range 2 { // before and after the writer has heard of it
		if _, err := w.ProduceSync(rig.Context(t), message(0, 1)); !errors.Is(err, cluster.ErrCompacted) || !strings.Contains(err.Error(), `"orders"`) {
			t.Fatal(err)
		}
	}
	p.remake(1, nil, p.both()...)
	rig.Await(t, func() error { _, err := w.ProduceSync(rig.Context(t), message(0, 1)); return err })
	w.awaitNoBacklog()
	w.close()

	// Once the directory writes to a topic, one cluster's setting must not stop the service.
	p.remake(1, compacted, p.b)
	w = p.open()
	w.write(1, 10)
	w.await("b to be stalled over it", func(s dualwrite.Status) bool {
		return errors.Is(s.Clusters[cluster.B].Err, cluster.ErrCompacted) && s.Clusters[cluster.A].Backlog == 0
	})
	wantInOrder(t, p.a.Addr(), span(0, 10))
	wantInOrder(t, p.b.Addr(), nil)
	w.close()
	p.a.Kill()
	p.open().write(10, 20)
}

// The binding's mock has no controller, and so gives neither ids nor settings.
func TestAClusterThatDescribesNoTopicIsWritten(t *testing.T) {
	p := newPair(t, 1)
	mock, err := kafka.NewMockCluster(1)
	rig.Must(t, err)
	t.Cleanup(mock.Close)
	w := p.open(patient, oneCluster, func(o *dualwrite.Options) { o.A = cluster.At(mock.BootstrapServers()) })
	w.write(0, 10)
	w.wantReceipts(0, 10, "a", func(r dualwrite.Receipt) bool { return r.InA })
	w.close()
}
