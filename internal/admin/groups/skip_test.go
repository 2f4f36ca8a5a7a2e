package groups

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/internal/testkit/scenario"
	"github.com/dualkafka/dualkafka/merge"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// crashAt runs a member whose handler fails on a value, and requires those that it finished before.
func (s *stage) crashAt(poison, want string) {
	s.t.Helper()
	c, err := merge.Open(s.consumerOptions())
	rig.Must(s.t, err)
	failure := errors.New("poison")
	var words []string
	err = c.Run(rig.Context(s.t), func(_ context.Context, batch *merge.Batch) error {
		for i, r := range batch.Records {
			if string(r.Value) == poison {
				return failure
			}
			words = append(words, string(r.Value))
			batch.Done(i + 1)
		}
		return nil
	})
	if got := strings.Join(words, " "); !errors.Is(err, failure) || got != want {
		s.t.Fatalf("finished %q, want %q: %v", got, want, err)
	}
}

func (s *stage) planSkip(count int, want string) *Skip {
	s.t.Helper()
	k, err := PrepareSkip(rig.Context(s.t), s.options(topic), SkipRequest{Count: count})
	rig.Must(s.t, err)
	s.t.Cleanup(k.Close)
	var words []string
	for _, r := range k.Records {
		words = append(words, string(r.Value))
	}
	equal(s.t, "the records to skip", strings.Join(words, " "), want)
	return k
}

func (s *stage) skip(count int, want string) *Skip {
	s.t.Helper()
	k := s.planSkip(count, want)
	rig.Must(s.t, k.Execute(rig.Context(s.t)))
	return k
}

// writeScenario appends records in the notation of the merge's scenarios, which has times and ids.
func (s *stage) writeScenario(words string, to ...cluster.Name) {
	var messages []*kafka.Message
	for _, r := range scenario.Records(strings.Fields(words)) {
		messages = append(messages, &kafka.Message{
			TopicPartition: kafka.TopicPartition{Topic: new(topic)}, Value: []byte(r.Word), Headers: []kafka.Header{{Key: stamp.Header, Value: r.Header}},
		})
	}
	for _, c := range to {
		rig.Write(s.t, s.addrs[c], nil, messages...)
	}
}

func TestSkipPassesOneRecordInBothLanes(t *testing.T) { skipOne(newStage(t, 1)) }

func skipOne(s *stage) {
	s.write("x1 x1-3 x2-3 x5", a) // Resends set the offsets apart, and each cluster lacks a record.
	s.write("x1-4", b)
	s.crashAt("x3", "x1 x2")
	before := s.committed(a)
	s.planSkip(2, "x3 x4")
	equal(s.t, "the commit after a plan", s.committed(a), before)
	equal(s.t, "written", fmt.Sprint(s.skip(1, "x3").Written), "[a b]")
	s.want("x4 x5")
}

func TestEitherClusterIsEnoughAfterASkip(t *testing.T) {
	for _, lost := range []cluster.Name{a, b} {
		t.Run(lost.String(), func(t *testing.T) {
			s := newStage(t, 1)
			// The poison record lies behind another writer's in b, so no offset there can pass it alone.
			s.writeScenario("p1:1@1 p1:2@2 q1:1@3 p1:3@4", a)
			s.writeScenario("p1:1@1 q1:1@3 p1:2@2 p1:3@4", b)
			s.reset(merge.Earliest(), topic)
			s.skip(2, "p1:1 p1:2")
			s.clusters[lost].Kill()
			s.want("q1:1 p1:3")
		})
	}
}

func TestSkipWithAClusterDownLosesNothingThatOnlyThatOneHas(t *testing.T) {
	s := newStage(t, 1)
	s.write("x1 x3-4", a)
	s.reset(merge.Earliest(), topic)
	s.write("x1-4", b)
	s.clusters[b].Kill()
	k := s.skip(2, "x1 x3")
	if warnings := strings.Join(k.Warnings, "\n"); !strings.Contains(warnings, "seq 2-2") || len(k.Written) != 1 {
		t.Errorf("written to %v, with the warnings %s", k.Written, warnings)
	}
	rig.Must(t, s.clusters[b].Restart())
	if got := strings.Join(s.consume(), " "); got != "x2 x4" && got != "x4 x2" {
		t.Errorf("delivered %q", got)
	}
}

func TestSkipPassesAnUnstampedRecordOfAPlainConsumersGroup(t *testing.T) {
	s := newStage(t, 1)
	s.write("one poison three", a)
	s.commit(a, 1, "")
	s.skip(1, "poison")
	s.want("three")
}

func TestASkippedRecordCanBeSentAnewUnderItsID(t *testing.T) {
	s := newStage(t, 1)
	s.writeScenario("p1:1@1#i p1:2@2#k p1:3@3#k p1:4@4", a, b)
	s.crashAt("p1:2", "p1:1")
	s.skip(2, "p1:2")
	s.want("p1:3 p1:4")
}

func TestSkipKeepsTheStreamsThatDoNotFitInACommit(t *testing.T) {
	s := newStage(t, 1)
	s.write("x1-3", a, b)
	s.crashAt("x2", "x1")
	s.clusters[b].Kill()
	s.clusters[a].Fake().Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Err: kerr.OffsetMetadataTooLarge, Count: 1})
	k := s.planSkip(1, "x2")
	for i := range 500 {
		stream := k.after.Streams[0]
		stream.StreamID = checkpoint.StreamID{Producer: stamp.ID(1000 + i), Epoch: 1, Run: 1}
		k.after.Streams = append(k.after.Streams, stream)
	}
	rig.Must(t, k.Execute(rig.Context(t)))
	s.skip(1, "x3")
	equal(t, "streams", s.describe().Partitions[0].Streams, 501)
}

func TestSkipDoesNotOverwriteWhatHappenedSinceItsPlan(t *testing.T) {
	s := newStage(t, 1)
	s.write("x1-3", a, b)
	s.crashAt("x2", "x1")
	k := s.planSkip(1, "x2")
	s.reset(merge.Earliest())
	if err := k.Execute(rig.Context(t)); !errors.Is(err, ErrOtherRecord) {
		t.Errorf("after a reset: %v", err)
	}
	s.want("x1 x2 x3")
}

func TestOneClusterIsEnoughToTakeASkip(t *testing.T) {
	s := newStage(t, 1)
	s.write("x1-3", a, b)
	s.crashAt("x1", "")
	deny := kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Err: kerr.TopicAuthorizationFailed, Count: -1}
	s.clusters[a].Fake().Fault(deny)
	if k := s.skip(1, "x1"); fmt.Sprint(k.Written) != "[b]" || len(k.Warnings) != 1 {
		t.Errorf("written to %v, with the warnings %q", k.Written, k.Warnings)
	}
	s.clusters[b].Fake().Fault(deny)
	if err := s.planSkip(1, "x2").Execute(rig.Context(t)); !errors.Is(err, ErrUnconfirmed) {
		t.Errorf("with both refusing: %v", err)
	}
}
