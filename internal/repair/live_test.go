package repair_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/audit"
	"github.com/dualkafka/dualkafka/internal/audit/audittest"
	"github.com/dualkafka/dualkafka/internal/rig"
	"github.com/dualkafka/dualkafka/internal/verdict"
	"github.com/dualkafka/dualkafka/merge"
)

const livePartitions = 2

// traffic is writers and a group on a pair of clusters, and the independent count of what they did.
type traffic struct {
	t       *testing.T
	opts    audit.Options
	checker verdict.Checker
}

func (tr *traffic) await(what string, ok func(verdict.Counts) bool) {
	tr.t.Helper()
	rig.Await(tr.t, func() error {
		if counts := tr.checker.Counts(); !ok(counts) {
			return fmt.Errorf("want %s, have %+v", what, counts)
		}
		return nil
	})
}

func (tr *traffic) awaitMore(n int) {
	tr.t.Helper()
	n += tr.checker.Counts().Delivered
	tr.await("more records", func(c verdict.Counts) bool { return c.Delivered >= n })
}

// write starts a writer of its own directory. Stop returns when both clusters have all that it wrote.
func (tr *traffic) write(writer int) (stop func()) {
	w, err := dualwrite.Open(dualwrite.Options{Dir: tr.t.TempDir(), A: tr.opts.A, B: tr.opts.B, Logger: tr.opts.Logger})
	rig.Must(tr.t, err)
	id := verdict.ID{Writer: writer}
	var stopped atomic.Bool
	var writing sync.WaitGroup
	writing.Go(func() {
		for ; !stopped.Load(); time.Sleep(time.Millisecond) {
			id.Ordinal++
			id.Partition = int32(id.Ordinal % livePartitions)
			sent := id
			tr.checker.Sent(sent)
			m := &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: new(topic), Partition: id.Partition}, Value: []byte(id.String())}
			if err := w.Produce(context.Background(), m, func(_ dualwrite.Receipt, err error) {
				if err == nil {
					tr.checker.Acknowledged(sent, time.Now())
				}
			}); err != nil {
				tr.t.Error(err)
				return
			}
		}
	})
	stop = sync.OnceFunc(func() {
		stopped.Store(true)
		writing.Wait()
		defer func() { rig.Must(tr.t, w.Close(context.Background())) }()
		if !tr.t.Failed() {
			rig.Await(tr.t, func() error {
				if s := w.Status(); s.Clusters[0].Backlog+s.Clusters[1].Backlog > 0 {
					return fmt.Errorf("records are still owed: %+v", s)
				}
				return nil
			})
		}
	})
	tr.t.Cleanup(stop)
	return stop
}

// consume starts a member of a group, and waits until it reads every partition.
func (tr *traffic) consume(group string, from merge.From) (stop func()) {
	c, err := merge.Open(merge.Options{A: tr.opts.A, B: tr.opts.B, Group: group, From: from, Topics: []string{topic}, Logger: tr.opts.Logger})
	rig.Must(tr.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() {
		done <- c.Run(ctx, func(_ context.Context, batch *merge.Batch) error {
			for _, r := range batch.Records {
				id, err := verdict.ParseID(r.Value)
				if err != nil {
					return err
				}
				tr.checker.Delivered(id, time.Now(), r.Late)
			}
			return nil
		})
	}()
	stop = sync.OnceFunc(func() {
		cancel()
		rig.Must(tr.t, <-done)
	})
	tr.t.Cleanup(stop)
	rig.Await(tr.t, func() error {
		if s := c.Status(); len(s.Partitions) < livePartitions {
			return fmt.Errorf("the consumer has not started: %+v", s)
		}
		return nil
	})
	return stop
}

// awaitEndOf waits until the consumer has read all that a cluster holds, by way of a record that only it has.
func (tr *traffic) awaitEndOf(addr string) {
	for partition := range int32(livePartitions) {
		id := verdict.ID{Partition: partition, Ordinal: 1}
		tr.checker.Sent(id)
		tr.checker.Acknowledged(id, time.Now())
		rig.Write(tr.t, addr, nil, &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: new(topic), Partition: partition}, Value: []byte(id.String())})
	}
	tr.await("every record", func(c verdict.Counts) bool { return c.Acknowledged == c.Sent && c.Lost == 0 })
}

// repairBesideTraffic needs an empty topic of livePartitions in both clusters, and a way to replace b. A group that
// starts from the latest record has never met the history's stream, as if it had forgotten it.
func repairBesideTraffic(t *testing.T, a, b string, from merge.From, replace func()) {
	opts := audittest.Options(t, a, b)
	tr := &traffic{t: t, opts: opts}
	// The first writer ends, so that only a repair can bring its records to the new cluster.
	stopFirst := tr.write(1)
	tr.await("a history", func(c verdict.Counts) bool { return c.Acknowledged >= 200 })
	stopFirst()
	history := tr.checker.Counts().Sent
	if from == merge.Latest() {
		tr = &traffic{t: t, opts: opts}
	}
	before := tr.checker.Counts().Sent
	stopConsumer, stopSecond := tr.consume("billing", from), tr.write(2)
	tr.await("live traffic", func(c verdict.Counts) bool { return c.Delivered >= before+200 })

	replace()
	rig.Await(t, func() error {
		if report, err := audit.Run(rig.Context(t), opts); err != nil || report.Both == 0 {
			return errors.Join(errors.New("the writer has not found the new cluster"), err)
		}
		return nil
	})
	result, err := prepare(t, opts).Execute(rig.Context(t))
	if err != nil || result.CopiedToB < uint64(history) {
		t.Fatalf("got %+v and %v for a history of %d", result, err, history)
	}
	tr.awaitMore(200)
	// Records in flight give a second repair nothing to copy.
	opts.Settle = rig.Patience
	wantCopies(t, opts, 0, 0)
	stopSecond()

	report, err := audit.Run(rig.Context(t), opts)
	if want := (audit.Counts{Both: uint64(history + tr.checker.Counts().Sent - before)}); err != nil || report.Counts != want {
		t.Fatalf("got %+v and %v, want %+v", report.Counts, err, want)
	}
	tr.awaitEndOf(b)
	stopConsumer()
	if counts := tr.checker.Counts(); !counts.Clean() {
		t.Fatalf("got %+v", counts)
	}
}

func TestRepairingAReplacedClusterRepeatsNothing(t *testing.T) {
	for _, from := range []merge.From{merge.Earliest(), merge.Latest()} {
		t.Run(from.String(), func(t *testing.T) {
			p := audittest.NewPair(t, livePartitions, livePartitions)
			repairBesideTraffic(t, p.A.Addr(), p.B.Addr(), from, func() { rig.Must(t, p.B.Replace()) })
		})
	}
}
