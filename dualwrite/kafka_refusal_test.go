//go:build kafka

package dualwrite_test

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/testkit/kafkatest"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

// A poison is a kind of record that a topic with these settings refuses.
type poison struct {
	name    string
	configs map[string]string
	alter   func(*kafka.Message)
	code    kafka.ErrorCode
}

var (
	// The limit leaves room for any batch of the sound records that a trial sends with it.
	oversized = poison{
		"too-large", map[string]string{"max.message.bytes": "200000"},
		func(m *kafka.Message) { m.Value = rig.Noise(0, 250_000) }, kafka.ErrMsgSizeTooLarge,
	}
	keyless = poison{
		"no-key", map[string]string{"cleanup.policy": "compact"},
		func(m *kafka.Message) { m.Key = nil }, kafka.ErrInvalidRecord,
	}
	backdated = poison{
		"too-old", map[string]string{"message.timestamp.before.max.ms": "3600000"},
		func(m *kafka.Message) { m.Timestamp = time.Now().Add(-24 * time.Hour) }, kafka.ErrInvalidTimestamp,
	}
)

// inOneBatch lingers, so that records produced together are refused together. Its receipts never come from the
// fallback, however busy the machine.
func inOneBatch(o *dualwrite.Options) {
	o.A.Properties["linger.ms"], o.B.Properties["linger.ms"], o.Ack = 50, 50, dualwrite.AckCluster
}

// createHidden makes a topic whose settings cannot be read, so that only a broker's refusal shows them.
func (r *trial) createHidden(role string, partitions int, configs map[string]string) []shard {
	r.t.Helper()
	shards := r.create(role, partitions, configs)
	for _, c := range r.project.Clusters() {
		rig.Must(r.t, c.Deny(shards[0].topic, kafka.ACLOperationDescribeConfigs))
	}
	return shards
}

// lace produces poisoned records among sound ones: first, in the middle, side by side and last. It returns their
// numbers.
func (r *trial) lace(to shard, p poison, takers ...cluster.Name) (poisoned []int) {
	r.t.Helper()
	for _, sound := range []int{0, 40, 40, 0, 40} {
		r.feed(sound, to)
		poisoned = append(poisoned, r.offer(to, p.alter, takers...))
	}
	return poisoned
}

// wantDead requires these records, and no others, to be dead letters. The writer must be closed.
func (r *trial) wantDead(dead []int, at shard, code kafka.ErrorCode, acknowledged bool) {
	r.t.Helper()
	refused := func(err error) bool { return errors.Is(err, dualwrite.ErrRefused) && client.Code(err) == code }
	s, count := r.Status(), uint64(len(dead))
	if len(r.letters) != len(dead) || s.DeadLetters != count || s.Clusters[cluster.A].Refused != count || s.Clusters[cluster.B].Refused != count {
		r.t.Fatalf("want %d dead letters, have the events %+v and %+v", count, r.letters, s)
	}
	for n := range r.next {
		receipt, settled, err := r.result(n)
		i := slices.Index(dead, n)
		if wantErr := i >= 0 && !acknowledged; !settled || wantErr && !refused(err) || !wantErr && err != nil {
			r.t.Fatalf("record %d: settled %v, with %v; the dead are %v", n, settled, err, dead)
		}
		if i < 0 {
			continue
		}
		letter := r.letters[i]
		if (shard{letter.Topic, letter.Partition}) != at || letter.Stamp != receipt.Stamp || letter.Acknowledged != acknowledged || !refused(letter.Err) {
			r.t.Errorf("record %d has the receipt %+v, and the event %+v", n, receipt, letter)
		}
		if receipt.InA || receipt.InB {
			r.t.Errorf("record %d is in no cluster, but its receipt is %+v", n, receipt)
		}
	}
}

func refusedByBothIsADeadLetter(t *testing.T, project *kafkatest.Project) {
	for _, p := range []poison{oversized, keyless, backdated} {
		t.Run(p.name, func(t *testing.T) {
			r := newTrial(t, project, inOneBatch)
			strict := r.createHidden("strict", 1, p.configs)[0]
			dead := r.lace(strict, p)
			r.flush()
			r.feed(40, strict)
			r.finish()
			r.wantDead(dead, strict, p.code, false)
		})
	}
}

func refusedAfterItsReceiptIsAnEvent(t *testing.T, project *kafkatest.Project) {
	r := newTrial(t, project)
	strict := r.create("strict", 1, oversized.configs)[0]
	for _, c := range r.project.Clusters() {
		rig.Must(t, c.Deny(strict.topic, kafka.ACLOperationWrite, kafka.ACLOperationDescribeConfigs))
	}
	// The first record makes the topic known, so that the receipts of the rest have stamps.
	r.feed(1, strict)
	r.await("the topic routed and denied", func(s dualwrite.Status) bool {
		return client.Code(s.Clusters[cluster.A].Err) == kafka.ErrTopicAuthorizationFailed
	})
	dead := r.lace(strict, oversized)
	r.flush()
	r.wantReceipts(0, r.next, "only the fallback", onlyInFallback)

	for _, c := range r.project.Clusters() {
		rig.Must(t, c.Allow(strict.topic))
	}
	r.finish()
	r.wantDead(dead, strict, oversized.code, true)
}

func refusedByOneIsSafeAndCounted(t *testing.T, project *kafkatest.Project) {
	r := newTrial(t, project, inOneBatch)
	to := shard{r.topicName("uneven"), 0}
	rig.Must(t, project.A.CreateTopic(to.topic, 1, oversized.configs))
	rig.Must(t, project.B.CreateTopic(to.topic, 1, nil))
	large := r.lace(to, oversized, cluster.B)

	s := r.finish()
	if s.Clusters[cluster.A].Refused != uint64(len(large)) || s.Clusters[cluster.B].Refused > 0 || s.DeadLetters > 0 || len(r.letters) > 0 {
		t.Errorf("want %d refused by a and no dead letter, have %+v and the events %+v", len(large), s, r.letters)
	}
	r.wantReceipts(0, r.next, "a cluster", func(got dualwrite.Receipt) bool { return got.InA || got.InB })
	for _, n := range large {
		r.wantReceipts(n, n+1, "only b", func(got dualwrite.Receipt) bool { return got.InB && !got.InA })
	}
}

// Kafka applies max.message.bytes to the batch, so it can refuse records that are each far below it.
func limitBelowTheBatchSizeLosesNothing(t *testing.T, project *kafkatest.Project) {
	const records = 2000
	r := newTrial(t, project)
	narrow := r.createHidden("narrow", 1, map[string]string{"max.message.bytes": "20000"})[0]
	for burst := range 6 {
		began := time.Now()
		r.feed(records, narrow)
		r.awaitNoBacklog()
		r.logRate(fmt.Sprint("burst ", burst+1), records, began)
	}
	r.finish()
	r.wantDead(nil, narrow, kafka.ErrMsgSizeTooLarge, false)
}

// The first poisoned record ends both clusters' producers while they have other partitions' records in flight.
func rebuildsKeepTheOrder(t *testing.T, project *kafkatest.Project) {
	const rounds = 6
	r := newTrial(t, project, func(o *dualwrite.Options) {
		o.A.Properties["batch.num.messages"], o.B.Properties["batch.num.messages"], o.Ack = 50, 50, dualwrite.AckCluster
	})
	shards := append(r.createHidden("strict", 2, keyless.configs), r.create("bystander", 2, nil)...)
	var dead []int
	began := time.Now()
	for range rounds {
		r.feed(10, shards...)
		r.awaitNoBacklog()
		r.feed(200, shards...)
		dead = append(dead, r.offer(shards[0], keyless.alter))
		r.feed(800, shards...)
		r.awaitNoBacklog()
	}
	r.logRate("through the rebuilds", r.next, began)
	r.finish()
	r.wantDead(dead, shards[0], keyless.code, false)

	for _, c := range r.project.Clusters() {
		bystander, err := c.Producers(shards[2].topic, shards[2].partition)
		rig.Must(t, err)
		if bystander != 2 {
			t.Errorf("%s saw %d producers in %d rounds; want the bystander disturbed by the first alone", c.Name(), bystander, rounds)
		}
	}
}

// A steady stream that has fallen past the age limit must get ahead of it again, though the limit moves with time.
func onlyWhatIsTooOldIsRefused(t *testing.T, project *kafkatest.Project) {
	const limit, behind, rate = 4 * time.Second, 6 * time.Second, 500
	r := newTrial(t, project)
	dated := r.createHidden("dated", 1, map[string]string{"message.timestamp.before.max.ms": strconv.Itoa(int(limit.Milliseconds()))})[0]
	r.feed(1, dated)
	r.awaitNoBacklog()

	// This is the backlog that an outage leaves.
	first, began := r.next, time.Now().Add(-behind)
	timestamp := func(n int) time.Time { return began.Add(time.Duration(n-first) * time.Second / rate) }
	rig.Await(t, func() error {
		for n := r.next; timestamp(n).Before(time.Now()); n++ {
			r.offer(dated, func(m *kafka.Message) { m.Timestamp = timestamp(n) })
		}
		if s := r.Status(); s.Clusters[cluster.A].Backlog+s.Clusters[cluster.B].Backlog > 50 {
			return fmt.Errorf("the stream is not current: %+v", s)
		}
		return nil
	})
	r.flush()
	s := r.awaitNoBacklog()
	expired := int((time.Since(began) - limit + time.Second/2) * rate / time.Second)
	t.Logf("current after %v, with %d and %d refused", time.Since(began)-behind, s.Clusters[cluster.A].Refused, s.Clusters[cluster.B].Refused)
	for c, status := range s.Clusters {
		refused := int(status.Refused)
		if refused < int((behind-limit)*rate/time.Second) || refused > expired || first+refused == r.next {
			t.Errorf("%s refused %d of %d, and %d have grown too old by now", status.Name, refused, r.next, expired)
		}
		r.want[c][dated] = append(r.want[c][dated], span(first+refused, r.next)...)
	}
	r.finish()
	for _, letter := range r.letters {
		if client.Code(letter.Err) != kafka.ErrInvalidTimestamp {
			t.Fatal(letter.Err)
		}
	}
}
