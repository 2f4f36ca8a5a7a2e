package merge_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/internal/testkit/scenario"
	"github.com/dualkafka/dualkafka/merge"
)

var errPoison = errors.New("poison")

// failOn fails on each batch that has one of the words, and never calls Done.
func failOn(words ...string) func(context.Context, *merge.Batch) error {
	return func(_ context.Context, b *merge.Batch) error {
		if slices.ContainsFunc(b.Records, func(r merge.Record) bool { return slices.Contains(words, string(r.Value)) }) {
			return errPoison
		}
		return nil
	}
}

func always(action merge.Action) func(*merge.Options) {
	return func(o *merge.Options) { o.OnFailure = func(*merge.Failure) merge.Action { return action } }
}

var shortMaxPoll = property("max.poll.interval.ms", "6000")

func (c *consumer) awaitAttempts(n int) {
	c.t.Helper()
	c.awaitStatus(fmt.Sprint(n, " attempts"), func(s merge.Status) bool {
		return slices.ContainsFunc(s.Partitions, func(p merge.PartitionStatus) bool { return p.Attempts >= n })
	})
}

func TestRunsErrorNamesTheRecord(t *testing.T) {
	s := newStage(t, 1)
	s.write("ab", "p1:1 p1:2 p1:3")
	err := s.run(failOn("p1:2"), always(merge.Stop())).wait()
	f, ok := errors.AsType[*merge.Failure](err)
	if !ok || !errors.Is(err, errPoison) || string(f.Record.Value) != "p1:2" ||
		!strings.Contains(err.Error(), fmt.Sprintf(`topic "orders", partition 0, stamp %s`, f.Record.Stamp)) {
		t.Fatalf("got %v", err)
	}
	err = s.run(failOn("p1:2")).wait()
	if f, ok := errors.AsType[*merge.Failure](err); !ok || string(f.Record.Value) != "p1:2" {
		t.Fatalf("without a policy, got %v", err)
	}
	s.want("p1:2 p1:3")
}

func TestOnlyTheRecordAtFaultIsSkipped(t *testing.T) {
	s := newStage(t, 1)
	s.write("ab", "p1:1 p1:2 p1:3 p1:4 p1:6 p1:7 p1:8 p1:9")
	var asked []string
	c := s.run(failOn("p1:4", "p1:7"), untilEnd, func(o *merge.Options) {
		o.OnFailure = func(f *merge.Failure) merge.Action {
			asked = append(asked, fmt.Sprintf("%s/%d", f.Record.Value, f.Attempts))
			if f.Attempts < 2 {
				return merge.Retry(0, 0)
			}
			return merge.Skip()
		}
	})
	rig.Must(t, c.wait())
	c.await("p1:1 p1:2 p1:3 p1:6 p1:8 p1:9")
	if got := strings.Join(asked, " "); got != "p1:4/1 p1:4/2 p1:7/1 p1:7/2" || len(c.gaps) != 1 || c.Status().Skipped != 2 {
		t.Errorf("asked about %s; gaps %v; %+v", got, c.gaps, c.Status())
	}
	s.want("")
}

func TestTheCheckpointOfARetriedRecordCoversNoLaterOne(t *testing.T) {
	s := newStage(t, 1)
	s.write("ab", "p1:1 p1:2 p1:3 p1:4 p1:5")
	var kept []byte
	c := s.run(func(ctx context.Context, b *merge.Batch) error {
		err := failOn("p1:4")(ctx, b)
		if err == nil {
			kept = b.Checkpoint()
		}
		return err
	}, always(merge.Retry(time.Hour, time.Hour)))
	c.awaitAttempts(1)
	c.stop()
	s.want("p1:4 p1:5", func(o *merge.Options) {
		o.Load = func(context.Context, string, int32) ([]byte, error) { return kept, nil }
	})
}

func TestAPartitionWaitsOutADeadDownstream(t *testing.T) {
	s := newStage(t, 2)
	s.write("ab", "p1:1 p1:2 p1:3")
	var back atomic.Bool
	c := s.run(func(_ context.Context, b *merge.Batch) error {
		if b.Partition == 0 && !back.Load() {
			return errPoison
		}
		return nil
	}, shortMaxPoll, always(merge.Retry(9*time.Second, 9*time.Second))) // one pause is longer than max.poll.interval.ms
	c.awaitAttempts(1)
	s.appendTo(0, 1, scenario.Records([]string{"q1:1"}))
	c.await("q1:1")
	back.Store(true)
	c.await("q1:1 p1:1 p1:2 p1:3")
	if after := c.Status(); after.Group.Rebalances != 1 || after.Group.Lost != 0 || after.Partitions[0].Attempts != 0 {
		t.Errorf("%+v", after)
	}
}

// writerFunc stands in for a writer.
type writerFunc func(context.Context, *kafka.Message) error

func (f writerFunc) ProduceSync(ctx context.Context, msg *kafka.Message) (struct{}, error) {
	return struct{}{}, f(ctx, msg)
}

func TestAWaitingPartitionIsHandedOver(t *testing.T) {
	silent := writerFunc(func(ctx context.Context, _ *kafka.Message) error { <-ctx.Done(); return ctx.Err() })
	for name, action := range map[string]merge.Action{"retry": merge.Retry(time.Hour, time.Hour), "dead letter": merge.DeadLetter(silent, "dead")} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t, 2)
			s.write("ab", "p1:1")
			s.appendTo(0, 1, scenario.Records([]string{"q1:1"}))
			first := s.run(failOn("p1:1", "q1:1"), always(action))
			first.awaitStatus("two failures", func(s merge.Status) bool { return s.Failures == 2 })
			second := s.start()
			second.awaitCount(1)
			first.stop()
			second.awaitCount(2)
			if status := first.Status(); status.Group.Lost != 0 || status.DeadLettered != 0 {
				t.Errorf("%+v", status)
			}
		})
	}
}

func TestARecordIsNotFinishedWithoutItsDeadLetter(t *testing.T) {
	s := newStage(t, 1)
	s.write("ab", "p1:1 p1:2")
	errRefused := errors.New("refused")
	refusing := writerFunc(func(context.Context, *kafka.Message) error { return errRefused })
	err := s.run(failOn("p1:1"), func(o *merge.Options) {
		o.OnFailure = func(f *merge.Failure) merge.Action {
			if errors.Is(f.DeadLetterErr, errRefused) {
				return merge.Stop()
			}
			return merge.DeadLetter(refusing, "dead")
		}
	}).wait()
	if f, ok := errors.AsType[*merge.Failure](err); !ok || f.Attempts != 2 {
		t.Fatalf("got %v", err)
	}
	if err := s.run(failOn("p1:1"), always(merge.DeadLetter(refusing, s.topic))).wait(); !errors.Is(err, errPoison) {
		t.Fatalf("with its own topic for dead letters, got %v", err)
	}
	s.want("p1:1 p1:2")
}

func TestADeadLetterTellsItsStoryOnce(t *testing.T) {
	t.Parallel()
	topics := map[string]int32{"orders": 1, "dead": 1}
	s := &stage{t: t, topic: "orders", addrs: [2]string{rig.Cluster(t, topics).Addr(), rig.Cluster(t, topics).Addr()}}
	w, err := dualwrite.Open(dualwrite.Options{Dir: t.TempDir(), A: cluster.At(s.addrs[0]), B: cluster.At(s.addrs[1]), Logger: slog.New(slog.DiscardHandler)})
	rig.Must(t, err)
	defer func() { rig.Must(t, w.Close(context.Background())) }()
	for _, value := range []string{"bad", "worse", "mended", "repeated"} {
		msg := &kafka.Message{
			TopicPartition: kafka.TopicPartition{Topic: &s.topic}, Key: []byte("k"), Value: []byte(value),
			Headers: []kafka.Header{{Key: "trace", Value: []byte("t")}, {Key: "dead-letter-error", Value: []byte("an older one")}},
		}
		dualwrite.SetID(msg, "payment-17")
		rig.Must(t, w.Produce(t.Context(), msg, nil))
	}
	rig.Must(t, w.DrainAll(t.Context()))

	for range 2 { // with no group, the second repeats the first, as after a crash
		c := s.run(func(ctx context.Context, b *merge.Batch) error {
			if failOn("bad", "worse")(ctx, b) != nil {
				return errors.New("\xff " + strings.Repeat("€", 1000))
			}
			return nil
		}, untilEnd, always(merge.DeadLetter(w, "dead")), func(o *merge.Options) { o.Group = "" })
		rig.Must(t, c.wait())
		if !slices.Equal(c.words, []string{"mended"}) || c.Status().DeadLettered != 2 {
			t.Fatalf("got %v; %+v", c.words, c.Status())
		}
	}
	rig.Must(t, w.DrainAll(t.Context()))

	var letters []merge.Record
	s.topic = "dead"
	rig.Must(t, s.run(func(_ context.Context, b *merge.Batch) error { letters = append(letters, b.Records...); return nil }, untilEnd).wait())
	if len(letters) != 2 || string(letters[1].Key)+string(letters[1].Value) != "kworse" {
		t.Fatalf("got %+v", letters)
	}
	got := map[string]string{}
	for _, h := range letters[1].Headers {
		got[strings.TrimPrefix(h.Key, "dead-letter-")] += string(h.Value)
	}
	for name, want := range map[string]string{"trace": "t", "topic": "orders", "partition": "0", "offset": "1", "id": "payment-17", "attempts": "1"} {
		if got[name] != want {
			t.Errorf("%s is %q, want %q", name, got[name], want)
		}
	}
	if why := got["error"]; !utf8.ValidString(why) || len(why) > 1024 || !strings.HasPrefix(why, "\uFFFD €") || got["stamp"] == "" {
		t.Errorf("got %q", got)
	}
}

func TestAPausedPartitionWaitsForResume(t *testing.T) {
	s := newStage(t, 2)
	s.write("ab", "p1:1 p1:2")
	opened := make(chan *consumer, 1)
	self := sync.OnceValue(func() *consumer { return <-opened })
	c := s.run(func(_ context.Context, b *merge.Batch) error {
		if string(b.Records[0].Value) == "p1:1" { // a group's first batch has one record
			self().Pause(b.Topic, b.Partition)
		}
		return nil
	})
	opened <- c
	c.await("p1:1")
	s.appendTo(0, 1, scenario.Records([]string{"q1:1"}))
	c.await("p1:1 q1:1")
	c.awaitStatus("a pause", func(s merge.Status) bool { return s.Partitions[0].Paused && !s.Partitions[1].Paused })
	c.Resume(s.topic, 0)
	c.await("p1:1 q1:1 p1:2")
}

func TestAHandlersContextSaysWhyItEnded(t *testing.T) {
	for _, want := range []error{merge.ErrStopping, merge.ErrHandlerStuck} {
		t.Run(want.Error(), func(t *testing.T) {
			s := newStage(t, 1)
			s.write("ab", "p1:1")
			entered, cause := make(chan struct{}), make(chan error, 1)
			var once sync.Once
			c := s.run(func(ctx context.Context, _ *merge.Batch) (err error) {
				once.Do(func() {
					close(entered)
					<-ctx.Done()
					cause <- context.Cause(ctx)
					err = errPoison // as a client might say, that does not wrap the context's error
				})
				return err
			}, always(merge.Skip()), func(o *merge.Options) {
				if errors.Is(want, merge.ErrHandlerStuck) {
					shortMaxPoll(o)
				}
			})
			<-entered
			if errors.Is(want, merge.ErrStopping) {
				c.cancel()
			}
			if got := <-cause; !errors.Is(got, want) || !errors.Is(got, context.Canceled) {
				t.Errorf("got %v", got)
			}
			c.stop()
			if c.Status().Skipped != 0 {
				t.Error("a record was skipped for an interruption")
			}
		})
	}
}

func TestPartitionsThatWaitStayWithinTheBudget(t *testing.T) {
	const waiting, each = 12, 400
	s := newStage(t, waiting+1)
	var records []scenario.Record
	for n := range each {
		records = append(records, scenario.Records([]string{fmt.Sprintf("p1:%d", n+1)})...)
		records[n].Word += strings.Repeat(".", 2000)
	}
	for p := range int32(waiting + 1) {
		s.appendTo(0, p, records)
	}
	var parked atomic.Int64
	c := s.run(func(_ context.Context, b *merge.Batch) error {
		if b.Partition == waiting {
			return nil
		}
		parked.Add(int64(len(b.Records)) * 2000)
		return errPoison
	}, always(merge.Retry(time.Hour, time.Hour)), func(o *merge.Options) { o.Group, o.MaxMemory = "", 4<<20 })
	c.awaitCount(each)
	c.awaitStatus("all others waiting", func(s merge.Status) bool {
		return !slices.ContainsFunc(s.Partitions, func(p merge.PartitionStatus) bool { return p.Partition != waiting && p.Attempts == 0 })
	})
	if kept := parked.Load(); kept > 300<<10 {
		t.Errorf("the batches that wait have %d bytes", kept)
	}
}

func TestAHandlerThatWritesOverARecordSpoilsNoRetryAndNoDeadLetter(t *testing.T) {
	s := newStage(t, 1)
	s.write("ab", "p1:1")
	var seen []string
	writer := writerFunc(func(_ context.Context, msg *kafka.Message) error {
		seen = append(seen, string(msg.Value))
		return nil
	})
	c := s.run(func(_ context.Context, b *merge.Batch) error {
		seen = append(seen, string(b.Records[0].Value))
		clear(b.Records[0].Value) // as decrypting in place would
		return errPoison
	}, untilEnd, func(o *merge.Options) {
		o.OnFailure = func(f *merge.Failure) merge.Action {
			if f.Attempts == 1 {
				return merge.Retry(0, 0)
			}
			return merge.DeadLetter(writer, "dead")
		}
	})
	rig.Must(t, c.wait())
	if want := []string{"p1:1", "p1:1", "p1:1"}; !slices.Equal(seen, want) {
		t.Errorf("two attempts and the dead letter had %q", seen)
	}
}
