//go:build kafka

package dualwrite_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/testkit/kafkatest"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

// wantSpillsAlone requires that cluster a takes nothing for the sick shards and says so in these words, that their
// records wait on disk, and that the sound ones reach both clusters without it. Cluster a may be owed only
// records of the sick ones beforehand.
func (r *trial) wantSpillsAlone(sick, sound []shard, words ...string) {
	r.t.Helper()
	const each = 1000
	before, began := r.Status(), time.Now()
	owed := int(before.Clusters[cluster.A].Backlog) + each*len(sick)
	r.feed(each, slices.Concat(sick, sound)...)
	r.flush()
	r.awaitBacklog(owed, 0)
	r.logRate("as the outage begins", each*len(sound), began)
	r.await(fmt.Sprintf("a stalled by %q, with its backlog on disk", words), func(s dualwrite.Status) bool {
		a := s.Clusters[cluster.A]
		for _, word := range words {
			if a.Err == nil || !strings.Contains(a.Err.Error(), word) {
				return false
			}
		}
		return a.State == dualwrite.Stalled && s.Clusters[cluster.B].State == dualwrite.Healthy &&
			s.Spilled-before.Spilled >= uint64(each*len(sick))
	})

	// A busy machine can make any record overdue, so one round that stays off the disk is proof enough.
	rig.Await(r.t, func() error {
		spilled, began := r.Status().Spilled, time.Now()
		r.feed(each, sound...)
		if more := r.awaitBacklog(owed, 0).Spilled - spilled; more > 0 {
			return fmt.Errorf("%d records of sound partitions were spilled", more)
		}
		r.logRate("beside the outage", each*len(sound), began)
		return nil
	})
	r.flush()
	r.wantReceipts(0, r.next, "any receipt", func(dualwrite.Receipt) bool { return true })
}

// wantRefilled sends more behind the backlog, and requires that the outage was never taken for a verdict.
func (r *trial) wantRefilled(shards ...shard) {
	r.t.Helper()
	r.feed(200, shards...)
	if s := r.finish(); s.DeadLetters+s.GivenUp+s.Clusters[cluster.A].Refused+s.Clusters[cluster.B].Refused > 0 {
		r.t.Errorf("an outage cost records: %+v", s)
	}
}

func missingTopicSpillsAlone(t *testing.T, project *kafkatest.Project) {
	r := newTrial(t, project)
	sound, name := r.create("sound", 2, nil), r.topicName("sick")
	sick := []shard{{name, 0}, {name, 1}}
	rig.Must(t, project.B.CreateTopic(name, len(sick), nil))
	r.wantSpillsAlone(sick, sound, name, kafka.ErrUnknownTopicOrPart.String())

	rig.Must(t, project.A.CreateTopic(name, len(sick), nil))
	r.wantRefilled(sick...)
}

// A topic that may not be written looks well in metadata, so only its deliveries fail. One that may not even be
// described fails in both.
func deniedTopicSpillsAlone(t *testing.T, project *kafkatest.Project) {
	for name, operation := range map[string]kafka.ACLOperation{"no-write": kafka.ACLOperationWrite, "no-access": kafka.ACLOperationAll} {
		t.Run(name, func(t *testing.T) {
			r := newTrial(t, project)
			sound, sick := r.create("sound", 2, nil), r.create("sick", 2, nil)
			r.feed(100, sick...)
			r.awaitNoBacklog()

			rig.Must(t, project.A.Deny(sick[0].topic, operation))
			r.wantSpillsAlone(sick, sound, sick[0].topic, kafka.ErrTopicAuthorizationFailed.String())

			rig.Must(t, project.A.Allow(sick[0].topic))
			r.wantRefilled(sick...)
		})
	}
}

// Each of two writers has a topic whose partition 1 needs the second broker: as its only replica, or to make up
// min.insync.replicas. Kafka caps that setting at the number of replicas, so partition 0 does with one.
func lostBrokerSpillsOnlyItsPartitions(t *testing.T, project *kafkatest.Project) {
	a := project.A
	cases := []struct {
		name     string
		replicas []int32
		refusal  kafka.ErrorCode // what a plain producer is told
		*trial
		sick, sound []shard
	}{
		{name: "under-replicated", replicas: []int32{kafkatest.FirstBroker, kafkatest.SecondBroker}, refusal: kafka.ErrNotEnoughReplicas},
		{name: "leaderless", replicas: []int32{kafkatest.SecondBroker}, refusal: kafka.ErrMsgTimedOut},
	}
	for i := range cases {
		c := &cases[i]
		c.trial = newTrial(t, project)
		shards := c.create(c.name, 2, map[string]string{"min.insync.replicas": "2"})
		c.sick, c.sound = shards[1:], append(c.create(c.name+"-other", 1, nil), shards[0])
	}
	rig.Must(t, a.StartSecondBroker())
	for _, c := range cases {
		rig.Must(t, a.Place(c.sick[0].topic, c.sick[0].partition, c.replicas...))
		c.feed(100, slices.Concat(c.sick, c.sound)...)
		c.awaitNoBacklog()
	}

	// Until the dead broker is fenced, a leader appends records that it then cannot confirm.
	rig.Must(t, a.KillSecondBroker())
	for _, c := range cases {
		c.feed(300, c.sick...)
	}
	rig.Must(t, a.AwaitSecondBrokerFenced())
	for _, c := range cases {
		if got := plainRefusal(t, a.Addr(), c.sick[0], c.refusal == kafka.ErrMsgTimedOut); got != c.refusal {
			t.Fatalf("%s: a plain producer got %q, want %q", c.name, got, c.refusal)
		}
		c.wantSpillsAlone(c.sick, c.sound, fmt.Sprintf("topic %q, partition 1", c.sick[0].topic))
		t.Logf("%s: %v", c.name, c.Status().Clusters[cluster.A].Err)
	}

	rig.Must(t, a.StartSecondBroker())
	for _, c := range cases {
		c.wantRefilled(slices.Concat(c.sick, c.sound)...)
	}
}

// plainRefusal returns what a producer that never retries is told. With no broker to ask, it can only time out.
func plainRefusal(t *testing.T, addr string, to shard, leaderless bool) kafka.ErrorCode {
	t.Helper()
	timeout := rig.Patience
	if leaderless {
		timeout = time.Second
	}
	producer, err := kafka.NewProducer(&kafka.ConfigMap{
		"bootstrap.servers": addr, "acks": "all", "retries": 0, "delivery.timeout.ms": int(timeout.Milliseconds()), "log_level": 0,
	})
	rig.Must(t, err)
	defer producer.Close()
	report := make(chan kafka.Event, 1)
	rig.Must(t, producer.Produce(&kafka.Message{TopicPartition: kafka.TopicPartition{Topic: &to.topic, Partition: to.partition}}, report))
	return client.Code((<-report).(*kafka.Message).TopicPartition.Error)
}
