package repair_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/admin/audit"
	"github.com/dualkafka/dualkafka/internal/testkit/audittest"
	"github.com/dualkafka/dualkafka/internal/testkit/harness"
	"github.com/dualkafka/dualkafka/internal/testkit/judge"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/merge"
)

const (
	livePartitions = 2
	beat           = 2 * time.Millisecond
)

func awaitCounts(t *testing.T, tr *harness.Traffic, what string, ok func(judge.Counts) bool) {
	t.Helper()
	rig.Await(t, func() error {
		if counts := tr.Counts(); !ok(counts) {
			return fmt.Errorf("want %s, have %+v", what, counts)
		}
		return nil
	})
}

// awaitEndOf waits until the consumer has read all that a cluster holds, by way of a record that only it has.
func awaitEndOf(t *testing.T, tr *harness.Traffic, addr string) {
	for partition := range int32(livePartitions) {
		id := judge.ID{Partition: partition, Ordinal: 1}
		rig.Write(t, addr, nil, tr.Message(id))
		tr.Acknowledged(id, time.Now())
	}
	tr.AwaitDrained()
}

// repairBesideTraffic needs an empty topic of livePartitions in both clusters, and a way to replace b. A group that
// starts from the latest record has never met the history's stream, as if it had forgotten it.
func repairBesideTraffic(t *testing.T, a, b string, from merge.From, replace func()) {
	opts := audittest.Options(t, a, b)
	tr := harness.NewTraffic(t, livePartitions, topic)
	// The first writer ends, so that only a repair can bring its records to the new cluster.
	stopFirst := tr.WriteBoth(beat, [2]string{a, b})
	awaitCounts(t, tr, "a history", func(c judge.Counts) bool { return c.Acknowledged >= 200 })
	stopFirst()
	history := tr.Counts().Sent
	if from == merge.Latest() {
		tr = harness.NewTraffic(t, livePartitions, topic)
	}
	before := tr.Counts().Sent
	consumer := harness.Consume(t, merge.Options{A: opts.A, B: opts.B, Group: "billing", From: from, Topics: tr.Topics, Logger: opts.Logger}, tr.Handle)
	consumer.Await(t, func() error {
		if len(consumer.Status().Partitions) < livePartitions {
			return errors.New("the consumer has not started")
		}
		return nil
	})
	stopSecond := tr.WriteBoth(beat, [2]string{a, b})
	awaitCounts(t, tr, "live traffic", func(c judge.Counts) bool { return c.Delivered >= before+200 })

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
	goal := tr.Counts().Delivered + 200
	awaitCounts(t, tr, "more records", func(c judge.Counts) bool { return c.Delivered >= goal })
	// Records in flight give a second repair nothing to copy.
	opts.Settle = rig.Patience
	wantCopies(t, opts, 0, 0)
	stopSecond()

	report, err := audit.Run(rig.Context(t), opts)
	if want := (audit.Counts{Both: uint64(history + tr.Counts().Sent - before)}); err != nil || report.Counts != want {
		t.Fatalf("got %+v and %v, want %+v", report.Counts, err, want)
	}
	awaitEndOf(t, tr, b)
	rig.Must(t, consumer.Stop())
	rig.Must(t, tr.Verdict())
}

func TestRepairingAReplacedClusterRepeatsNothing(t *testing.T) {
	for _, from := range []merge.From{merge.Earliest(), merge.Latest()} {
		t.Run(from.String(), func(t *testing.T) {
			p := audittest.NewPair(t, livePartitions, livePartitions)
			repairBesideTraffic(t, p.A.Addr(), p.B.Addr(), from, func() { rig.Must(t, p.B.Replace()) })
		})
	}
}
