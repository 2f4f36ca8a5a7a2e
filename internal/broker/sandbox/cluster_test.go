package sandbox_test

import (
	"context"
	"errors"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"go.uber.org/goleak"

	"github.com/dualkafka/dualkafka/internal/broker/sandbox"
)

const (
	topic    = "orders"
	patience = 20 * time.Second
	// silence is how long nothing must happen for a cluster to count as not answering.
	silence = 300 * time.Millisecond
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, options sandbox.Options) *sandbox.Cluster {
	t.Helper()
	options.Topics = map[string]int32{topic: 2}
	cluster, err := sandbox.Start(options)
	must(t, err)
	t.Cleanup(cluster.Close)
	return cluster
}

func newProducer(t *testing.T, cluster *sandbox.Cluster) *kafka.Producer {
	t.Helper()
	producer, err := kafka.NewProducer(&kafka.ConfigMap{
		"bootstrap.servers": cluster.Addr(), "enable.idempotence": true, "log_level": 0,
		"reconnect.backoff.max.ms": 100, "go.events.channel.size": 1000, "go.produce.channel.size": 1,
	})
	must(t, err)
	t.Cleanup(producer.Close)
	return producer
}

func send(t *testing.T, producer *kafka.Producer, topic string) <-chan kafka.Event {
	t.Helper()
	report := make(chan kafka.Event, 1)
	must(t, producer.Produce(&kafka.Message{TopicPartition: kafka.TopicPartition{Topic: &topic}, Value: []byte("v")}, report))
	return report
}

func wantOffset(t *testing.T, report <-chan kafka.Event, want kafka.Offset) {
	t.Helper()
	select {
	case event := <-report:
		if got := event.(*kafka.Message).TopicPartition; got.Error != nil || got.Offset != want {
			t.Fatalf("delivered as %v, want offset %d", got, want)
		}
	case <-time.After(patience):
		t.Fatal("no delivery report")
	}
}

func newConsumer(t *testing.T, cluster *sandbox.Cluster) *kafka.Consumer {
	t.Helper()
	consumer, err := kafka.NewConsumer(&kafka.ConfigMap{
		"bootstrap.servers": cluster.Addr(), "group.id": "billing", "enable.auto.commit": false, "log_level": 0,
		"reconnect.backoff.max.ms": 100,
	})
	must(t, err)
	t.Cleanup(func() { must(t, consumer.Close()) })
	return consumer
}

func commit(consumer *kafka.Consumer, offset kafka.Offset, metadata string) error {
	results, err := consumer.CommitOffsets([]kafka.TopicPartition{{Topic: new(topic), Offset: offset, Metadata: &metadata}})
	if err != nil {
		return err
	}
	return results[0].Error
}

func committed(t *testing.T, cluster *sandbox.Cluster) kafka.Offset {
	t.Helper()
	results, err := newConsumer(t, cluster).Committed([]kafka.TopicPartition{{Topic: new(topic)}}, int(patience.Milliseconds()))
	must(t, err)
	return results[0].Offset
}

func clusterID(t *testing.T, cluster *sandbox.Cluster) string {
	t.Helper()
	admin, err := kafka.NewAdminClientFromProducer(newProducer(t, cluster))
	must(t, err)
	defer admin.Close()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	id, err := admin.ClusterID(ctx)
	must(t, err)
	return id
}

func dial(t *testing.T, cluster *sandbox.Cluster) net.Conn {
	t.Helper()
	conn, err := net.DialTimeout("tcp", cluster.Addr(), patience)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func TestKillRefusesAndRestartKeepsEverything(t *testing.T) {
	t.Parallel()
	cluster := start(t, sandbox.Options{})
	idle := dial(t, cluster)
	producer := newProducer(t, cluster)
	wantOffset(t, send(t, producer, topic), 0)
	must(t, commit(newConsumer(t, cluster), 1, "mark"))
	id := clusterID(t, cluster)

	cluster.Kill()
	if _, err := net.Dial("tcp", cluster.Addr()); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("dialling a killed cluster: %v, want it refused", err)
	}
	must(t, idle.SetReadDeadline(time.Now().Add(patience)))
	if _, err := idle.Read(make([]byte, 1)); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("reading from a killed cluster: %v, want the connection dropped", err)
	}
	report := send(t, producer, topic)

	must(t, cluster.Restart())
	wantOffset(t, report, 1)
	if got := committed(t, cluster); got != 1 {
		t.Errorf("committed offset is %v after the restart, want 1", got)
	}
	if got := clusterID(t, cluster); got != id {
		t.Errorf("cluster id went from %q to %q", id, got)
	}
}

func TestFreezeHoldsRequestsUntilThaw(t *testing.T) {
	t.Parallel()
	cluster := start(t, sandbox.Options{})
	producer := newProducer(t, cluster)
	wantOffset(t, send(t, producer, topic), 0)

	cluster.Freeze()
	dial(t, cluster)
	report := send(t, producer, topic)
	select {
	case event := <-report:
		t.Fatalf("a frozen cluster answered: %v", event)
	case <-time.After(silence):
	}
	if end := cluster.Fake().PartitionInfo(topic, 0).HighWatermark; end != 1 {
		t.Errorf("a frozen cluster's log grew to %d", end)
	}

	cluster.Thaw()
	wantOffset(t, report, 1)
}

func TestKillEndsAFreeze(t *testing.T) {
	t.Parallel()
	cluster := start(t, sandbox.Options{})
	producer := newProducer(t, cluster)
	wantOffset(t, send(t, producer, topic), 0)
	cluster.Freeze()
	report := send(t, producer, topic)
	cluster.Kill()
	must(t, cluster.Restart())
	wantOffset(t, report, 1)
}

func TestReplaceStartsEmptyUnderANewID(t *testing.T) {
	t.Parallel()
	cluster := start(t, sandbox.Options{ID: "old"})
	wantOffset(t, send(t, newProducer(t, cluster), topic), 0)
	must(t, commit(newConsumer(t, cluster), 1, "mark"))
	if id := clusterID(t, cluster); id != "old" {
		t.Fatalf("cluster id is %q, want the one given", id)
	}

	must(t, cluster.Replace())
	if id := clusterID(t, cluster); id == "old" {
		t.Error("the replacement kept the cluster id")
	}
	if got := committed(t, cluster); got != kafka.OffsetInvalid {
		t.Errorf("the replacement has committed offset %v", got)
	}
	wantOffset(t, send(t, newProducer(t, cluster), topic), 0)
}

func TestClustersDifferByDefault(t *testing.T) {
	t.Parallel()
	if a, b := clusterID(t, start(t, sandbox.Options{})), clusterID(t, start(t, sandbox.Options{})); a == b {
		t.Errorf("both clusters have id %q", a)
	}
}

func TestAutoCreatedTopicSurvivesAKill(t *testing.T) {
	t.Parallel()
	cluster := start(t, sandbox.Options{AutoCreatePartitions: 3})
	wantOffset(t, send(t, newProducer(t, cluster), "new"), 0)
	cluster.Kill()
	must(t, cluster.Restart())
	if got := len(cluster.Fake().PartitionInfos("new")); got != 3 {
		t.Errorf("the topic has %d partitions, want 3", got)
	}
}

func TestCommitMetadataIsLimitedAsInKafka(t *testing.T) {
	t.Parallel()
	cluster := start(t, sandbox.Options{})
	consumer := newConsumer(t, cluster)
	must(t, commit(consumer, 1, strings.Repeat("x", 4096)))
	for range 2 {
		err := commit(consumer, 2, strings.Repeat("x", 4097))
		if refusal, _ := errors.AsType[kafka.Error](err); refusal.Code() != kafka.ErrOffsetMetadataTooLarge {
			t.Errorf("committing 4,097 bytes: %v, want it refused as too large", err)
		}
	}
	if got := committed(t, cluster); got != 1 {
		t.Errorf("committed offset is %v, want 1", got)
	}
}

func TestRestartNeverLosesThePort(t *testing.T) {
	t.Parallel()
	cluster := start(t, sandbox.Options{})
	for range 200 {
		dial(t, cluster)
		cluster.Kill()
		must(t, cluster.Restart())
	}
}

func TestStartRefusesBadOptions(t *testing.T) {
	t.Parallel()
	taken, err := net.ResolveTCPAddr("tcp", start(t, sandbox.Options{}).Addr())
	must(t, err)
	for want, options := range map[string]sandbox.Options{
		"in use":               {Port: taken.Port},
		`topic "t" has 0`:      {Topics: map[string]int32{"t": 0}},
		"AutoCreatePartitions": {AutoCreatePartitions: -1},
	} {
		if _, err := sandbox.Start(options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Start(%+v): %v, want an error with %q", options, err, want)
		}
	}
}

func TestClosedClusterStaysClosed(t *testing.T) {
	t.Parallel()
	cluster := start(t, sandbox.Options{})
	cluster.Freeze()
	dial(t, cluster)
	cluster.Close()
	for _, err := range []error{cluster.Restart(), cluster.Replace()} {
		if !errors.Is(err, sandbox.ErrClosed) {
			t.Errorf("got %v, want ErrClosed", err)
		}
	}
}
