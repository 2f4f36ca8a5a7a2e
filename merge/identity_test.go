package merge_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/merge"
)

// writer opens one on the stage's clusters.
func (s *stage) writer() *dualwrite.Writer {
	w, err := dualwrite.Open(dualwrite.Options{
		Dir: s.t.TempDir(), A: cluster.At(s.addrs[0]), B: cluster.At(s.addrs[1]), Ack: dualwrite.AckCluster, Logger: slog.New(slog.DiscardHandler),
	})
	rig.Must(s.t, err)
	s.t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = w.Close(ctx) // A cluster may be down.
	})
	return w
}

func (s *stage) message(value string) *kafka.Message {
	return &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: &s.topic, Partition: kafka.PartitionAny}, Value: []byte(value)}
}

// records runs a consumer to the end.
func (s *stage) records(adjust ...func(*merge.Options)) (records []merge.Record) {
	c := s.run(func(_ context.Context, b *merge.Batch) error {
		records = append(records, b.Records...)
		return nil
	}, append(adjust, untilEnd)...)
	rig.Must(s.t, c.wait())
	return records
}

func TestAPaymentThatIsRetriedOnAnotherWriterIsDeliveredOnce(t *testing.T) {
	s := newStage(t, 8)
	const id = "pay:r=0@\x00\xff"
	s.SetDown(0, true)
	s.SetDown(1, true)
	began, writers := time.Now().Truncate(time.Microsecond), []*dualwrite.Writer{s.writer(), s.writer()}
	var tries []*dualwrite.PendingError
	for try := range 3 {
		m := s.message("pay 200")
		dualwrite.SetID(m, id)
		ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
		_, err := writers[try%2].ProduceSync(ctx, m)
		cancel()
		pending, ok := errors.AsType[*dualwrite.PendingError](err)
		tries = append(tries, pending)
		if !ok || !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("got %v", err)
		}
	}
	s.SetDown(0, false)
	s.SetDown(1, false)
	for _, pending := range tries {
		if receipt, err := pending.Wait(rig.Context(t)); err != nil || receipt.Stamp.IsZero() {
			t.Fatalf("got %+v and %v", receipt, err)
		}
	}
	got := s.records()
	if len(got) != 1 || got[0].ID != id || got[0].Headers != nil || got[0].WriterTime.Before(began) || got[0].WriterTime.After(time.Now()) {
		t.Fatalf("got %+v", got)
	}
	if key, want := got[0].IdempotencyKey(), fmt.Sprintf("orders/%d/id/cGF5OnI9MEAA_w", got[0].Partition); key != want {
		t.Errorf("its key is %s, want %s", key, want)
	}
}

func TestTheWindowOfIDsRollsBackWithALoadedCheckpoint(t *testing.T) {
	s := newStage(t, 1)
	s.write("ab", "p1:1@1#x")
	var kept []byte
	rig.Must(t, s.run(func(_ context.Context, b *merge.Batch) error { kept = b.Checkpoint(); return nil }, untilEnd).wait())
	s.write("ab", "p1:2@2#y")
	s.want("p1:2")
	s.write("ab", "p1:3@3#x p1:4@4#y")
	s.want("p1:2", func(o *merge.Options) {
		o.Load = func(context.Context, string, int32) ([]byte, error) { return kept, nil }
	})
}

func TestAForwardedStampIsNoStamp(t *testing.T) {
	s := newStage(t, 3)
	w := s.writer()
	for n := range 300 {
		m := s.message(fmt.Sprint(n))
		dualwrite.SetID(m, fmt.Sprint(n))
		m.Timestamp = time.Now().Add(-time.Minute)
		rig.Must(t, w.Produce(t.Context(), m, nil))
	}
	rig.Must(t, w.DrainAll(rig.Context(t)))
	keys := map[string]bool{}
	for _, r := range s.records() {
		keys[r.IdempotencyKey()] = true
	}
	// Each goes to partition 0, headers and all. Those that came from there are given a new timestamp.
	forwarded := rig.Read(t, s.addrs[0], s.topic)
	for _, m := range forwarded {
		if m.TopicPartition.Partition == 0 {
			m.Timestamp = time.Time{}
		}
		m.TopicPartition.Partition = 0
	}
	rig.Write(t, s.addrs[0], nil, forwarded...)
	for _, r := range s.records() {
		keys[r.IdempotencyKey()] = true
		if !r.Stamp.IsZero() || r.ID != "" || r.Late {
			t.Fatalf("got %+v", r)
		}
	}
	if len(keys) != 600 {
		t.Errorf("%d different records were delivered", len(keys))
	}
}

func TestAnIdempotencyKeyNamesTheStampOrElseTheLog(t *testing.T) {
	s := newStage(t, 1)
	s.write("ab", "x p1:1")
	var keys []string
	for _, r := range s.records() {
		keys = append(keys, r.IdempotencyKey())
	}
	want := []string{"orders/0/stamp/1:000000000070:1:000000000000:1"}
	for _, lane := range s.checkpoint(0).Lanes {
		want = append(want, "orders/0/offset/0@"+lane.ClusterID+":"+lane.TopicID)
	}
	if !slices.Equal(slices.Sorted(slices.Values(keys)), slices.Sorted(slices.Values(want))) {
		t.Errorf("got %q, want %q", keys, want)
	}
}

func TestLatestSkipsNothingNewForItsOldTimestamp(t *testing.T) {
	for _, newer := range []int{1, 1500} {
		t.Run(fmt.Sprint(newer, " records"), func(t *testing.T) {
			s := newStage(t, 2)
			w, latest := s.writer(), func(o *merge.Options) { o.From = merge.Latest() }
			write := func(value string, count int) {
				for n := range 2 * count {
					m := s.message(value)
					m.TopicPartition.Partition, m.Timestamp = int32(n%2), time.Now().Add(-time.Hour)
					rig.Must(t, w.Produce(t.Context(), m, nil))
				}
				rig.Must(t, w.Flush(rig.Context(t)))
			}
			write("before", 2000)
			rig.Must(t, w.DrainAll(rig.Context(t)))
			s.SetDown(1, true)
			s.want("", latest)
			s.SetDown(1, false)
			w = (&stage{t: t, addrs: [2]string{s.addrs[1], rig.Cluster(t, nil).Addr()}}).writer() // a never gets these
			write("after", newer)
			s.want(strings.TrimSpace(strings.Repeat("after ", 2*newer)), latest)
		})
	}
}

func TestAClockThatIsAheadIsReported(t *testing.T) {
	s := newStage(t, 1)
	s.write("a", "p1:1@1 q1:1@2000000000 q1:2@2000000001")
	var log strings.Builder // the handler serialises its writes, and the consumer has ended when it is read
	c := s.start(func(o *merge.Options) { o.Logger = slog.New(slog.NewTextHandler(&log, nil)) })
	c.await("p1:1 q1:1 q1:2")
	c.stop()
	if n := c.Status().FromTheFuture; n != 2 || strings.Count(log.String(), "clock is ahead") != 1 {
		t.Errorf("%d are counted, and the log is:\n%s", n, &log)
	}
}
