package merge_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/internal/testkit/scenario"
	"github.com/dualkafka/dualkafka/merge"
)

// plain runs f on a plain consumer of the stage's group.
func (s *stage) plain(c int, f func(*kafka.Consumer, []kafka.TopicPartition)) {
	s.t.Helper()
	consumer, err := kafka.NewConsumer(&kafka.ConfigMap{"bootstrap.servers": s.addrs[c], "group.id": s.options().Group, "enable.auto.commit": false, "log_level": 0})
	rig.Must(s.t, err)
	defer func() { rig.Must(s.t, consumer.Close()) }()
	f(consumer, []kafka.TopicPartition{{Topic: &s.topic}})
}

func (s *stage) commit(c int, offset int64, metadata string) {
	s.t.Helper()
	s.plain(c, func(consumer *kafka.Consumer, tps []kafka.TopicPartition) {
		tps[0].Offset, tps[0].Metadata = kafka.Offset(offset), &metadata
		_, err := consumer.CommitOffsets(tps)
		rig.Must(s.t, err)
	})
}

func (s *stage) committed(c int) (offset int64, metadata string) {
	s.t.Helper()
	s.plain(c, func(consumer *kafka.Consumer, tps []kafka.TopicPartition) {
		tps, err := consumer.Committed(tps, int(rig.Patience.Milliseconds()))
		rig.Must(s.t, err)
		offset = int64(tps[0].Offset)
		if tps[0].Metadata != nil {
			metadata = *tps[0].Metadata
		}
	})
	return offset, metadata
}

func (s *stage) checkpoint(c int) checkpoint.Checkpoint {
	s.t.Helper()
	_, metadata := s.committed(c)
	cp, _ := checkpoint.Decode(metadata)
	return cp
}

func (s *stage) awaitCommit(c int, want int64) {
	s.t.Helper()
	rig.Await(s.t, func() error {
		if offset, _ := s.committed(c); offset != want {
			return fmt.Errorf("cluster %d has offset %d, want %d", c, offset, want)
		}
		return nil
	})
}

func TestAFailedHandlerCommitsWhatIsDone(t *testing.T) {
	s := newStage(t, 1)
	s.write("ab", "p1:1 p1:2 p1:3 p1:4 p1:5")
	boom, seen := errors.New("boom"), 0
	c := s.run(func(_ context.Context, b *merge.Batch) error {
		if seen+len(b.Records) <= 2 {
			seen += len(b.Records)
			return nil
		}
		b.Done(2 - seen)
		return boom
	})
	if err := c.wait(); !errors.Is(err, boom) {
		t.Fatalf("Run: %v", err)
	}
	s.SetDown(0, true)
	s.want("p1:3 p1:4 p1:5")
}

func TestAStopLetsTheHandlerFinish(t *testing.T) {
	s := newStage(t, 1)
	s.write("ab", "p1:1 p1:2")
	entered, stopped := make(chan struct{}), make(chan struct{})
	c := s.run(func(ctx context.Context, _ *merge.Batch) error {
		close(entered)
		<-stopped
		return ctx.Err()
	}, func(o *merge.Options) { o.MaxBatch = 1 })
	<-entered
	c.cancel()
	time.AfterFunc(100*time.Millisecond, func() { close(stopped) })
	c.stop()
	s.want("p1:2")
}

func TestAHeldRecordPinsItsOffsetButUnstampedOnesDoNotRepeat(t *testing.T) {
	s := newStage(t, 1)
	s.write("a", "p1:1 p1:3 x q1:1")
	c := s.start(func(o *merge.Options) { o.GapTimeout = time.Hour })
	c.await("p1:1 x q1:1")
	c.stop()
	if offset, _ := s.committed(0); offset != 1 || c.Status().Partitions[0].Held != 1 {
		t.Fatalf("offset %d, %+v", offset, c.Status())
	}
	s.write("b", "p1:1 p1:2")
	s.want("p1:2 p1:3")
	s.awaitCommit(0, 4)
}

func TestCheckpointsAreCommittedWhileRunningAndToAClusterThatReturns(t *testing.T) {
	s := newStage(t, 1)
	c := s.start()
	s.write("ab", "p1:1 p1:2")
	s.awaitCommit(1, 2)
	s.SetDown(1, true)
	s.write("a", "p1:3 p1:4")
	s.awaitCommit(0, 4)
	s.SetDown(1, false)
	s.write("b", "p1:3")
	s.awaitCommit(1, 3)
	c.await("p1:1 p1:2 p1:3 p1:4")
	s.embedded[0].Freeze()
	c.stop()
	s.write("b", "p1:4 p1:5")
	s.want("p1:5")
}

func TestAStopWithNoClusterSaysThatNothingWasCommitted(t *testing.T) {
	s := newStage(t, 1)
	s.write("ab", "p1:1")
	c := s.run(func(context.Context, *merge.Batch) error {
		s.SetDown(0, true)
		s.SetDown(1, true)
		return nil
	})
	c.await("p1:1")
	c.cancel()
	if err := c.wait(); !errors.Is(err, merge.ErrNotCommitted) {
		t.Fatalf("Run: %v", err)
	}
}

func TestTheNewerCheckpointOfAReturningClusterIsNotOverwritten(t *testing.T) {
	s := newStage(t, 1)
	s.write("ab", "p1:1")
	s.want("p1:1")
	s.SetDown(1, true)
	s.write("a", "p1:2 p1:3")
	s.want("p1:2 p1:3")

	s.SetDown(0, true)
	s.SetDown(1, false)
	s.write("b", "q1:1")
	c := s.start()
	c.await("q1:1")
	s.SetDown(0, false)
	s.write("a", "q1:1 p1:4")
	c.await("q1:1 p1:4")
	s.write("b", "p1:2 p1:3 p1:4 q1:2")
	c.await("q1:1 p1:4 q1:2")
}

// The consumer cannot know that the group has a checkpoint until a returns.
func TestStartingFromLatestWithoutTheCheckpointLosesNothing(t *testing.T) {
	s := newStage(t, 1)
	s.write("a", "p1:1")
	s.SetDown(1, true)
	s.want("p1:1")
	s.SetDown(1, false)
	s.write("b", "p1:1 p1:2")
	s.SetDown(0, true)
	c := s.start(func(o *merge.Options) { o.From = merge.Latest() })
	c.awaitStart()
	s.SetDown(0, false)
	c.await("p1:2")
}

func TestSwappedClustersKeepTheirOffsets(t *testing.T) {
	s := newStage(t, 1)
	s.write("a", "w x y")
	s.want("w x y")
	s.write("b", "z")
	s.want("z", func(o *merge.Options) { o.A, o.B = o.B, o.A })
}

func TestAReplacedLogIsReadFromItsStart(t *testing.T) {
	for name, replace := range map[string]func(s *stage) error{
		"cluster": func(s *stage) error { return s.embedded[0].Replace() },
		"topic": func(s *stage) error {
			return errors.Join(s.embedded[0].Fake().DeleteTopic(s.topic), s.embedded[0].Fake().CreateTopic(s.topic, 1, nil))
		},
	} {
		t.Run(name+" while stopped", func(t *testing.T) {
			s := newStage(t, 1)
			s.write("ab", "p1:1 p1:2")
			s.want("p1:1 p1:2")
			rig.Must(t, replace(s))
			s.write("a", "p1:2 p1:3 p1:4")
			s.want("p1:3 p1:4")
		})
		t.Run(name+" while running", func(t *testing.T) {
			s := newStage(t, 1)
			s.write("ab", "p1:1 p1:2")
			c := s.start()
			s.awaitCommit(0, 2)
			rig.Must(t, replace(s))
			s.write("a", "p1:2 p1:3 p1:4")
			c.await("p1:1 p1:2 p1:3 p1:4")
			s.awaitCommit(0, 3)
		})
	}
}

func TestRetentionPassingALaneLosesNothingThatTheOtherHas(t *testing.T) {
	s := newStage(t, 1)
	s.write("ab", "p1:1")
	s.want("p1:1")
	s.write("ab", "p1:2 p1:3 p1:4")
	rig.Must(t, s.embedded[0].Fake().DeleteRecords(s.topic, 0, 3))
	s.want("p1:2 p1:3 p1:4")
}

func TestAnOffsetSetByHandBeatsTheCheckpoint(t *testing.T) {
	s := newStage(t, 1)
	s.write("a", "p1:1 p1:2 p1:3")
	s.want("p1:1 p1:2 p1:3")
	s.commit(0, 1, "")
	s.want("p1:2 p1:3")
	s.want("")
}

func TestADamagedCheckpointYieldsToTheOther(t *testing.T) {
	s := newStage(t, 1)
	s.write("ab", "p1:1 p1:2")
	s.want("p1:1 p1:2")
	s.write("ab", "p1:3")
	_, metadata := s.committed(0)
	s.commit(0, 2, metadata[:len(metadata)-5])
	s.want("p1:3")
}

func TestANewerCheckpointStopsTheConsumerAndIsKept(t *testing.T) {
	s := newStage(t, 1)
	s.write("ab", "p1:1")
	s.commit(1, 0, "dualkafka2:AAAA")
	c := s.start()
	if err := c.wait(); !errors.Is(err, merge.ErrNewerCheckpoint) || len(c.words) > 0 {
		t.Fatalf("Run: %v after %v", err, c.words)
	}
	if _, metadata := s.committed(1); metadata != "dualkafka2:AAAA" {
		t.Fatal(metadata)
	}
}

func TestMoreWritersThanACheckpointHoldsWithoutACompanionTopic(t *testing.T) {
	s := newStage(t, 1)
	for _, c := range s.embedded {
		c.Fake().Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.CreateTopics}, Err: kerr.TopicAuthorizationFailed, Count: -1})
	}
	var records []scenario.Record
	for n := range 400 {
		records = append(records, scenario.Record{Word: fmt.Sprint(n), Header: fmt.Appendf(nil, "1:%012x:1:%012x:1", n, n)})
	}
	s.Append(0, records)
	s.Append(1, records[:300])
	c := s.start(untilEnd)
	rig.Must(t, c.wait())
	if len(c.words) != 400 || c.Status().Forgotten == 0 {
		t.Fatalf("%d records, %+v", len(c.words), c.Status())
	}
	s.Append(1, records[300:])
	s.want("") // those that b had yet to show were the ones kept
}

func TestAStartFromLatestWithoutTheCheckpointIsUndoneByTheNext(t *testing.T) {
	s := newStage(t, 1)
	latest := func(o *merge.Options) { o.From = merge.Latest() }
	s.write("a", "p1:1")
	s.SetDown(1, true)
	s.want("p1:1")
	s.SetDown(1, false)
	s.write("ab", "p1:2 p1:3")
	s.SetDown(0, true)
	for _, unstamped := range []string{"", "x", "y", "z"} { // until b's checkpoint has the higher counter
		s.write("b", unstamped)
		s.want(unstamped, latest)
	}
	s.SetDown(0, false)
	s.want("p1:2 p1:3", latest, func(o *merge.Options) { o.Unstamped = merge.UnstampedDrop })
}

func TestAPartitionAddedWhileTheGroupWasStoppedIsReadWhole(t *testing.T) {
	s := newStage(t, 1)
	latest := func(o *merge.Options) { o.From = merge.Latest() }
	s.want("", latest)
	rig.AddPartitions(t, s.addrs[0], s.topic, 2)
	s.appendTo(0, 1, scenario.Records([]string{"p1:1"}))
	s.want("p1:1", latest)
}
