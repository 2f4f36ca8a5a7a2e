package client

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"pgregory.net/rapid"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/broker/model"
	"github.com/dualkafka/dualkafka/internal/broker/sandbox"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

const batchSize = 500

// A circuit is a Producer and a Reader on one cluster.
type circuit struct {
	*sandbox.Cluster
	producer *Producer[string]
	reports  chan Report[string]
	reader   *Reader
}

func newCircuit(t *testing.T, topics map[string]int32, batch int) circuit {
	c := circuit{Cluster: rig.Cluster(t, topics), reports: make(chan Report[string], 10_000)}
	target := Target{Config: cluster.At(c.Addr()), Log: slog.New(slog.DiscardHandler)}
	maps.Copy(target.Config.Properties, kafka.ConfigMap{"linger.ms": 0, "fetch.wait.max.ms": 1, "batch.size": batchSize})
	var err error
	c.producer, err = NewProducer(target, ProducerOptions[string]{Batch: batch, OnReports: func(reports []Report[string]) {
		for _, r := range reports {
			c.reports <- r
		}
	}})
	rig.Must(t, err)
	t.Cleanup(c.producer.Close)
	c.reader, err = NewReader(target)
	rig.Must(t, err)
	t.Cleanup(c.reader.Close)
	return c
}

func (c circuit) send(p Partition, tag string, records ...model.Record) (int, error) {
	return c.producer.Send(Run[string]{Partition: p, Tag: tag, Len: len(records), Fill: func(i int, r *model.Record) error {
		*r = records[i]
		return nil
	}})
}

// await returns the reports of so many records, one entry for each.
func (c circuit) await(t *testing.T, records int) (each []string) {
	for ctx := rig.Context(t); len(each) < records; {
		select {
		case r := <-c.reports:
			for i := range r.Count {
				each = append(each, fmt.Sprint(r.Tag, r.First+i, " ", r.Err))
			}
		case <-ctx.Done():
			t.Fatalf("got only the reports %q", each)
		}
	}
	return each
}

func (c circuit) read(t *testing.T, records int) map[Partition][]model.Record {
	got := map[Partition][]model.Record{}
	for ctx := rig.Context(t); records > 0; {
		fetches, err := c.reader.Poll(20 * time.Millisecond)
		rig.Must(t, errors.Join(err, ctx.Err()))
		for _, f := range fetches {
			for _, m := range f.Records {
				got[f.Partition], records = append(got[f.Partition], m.Clone().Record), records-1
			}
		}
	}
	return got
}

func anyRecord() *rapid.Generator[model.Record] {
	field := rapid.OneOf(rapid.Just[[]byte](nil), rapid.Just([]byte{}), rapid.SliceOfN(rapid.Byte(), 1, 9),
		rapid.Map(rapid.IntRange(1, 150_000), func(n int) []byte { return bytes.Repeat([]byte{byte(n)}, n) }))
	return rapid.Custom(func(t *rapid.T) (r model.Record) {
		r.Key, r.Value, r.Timestamp = field.Draw(t, "key"), field.Draw(t, "value"), time.UnixMilli(rapid.Int64Range(1, 1<<42).Draw(t, "time"))
		for _, key := range rapid.SliceOfN(rapid.SampledFrom([]string{"", "a", "é", "trace-id"}), 0, 4).Draw(t, "headers") {
			r.Headers = append(r.Headers, model.Header{Key: key, Value: field.Draw(t, "header")})
		}
		return r
	})
}

// The binding reads the same log, so that a fault that the two directions share cannot hide.
func TestRecordsCrossUnchanged(t *testing.T) {
	t.Parallel()
	c := newCircuit(t, map[string]int32{"orders": 2, "refunds": 1}, 0)
	partitions, want := []Partition{{Topic: "orders"}, {Topic: "refunds"}, {Topic: "orders", Number: 1}}, map[Partition][]model.Record{}
	const runs, length = 60, 5
	for seed := range runs {
		p, run := partitions[seed%3], rapid.SliceOfN(anyRecord(), length, length).Example(seed)
		_, err := c.send(p, "", run...)
		rig.Must(t, err)
		want[p] = append(want[p], run...)
	}
	c.await(t, runs*length)
	for _, p := range partitions {
		rig.Must(t, c.reader.Start(p, 0))
	}
	if !reflect.DeepEqual(c.read(t, runs*length), want) {
		t.Error("the reader gives other records than were sent")
	}
	independent := map[Partition][]model.Record{}
	for _, m := range slices.Concat(rig.Read(t, c.Addr(), "orders"), rig.Read(t, c.Addr(), "refunds")) {
		p := partitionOf(m.TopicPartition)
		independent[p] = append(independent[p], rig.Fetched(m).Record)
	}
	if !reflect.DeepEqual(independent, want) {
		t.Error("the binding gives other records than were sent")
	}
}

func TestAClientIsDestroyedOnlyOnce(t *testing.T) {
	t.Parallel()
	c := newCircuit(t, nil, 0)
	c.producer.Close()
	c.reader.Close()
	for _, h := range []*handle{&c.producer.handle, &c.reader.handle} {
		h.close(func() { t.Error("a second Close would free librdkafka's memory again") })
	}
}

func TestARunStopsAtTheRecordThatIsRefused(t *testing.T) {
	t.Parallel()
	c, p := newCircuit(t, map[string]int32{"orders": 1}, 0), Partition{Topic: "orders"}
	small := model.Record{Value: []byte("v"), Headers: []model.Header{{Key: "h"}}}
	large := model.Record{Value: make([]byte, 3<<20), Headers: small.Headers}
	if queued, err := c.send(p, "x", small, small, large, small); queued != 2 || Code(err) != kafka.ErrMsgSizeTooLarge {
		t.Fatalf("%d were queued, with %v", queued, err)
	}
	_, err := c.send(p, "y", small)
	rig.Must(t, err)
	if got := fmt.Sprint(c.await(t, 3)); got != "[x0 <nil> x1 <nil> y0 <nil>]" {
		t.Errorf("the reports are %s", got)
	}
	rig.Await(t, func() error {
		if !c.producer.pending.empty() {
			return errors.New("a run is still pending")
		}
		return nil
	})
}

// They come in two events at most, so one has more than a poll has room for.
func TestEachRunOfAPurgeGetsItsReport(t *testing.T) {
	t.Parallel()
	const runs = 1000
	c := newCircuit(t, map[string]int32{"orders": 1}, 4*runs)
	var want []string
	for i := range runs {
		tag := fmt.Sprint(i, "/")
		_, err := c.send(Partition{Topic: "orders"}, tag, model.Record{}, model.Record{})
		rig.Must(t, err)
		want = append(want, tag+"0 Local: Purged in queue", tag+"1 Local: Purged in queue")
	}
	c.producer.Retire()
	got := c.await(t, 2*runs)
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("got %.200q", got)
	}
}

// With a broker that does not answer, all that the producer is willing to send stays in flight.
func TestPartitionsDoNotTakeTurnsAndEachHasFiveRequestsAtMost(t *testing.T) {
	t.Parallel()
	const partitions, tries = 6, 8
	c := newCircuit(t, map[string]int32{"orders": partitions}, 0)
	sendToEach := func(value []byte) {
		for n := range int32(partitions) {
			_, err := c.send(Partition{Topic: "orders", Number: n}, "", model.Record{Value: value})
			rig.Must(t, err)
		}
	}
	sendToEach(nil)
	c.await(t, partitions)
	c.Freeze()
	defer c.Thaw()
	for range tries {
		sendToEach(make([]byte, batchSize))
	}
	var last time.Time
	for steady := 0; steady < 2; steady++ {
		rig.Await(t, func() error {
			unanswered := 0
			for _, connection := range c.producer.routes().connections {
				unanswered += connection.Unanswered
			}
			if unanswered != 5*partitions || c.producer.statistics.Load().at.Equal(last) {
				return fmt.Errorf("%d requests are in flight", unanswered)
			}
			last = c.producer.statistics.Load().at
			return nil
		})
	}
}
