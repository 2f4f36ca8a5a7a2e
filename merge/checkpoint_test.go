package merge_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/internal/testkit/scenario"
	"github.com/dualkafka/dualkafka/merge"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// forget deletes a partition's commit, as its expiry would.
func (s *stage) forget(c int, partition int32) {
	s.t.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(s.addrs[c]))
	rig.Must(s.t, err)
	defer client.Close()
	request := kmsg.OffsetDeleteRequest{Group: s.options().Group, Topics: []kmsg.OffsetDeleteRequestTopic{
		{Topic: s.topic, Partitions: []kmsg.OffsetDeleteRequestTopicPartition{{Partition: partition}}},
	}}
	if response, err := request.RequestWith(rig.Context(s.t), client); err != nil || response.ErrorCode != 0 || response.Topics[0].Partitions[0].ErrorCode != 0 {
		s.t.Fatal(response, err)
	}
}

func load(kept []byte) func(*merge.Options) {
	return func(o *merge.Options) {
		o.Load = func(context.Context, string, int32) ([]byte, error) { return kept, nil }
	}
}

func TestTheApplicationsCheckpointBeatsTheGroups(t *testing.T) {
	s := newStage(t, 1)
	s.write("ab", "p1:1 p1:2 p1:3")
	kept := map[string][]byte{}
	boom := errors.New("it stored p1:3, and crashed")
	c := s.run(func(_ context.Context, b *merge.Batch) error {
		kept[string(b.Records[0].Value)] = b.Checkpoint()
		if len(kept) == 3 {
			return boom
		}
		return nil
	}, load(nil), func(o *merge.Options) { o.MaxBatch = 1 })
	if err := c.wait(); !errors.Is(err, boom) {
		t.Fatal(err)
	}
	s.write("ab", "p1:4")
	s.want("p1:4", load(kept["p1:3"]))
	s.want("p1:2 p1:3 p1:4", load(kept["p1:1"]))
	s.SetDown(0, true)
	s.want("p1:3 p1:4", load(kept["p1:2"]), func(o *merge.Options) { o.Group = "" })

	for _, wrong := range []string{"junk", string(kept["p1:1"][:30])} {
		if c := s.start(load([]byte(wrong))); c.wait() == nil || !strings.Contains(c.wait().Error(), "what Load returned") || len(c.words) > 0 {
			t.Errorf("%q: %v after %v", wrong, c.wait(), c.words)
		}
	}
	if new(merge.Batch).Checkpoint() != nil {
		t.Error("a user's own batch has a checkpoint")
	}
}

func fleet(writers, seq int) (records []scenario.Record) {
	for n := range writers {
		records = append(records, scenario.Record{Word: fmt.Sprint(n, ":", seq), Header: fmt.Appendf(nil, "1:%012x:1:%012x:%d", n, n, seq)})
	}
	return records
}

func (s *stage) wantCount(n int) {
	s.t.Helper()
	c := s.start(untilEnd)
	if err := c.wait(); err != nil || len(c.words) != n || len(c.gaps) > 0 || c.Status().Forgotten > 0 {
		s.t.Fatalf("%d records, want %d; %d gaps; %v; %+v", len(c.words), n, len(c.gaps), err, c.Status())
	}
}

// tenThousandWriters leaves b with nothing but the checkpoint to tell that the first records were delivered.
func tenThousandWriters(s *stage) {
	s.Append(0, fleet(10_000, 1))
	s.wantCount(10_000)
	s.SetDown(0, true)
	s.Append(1, fleet(10_000, 1))
	s.Append(1, fleet(10_000, 2))
	s.wantCount(10_000)
	s.SetDown(0, false)
	s.Append(0, fleet(10_000, 2))
	s.wantCount(0)
}

func TestTenThousandWritersResumeExactlyOnTheOtherCluster(t *testing.T) {
	s := newStage(t, 1)
	tenThousandWriters(s)
	written := len(rig.Read(t, s.addrs[1], checkpoint.CompanionTopic))
	s.wantCount(0)
	if len(rig.Read(t, s.addrs[1], checkpoint.CompanionTopic)) != written {
		t.Error("an overflow that had not changed was written again")
	}
}

func TestALostOverflowRepeatsRecordsAndLosesNone(t *testing.T) {
	s := newStage(t, 1)
	s.Append(0, fleet(1000, 1))
	s.wantCount(1000)
	for _, c := range s.embedded {
		rig.Must(t, c.Fake().DeleteTopic(checkpoint.CompanionTopic))
		rig.Must(t, c.Fake().CreateTopic(checkpoint.CompanionTopic, 1, nil))
	}
	s.Append(1, append(fleet(1000, 1), fleet(1000, 2)...))
	c := s.start(untilEnd)
	rig.Must(t, c.wait())
	if all := strings.Join(c.words, " "); strings.Count(all, ":2") != 1000 || strings.Count(all, ":1") >= 1000 {
		t.Fatalf("%d first and %d second records", strings.Count(all, ":1"), strings.Count(all, ":2"))
	}
}

func TestAnIdleCheckpointIsWrittenAgainBeforeItCanExpire(t *testing.T) {
	s := newStage(t, 1)
	s.write("ab", "p1:1")
	c := s.start()
	s.awaitCommit(0, 1)
	s.awaitCommit(1, 1)
	for round := range 3 { // a commit that was under way could pass for the first
		_, before := s.committed(0)
		rig.Await(t, func() error {
			c.AgeCheckpoints(round + 1)
			if _, now := s.committed(0); now == before {
				return errors.New("the commit is as it was")
			}
			return nil
		})
	}
}

func TestAnAdoptedOffsetReplaysNothingBelowItFromTheOtherCluster(t *testing.T) {
	s := newStage(t, 1)
	s.write("a", "x p1:1 p1:3 p1:4")
	s.write("b", "p1:1 p1:2 p1:3 p1:4 p1:5")
	s.commit(0, 3, "")
	c := s.start(untilEnd)
	rig.Must(t, c.wait())
	if got := strings.Join(c.words, " "); got != "p1:2* p1:4 p1:5" && got != "p1:4 p1:2* p1:5" {
		t.Fatal(got)
	}
}

func TestARepairedCopyOfWhatTheGroupWasStartedPastIsSkipped(t *testing.T) {
	s := newStage(t, 1)
	s.write("a", "p1:1 p1:2")
	c := s.start(func(o *merge.Options) { o.From = merge.Latest() })
	c.awaitStart()
	for offset, r := range scenario.Records([]string{"p1:1", "p1:2"}) {
		rig.Write(t, s.addrs[1], nil, &kafka.Message{
			TopicPartition: kafka.TopicPartition{Topic: &s.topic}, Value: []byte(r.Word), Timestamp: time.Now().Add(-time.Minute),
			Headers: []kafka.Header{{Key: stamp.Header, Value: fmt.Appendf(r.Header, ":r=%d@%s", offset, c.Status().Clusters[0].ID)}},
		})
	}
	s.write("b", "q1:1")
	c.await("q1:1")
}

// As when an owner and cluster a died together, between its commit to a and its commit to b.
func TestAFormerOwnersLastCommitIsTakenInUnderTheSameClaim(t *testing.T) {
	s := newStage(t, 1)
	decoded := func(c int) checkpoint.Checkpoint {
		_, metadata := s.committed(c)
		cp, err := checkpoint.Decode(metadata)
		rig.Must(t, err)
		return cp
	}
	s.write("a", "p1:1")
	s.want("p1:1")
	s.write("a", "p1:2")
	further := decoded(0)
	further.Counter++
	further.Streams[0].Mark, further.Lanes[0].Position = 2, checkpoint.Position{Offset: 2, Read: 2}
	metadata, _ := further.Encode(checkpoint.MaxMetadata)
	s.commit(0, 2, metadata)

	s.SetDown(0, true)
	c := s.start()
	c.awaitStart()
	claim := decoded(1).Claim
	s.SetDown(0, false)
	s.write("a", "p1:3")
	c.await("p1:3")
	s.awaitCommit(0, 3)
	if now := decoded(0).Claim; now != claim {
		t.Fatalf("the claim went from %+v to %+v", claim, now)
	}
}
