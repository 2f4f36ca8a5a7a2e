package merge_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualtest"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/internal/testkit/scenario"
	"github.com/dualkafka/dualkafka/merge"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

func TestWrongOptionsAreAllNamed(t *testing.T) {
	t.Parallel()
	_, err := merge.Open(merge.Options{
		A:          cluster.Config{Properties: kafka.ConfigMap{"enable.auto.commit": true, "auto.offset.reset": "latest", "fetch.min.byts": 1}},
		Topics:     []string{"no spaces"},
		InstanceID: "x", Late: 7, Unstamped: merge.UnstampedB, GapTimeout: -1, MaxBatch: -1, MaxMemory: 1 << 20,
	})
	for _, name := range []string{
		"bootstrap.servers", "enable.auto.commit", "auto.offset.reset", "fetch.min.byts",
		"Topics", "InstanceID", "Late", "Unstamped", "GapTimeout", "MaxBatch", "MaxMemory",
	} {
		if !errors.Is(err, merge.ErrOptions) || !strings.Contains(err.Error(), name) {
			t.Errorf("%s is not named in: %v", name, err)
		}
	}
}

func TestTheSameClusterUnderAnotherName(t *testing.T) {
	s := newStage(t, 1)
	c, err := merge.Open(s.options(func(o *merge.Options) { o.B = cluster.At(strings.Replace(s.addrs[0], "127.0.0.1", "localhost", 1)) }))
	if err == nil { // a machine so busy that Open stopped waiting
		err = c.Run(rig.Context(t), func(context.Context, *merge.Batch) error { return nil })
	}
	if !errors.Is(err, cluster.ErrSame) {
		t.Fatal(err)
	}
}

func TestARecordKeepsAllButItsStamp(t *testing.T) {
	s := newStage(t, 2)
	const text = "1:9f2c41d07ab3:1:5be0c6a1d944:1"
	at, other := time.UnixMilli(1798156800000), kafka.Header{Key: "h", Value: []byte("v")}
	rig.Write(t, s.addrs[1], nil, &kafka.Message{
		TopicPartition: kafka.TopicPartition{Topic: &s.topic, Partition: 1}, Key: []byte{}, Timestamp: at,
		Headers: []kafka.Header{{Key: stamp.Header, Value: []byte("garbage")}, other, {Key: stamp.Header, Value: []byte(text)}},
	})
	var got []merge.Record
	rig.Must(t, s.run(func(_ context.Context, b *merge.Batch) error { got = append(got, b.Records...); return nil }, untilEnd).wait())
	parsed, _ := stamp.Parse([]byte(text))
	want := []merge.Record{{Topic: s.topic, Partition: 1, Key: []byte{}, Headers: []kafka.Header{other}, Timestamp: at, Stamp: parsed, Cluster: cluster.B}}
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v", got)
	}
}

func TestAFrozenClusterHoldsUpNoDelivery(t *testing.T) {
	s := newStage(t, 1)
	c := s.start(func(o *merge.Options) { o.GapTimeout = time.Hour })
	s.write("ab", "p1:1")
	c.await("p1:1")
	s.embedded[0].Freeze()
	s.write("b", "p1:2 p1:3")
	c.await("p1:1 p1:2 p1:3")
	c.awaitStatus("a down", func(s merge.Status) bool { return !s.Clusters[cluster.A].Reachable && s.Clusters[cluster.A].Err != nil })
	s.embedded[0].Thaw()
	s.write("a", "p1:2 p1:3 p1:4")
	c.await("p1:1 p1:2 p1:3 p1:4")
}

func TestAHoldTimesOutAndItsGapIsReported(t *testing.T) {
	s := newStage(t, 1)
	c := s.start(func(o *merge.Options) { o.GapTimeout = 50 * time.Millisecond })
	s.write("a", "p1:1 p1:4")
	c.await("p1:1 p1:4")
	s.write("b", "p1:3")
	c.await("p1:1 p1:4 p1:3*")
	c.stop()
	const want = "[topic orders partition 0 stream 000000000070:1:000000000000 seq 2-3]"
	if got, status := fmt.Sprint(c.gaps), c.Status(); got != want || status.Gaps != 1 || status.Late != 1 || status.Partitions[0].OpenGaps != 1 {
		t.Fatalf("%s, %+v", got, status)
	}
}

func TestUnstampedFailStopsAtTheRecord(t *testing.T) {
	s := newStage(t, 1)
	s.write("a", "p1:1 x p1:2")
	c := s.start(func(o *merge.Options) { o.Unstamped = merge.UnstampedFail })
	if err := c.wait(); !errors.Is(err, merge.ErrUnstamped) || !strings.Contains(err.Error(), "offset 1") {
		t.Fatal(err)
	}
	s.want("x p1:2")
}

func TestUntilEndWithNothingToRead(t *testing.T) {
	s := newStage(t, 1)
	err := s.start(untilEnd, func(o *merge.Options) { o.Topics = []string{"missing"} }).wait()
	if !errors.Is(err, merge.ErrUnreachable) || !strings.Contains(err.Error(), "Unknown topic") {
		t.Error(err)
	}
	s.SetDown(0, true)
	s.SetDown(1, true)
	if err := s.start(untilEnd).wait(); !errors.Is(err, merge.ErrUnreachable) || !strings.Contains(err.Error(), "refused") {
		t.Error(err)
	}
}

func TestWithoutAGroupNothingIsCommitted(t *testing.T) {
	s := newStage(t, 1)
	s.write("a", "p1:1")
	commits := s.embedded[0].Fake().Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Observe: true, Count: -1})
	alone := func(o *merge.Options) { o.Group, o.B = "", cluster.Config{} }
	s.want("p1:1", alone)
	s.want("p1:1", alone)
	if n := commits.Hits(); n > 0 {
		t.Fatalf("%d commits", n)
	}
}

func TestFromLatestAndFromATime(t *testing.T) {
	s := newStage(t, 1)
	s.write("ab", "p1:1 p1:2")
	between := time.Now().Add(time.Millisecond)
	s.SetDown(1, true)
	latest := func(o *merge.Options) { o.From = merge.Latest() }
	s.want("", latest)
	s.SetDown(1, false)
	s.write("b", "p1:3")
	s.write("ab", "p1:4")
	s.want("p1:3 p1:4", latest) // the checkpoint wins, and b is placed at the time of the first start
	s.want("p1:3 p1:4", func(o *merge.Options) { o.Group, o.From = "other", merge.Since(between) })
}

func TestFromText(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"earliest": "earliest", "latest": "latest", "2026-01-31": "2026-01-31T00:00:00Z",
		"2026-01-31T10:00:00.5+01:00": "2026-01-31T09:00:00.5Z", "1798156800000": "2026-12-25T00:00:00Z",
		"1798156800": "", "12": "", "0": "", "yesterday": "", "31/01/2026": "",
	} {
		var from merge.From
		if err := from.UnmarshalText([]byte(text)); (err != nil) != (want == "") || err == nil && from.String() != want {
			t.Errorf("%s: got %v, %v", text, from, err)
		}
	}
}

func TestATopicCreatedLaterIsReadWhole(t *testing.T) {
	s := newStage(t, 1)
	s.topic = "later"
	c := s.start(func(o *merge.Options) { o.From = merge.Latest() })
	c.awaitStatus("both clusters", func(s merge.Status) bool { return s.Clusters[0].Reachable && s.Clusters[1].Reachable })
	rig.Must(t, s.embedded[1].Fake().CreateTopic(s.topic, 2, nil))
	s.appendTo(1, 1, scenario.Records([]string{"p1:1"}))
	c.await("p1:1")
}

func TestAStuckPartitionHoldsUpNoOtherAndLosesNothing(t *testing.T) {
	s := newStage(t, 2)
	var records []scenario.Record
	var want []string
	for n := range 3000 {
		word := fmt.Sprintf("%01000d", n)
		want = append(want, word)
		records = append(records, scenario.Record{Word: word, Header: fmt.Appendf(nil, "1:%012x:1:%012x:%d", 1, 1, n+1)})
	}
	s.Append(0, records)
	s.Append(1, slices.Concat(records[:500], records[2500:]))
	entered, free := make(chan struct{}, 1), make(chan struct{})
	c := s.run(func(ctx context.Context, b *merge.Batch) error {
		if b.Partition == 0 {
			select {
			case entered <- struct{}{}:
			default:
			}
			select {
			case <-free:
			case <-ctx.Done():
			}
		}
		return nil
	}, func(o *merge.Options) { o.Concurrency, o.GapTimeout, o.MaxMemory = 2, time.Hour, 4<<20 })
	<-entered
	s.appendTo(0, 1, scenario.Records([]string{"q1:1"}))
	c.await("q1:1")
	close(free)
	if got := c.awaitCount(3001); !slices.Equal(got[1:], want) {
		t.Fatalf("%d records, not in order", len(got))
	}
}

func TestRunOnlyOnce(t *testing.T) {
	c := newStage(t, 1).start()
	c.awaitStart()
	again := func() {
		if err := c.Run(t.Context(), func(context.Context, *merge.Batch) error { return nil }); !errors.Is(err, merge.ErrClosed) {
			t.Fatal(err)
		}
	}
	again()
	rig.Must(t, c.Close(rig.Context(t)))
	rig.Must(t, c.wait())
	again()
}

func TestCloseKeepsItsDeadlineBesideAStuckHandler(t *testing.T) {
	s := newStage(t, 1)
	s.write("ab", "p1:1")
	c, err := merge.Open(s.options())
	rig.Must(t, err)
	entered, free, result := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	go func() {
		result <- c.Run(t.Context(), func(context.Context, *merge.Batch) error {
			close(entered)
			<-free
			return nil
		})
	}()
	<-entered
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if err := c.Close(ended); !errors.Is(err, context.Canceled) {
		t.Errorf("beside a stuck handler: %v", err)
	}
	close(free)
	rig.Must(t, <-result)
	rig.Must(t, c.Close(ended))
}

func TestARefusedFetchIsNamed(t *testing.T) {
	s := newStage(t, 1)
	s.write("ab", "q1:1 p1:1")
	s.want("q1:1 p1:1") // kfake's refusal says that the log ends at 0, which must not be where the lane's witness is
	s.write("ab", "p1:2")
	deny := kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.TopicAuthorizationFailed, Count: -1}
	s.embedded[0].Fake().Fault(deny)
	c := s.start(untilEnd)
	rig.Must(t, c.wait())
	if err := c.Status().Clusters[cluster.A].Err; len(c.words) != 1 || err == nil || !strings.Contains(err.Error(), "authorization") {
		t.Fatalf("%v; %v", c.words, err)
	}
	s.write("ab", "p1:3")
	s.embedded[1].Fake().Fault(deny)
	if err := s.start(untilEnd).wait(); !errors.Is(err, merge.ErrUnreachable) || !strings.Contains(err.Error(), "authorization") {
		t.Fatal(err)
	}
}

func TestRunLeavesNoGoroutine(t *testing.T) {
	before := goleak.IgnoreCurrent()
	clusters := dualtest.Start(map[string]int32{"orders": 1})
	defer clusters.Close()
	s := &stage{t: t, addrs: [2]string{clusters.A.Addr(), clusters.B.Addr()}, topic: "orders"}
	s.write("ab", "p1:1")
	s.want("p1:1")
	clusters.Close()
	rig.Await(t, func() error { return goleak.Find(before) })
}

func TestPrintingAConsumerShowsNoSecret(t *testing.T) {
	c := newStage(t, 1).start(property("basic.auth.user.info", "hunter22"))
	if text := fmt.Sprintf("%v %+v %#v %s", c.Consumer, c.Consumer, c.Consumer, c.Consumer); strings.Contains(text, "hunter22") || !strings.Contains(text, "orders") {
		t.Fatal(text)
	}
}

func TestACompactedTopicIsNeverRead(t *testing.T) {
	s := newStage(t, 1)
	compact := func(c int) {
		rig.Must(t, s.embedded[c].Fake().DeleteTopic(s.topic))
		rig.Must(t, s.embedded[c].Fake().CreateTopic(s.topic, 1, map[string]string{"cleanup.policy": "compact"}))
	}
	compact(0)
	s.write("a", "p1:1 p1:2 p1:3")
	s.write("b", "p1:1 p1:2")
	s.want("p1:1 p1:2")

	compact(1)
	c, err := merge.Open(s.options())
	if err == nil {
		err = c.Run(rig.Context(t), func(context.Context, *merge.Batch) error { return errors.New("a batch was delivered") })
	}
	if !errors.Is(err, cluster.ErrCompacted) || !strings.Contains(err.Error(), `"orders"`) {
		t.Fatal(err)
	}
}
