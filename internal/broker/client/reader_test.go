package client

import (
	"errors"
	"log/slog"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

// librdkafka refuses a poll interval below its own default session timeout, and Java does not.
func TestAScannerIgnoresAMembersProperties(t *testing.T) {
	cfg := cluster.At(rig.Cluster(t, nil).Addr())
	cfg.Properties["max.poll.interval.ms"], cfg.Properties["group.instance.id"] = 20_000, "billing-0"
	s, err := NewScanner(Target{Config: cfg, Log: slog.New(slog.DiscardHandler)})
	rig.Must(t, err)
	defer s.Close()
	if id, set := s.props["group.instance.id"]; set {
		t.Errorf("it took the instance id %s", id)
	}
}

// A consumer that has no room polls rarely, and librdkafka's statistics and requests for a token wait for that poll.
func TestVerdictsThatFindNothingDoNotUseUpAPoll(t *testing.T) {
	const records = 100
	p := Partition{Topic: "orders"}
	addr := rig.Cluster(t, map[string]int32{p.Topic: 1}).Addr()
	var messages []*kafka.Message
	for range records {
		messages = append(messages, &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: &p.Topic}})
	}
	rig.Write(t, addr, nil, messages...)
	r, err := NewReader(Target{Config: cluster.At(addr), Log: slog.New(slog.DiscardHandler)})
	rig.Must(t, err)
	defer r.Close()
	rig.Must(t, r.Start(p, 0))
	rig.Await(t, func() error {
		if r.consumer.Waiting() < records {
			return errors.New("the records have not been fetched")
		}
		return nil
	})

	for range 3 {
		r.inquiries.decide(r.inquire(r.cursors[p], silent))
	}
	if fetches, err := r.Poll(0); err != nil || len(fetches) == 0 {
		t.Fatalf("the poll gave %d fetches, and the error %v", len(fetches), err)
	}
}
