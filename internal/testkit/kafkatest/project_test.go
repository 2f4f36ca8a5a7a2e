//go:build kafka

package kafkatest

import (
	"context"
	"errors"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

const (
	patience = time.Minute
	// silence is how long nothing must happen for a broker to count as not answering.
	silence = time.Second
)

func newProducer(t *testing.T, cluster *Cluster) *kafka.Producer {
	t.Helper()
	producer, err := kafka.NewProducer(&kafka.ConfigMap{
		"bootstrap.servers": cluster.Addr(), "enable.idempotence": true, "reconnect.backoff.max.ms": 200, "log_level": 0,
	})
	must(t, err)
	t.Cleanup(producer.Close)
	return producer
}

func send(t *testing.T, producer *kafka.Producer, value string) <-chan kafka.Event {
	t.Helper()
	report := make(chan kafka.Event, 1)
	must(t, producer.Produce(&kafka.Message{TopicPartition: kafka.TopicPartition{Topic: new("orders")}, Value: []byte(value)}, report))
	return report
}

func outcome(t *testing.T, report <-chan kafka.Event) kafka.TopicPartition {
	t.Helper()
	select {
	case event := <-report:
		return event.(*kafka.Message).TopicPartition
	case <-time.After(patience):
		t.Fatal("no delivery report")
		return kafka.TopicPartition{}
	}
}

func wantOffset(t *testing.T, report <-chan kafka.Event, want kafka.Offset) {
	t.Helper()
	if got := outcome(t, report); got.Error != nil || got.Offset != want {
		t.Fatalf("delivered as %v, want offset %d", got, want)
	}
}

func wantState(t *testing.T, cluster *Cluster, want State) {
	t.Helper()
	if got := cluster.State(); got != want {
		t.Fatalf("%s is %s, want %s", cluster.Name(), got, want)
	}
}

func TestClustersFailIndependently(t *testing.T) {
	project := Start(t, Options{})
	services, err := readServices()
	must(t, err)
	for name, declared := range services {
		cluster, err := project.Service(name)
		must(t, err)
		must(t, cluster.CreateTopic("orders", 2, map[string]string{"max.message.bytes": "1000"}))
		wantError(t, cluster.CreateTopic("orders", 2, nil), "already exists")
		must(t, cluster.withAdmin(func(admin *kafka.AdminClient) error {
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			id, err := admin.ClusterID(ctx)
			if want := declared.environment[clusterID]; id != want {
				t.Errorf("%s has id %q, want %q from the compose file", name, id, want)
			}
			return err
		}))
	}
	toA, toB := newProducer(t, project.A), newProducer(t, project.B)
	wantOffset(t, send(t, toA, "first"), 0)
	wantError(t, outcome(t, send(t, newProducer(t, project.A), strings.Repeat("x", 2000))).Error, "too large")

	must(t, project.A.Kill())
	wantState(t, project.A, Exited)
	if _, err := net.Dial("tcp", project.A.Addr()); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("dialling a killed broker: %v, want it refused", err)
	}
	wantOffset(t, send(t, toB, "first"), 0)

	must(t, project.B.Freeze())
	wantState(t, project.B, Paused)
	held := send(t, toB, "second")
	select {
	case event := <-held:
		t.Fatalf("a frozen broker answered: %v", event)
	case <-time.After(silence):
	}

	must(t, project.A.Restart())
	must(t, project.A.withAdmin(probeLeaders))
	wantOffset(t, send(t, toA, "second"), 1)
	must(t, project.B.Thaw())
	wantState(t, project.B, Running)
	wantOffset(t, held, 1)

	must(t, project.B.Erase())
	must(t, project.Up())
	must(t, project.B.CreateTopic("orders", 1, nil))

	must(t, project.A.Freeze())
	must(t, project.Down())
	wantState(t, project.A, Exited)
	wantState(t, project.B, Exited)
}

func TestBrokerThatCannotStartSaysWhy(t *testing.T) {
	project := New(t, Options{Environment: map[string]string{"KAFKA_NUM_PARTITIONS": "many"}})
	wantError(t, project.A.Restart(), "num.partitions")
}
