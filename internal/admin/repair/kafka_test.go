//go:build kafka

package repair_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/admin/audit"
	"github.com/dualkafka/dualkafka/internal/admin/check"
	"github.com/dualkafka/dualkafka/internal/codec/header"
	"github.com/dualkafka/dualkafka/internal/testkit/audittest"
	"github.com/dualkafka/dualkafka/internal/testkit/kafkatest"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/merge"
)

func TestCheckAuditAndRepairOnApacheKafka(t *testing.T) {
	project := kafkatest.Start(t, kafkatest.Options{Authorize: true, Environment: map[string]string{
		"KAFKA_LOG_RETENTION_MS":                     "-1", // The tests' timestamps are years old.
		"KAFKA_AUTO_CREATE_TOPICS_ENABLE":            "false",
		"KAFKA_TRANSACTION_STATE_LOG_NUM_PARTITIONS": "1", "KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR": "1", "KAFKA_TRANSACTION_STATE_LOG_MIN_ISR": "1",
	}})
	a, b := project.A, project.B
	create := func(t *testing.T, topic string, partitions int, inA, inB map[string]string) audit.Options {
		rig.Must(t, a.CreateTopic(topic, partitions, inA))
		rig.Must(t, b.CreateTopic(topic, partitions, inB))
		opts := audittest.Options(t, a.Addr(), b.Addr())
		opts.Topics = []string{topic}
		return opts
	}
	wantProblems := func(t *testing.T, opts audit.Options, want ...string) {
		t.Helper()
		report, err := check.Run(rig.Context(t), check.Options{A: opts.A, B: opts.B, Topics: opts.Topics, Timeout: rig.Patience, Logger: opts.Logger})
		rig.Must(t, err)
		var got []string
		for _, f := range report.Findings {
			if f.Severity == check.Problem || f.Setting == "broker settings readable" {
				got = append(got, fmt.Sprintf("%s %s %.9s %.9s", f.Topic, f.Setting, f.A, f.B))
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}

	t.Run("a refusal", func(t *testing.T) {
		opts := create(t, "large", 1, map[string]string{"max.message.bytes": "2000000"}, map[string]string{"max.message.bytes": "10000"})
		opts.Topics = nil
		wantProblems(t, opts, "large max.message.bytes 2000000 10000")
		repairPastARefusal(t, a.Addr(), b.Addr(), "large")
	})

	t.Run("transactions and --since", func(t *testing.T) {
		opts := create(t, "mixed", 2, nil, nil)
		audittest.Transact(t, a.Addr(), "mixed", "x1-2 plain", "x3-5", "x6 abort")
		opts.Since = audittest.Hour(4)
		rig.Await(t, func() error { // The markers follow the commit.
			if report, err := audit.Run(rig.Context(t), opts); err != nil || report.Partitions[0].A.End < 11 {
				return fmt.Errorf("got %+v and %w", report, err)
			}
			return nil
		})
		wantCopies(t, opts, 0, 2)
		opts.Since = audittest.Hour(0)
		wantCopies(t, opts, 0, 3)
		wantCopies(t, opts, 0, 0)
	})

	t.Run("damage", func(t *testing.T) {
		opts := create(t, "damaged", 1, nil, nil)
		for _, c := range []*kafkatest.Cluster{a, b} {
			rig.Write(t, c.Addr(), rig.BatchesOf(2), audittest.Messages("damaged", 0, "x1-8")...)
		}
		rig.Damage(t, a.Segment("damaged", 0), 2, rig.Rewrite("x3", "x9"))
		// The broker itself stumbles over this one, and answers with nothing.
		undo := rig.Damage(t, b.Segment("damaged", 0), 6, func(batch []byte) { batch[rig.BatchLength+1] ^= 1 })

		wantDelivered(t, merge.Options{A: opts.A, Topics: opts.Topics, Logger: opts.Logger}, "x1 x2 gap x5 x6 x7 x8")
		wantDelivered(t, merge.Options{A: opts.A, B: opts.B, Topics: opts.Topics, Logger: opts.Logger}, "x1 x2 x3 x4 x5 x6 x7 x8")
		wantCounts(t, opts, audit.Counts{Both: 4, OnlyA: 2, OnlyB: 2, Damaged: 4})
		rig.Must(t, undo()) // it would hide the copies too, up to the next entry of the broker's index
		rig.Damage(t, b.Segment("damaged", 0), 6, rig.FlipLastByte)
		wantCopies(t, opts, 2, 2)
		wantCounts(t, opts, audit.Counts{Both: 8, Damaged: 4})
	})

	t.Run("LogAppendTime on b", func(t *testing.T) {
		opts := create(t, "appended", 1, nil, map[string]string{"message.timestamp.type": "LogAppendTime"})
		write := func(value string, a, b cluster.Config) {
			w, err := dualwrite.Open(dualwrite.Options{Dir: t.TempDir(), A: a, B: b, Logger: opts.Logger})
			rig.Must(t, err)
			m := &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: new("appended")}, Value: []byte(value), Timestamp: audittest.Hour(1)}
			dualwrite.SetID(m, value)
			rig.Must(t, errors.Join(w.Produce(t.Context(), m, nil), w.DrainAll(rig.Context(t)), w.Close(rig.Context(t))))
		}
		write("a", opts.A, cluster.Config{})
		write("b", opts.B, cluster.Config{})
		write("both", opts.A, opts.B)
		reading := merge.Options{A: opts.A, B: opts.B, Topics: opts.Topics, Group: "appended", OrderWait: rig.Patience, Logger: opts.Logger}
		wantDelivered(t, reading, "a b both")

		wantCopies(t, opts, 1, 1)
		wantCounts(t, opts, audit.Counts{Both: 3})
		wantDelivered(t, reading, "")
		reading.Group = ""
		wantDelivered(t, reading, "a b both")
		for _, addr := range []string{a.Addr(), b.Addr()} {
			for _, m := range rig.Read(t, addr, "appended") {
				if h := header.Read(rig.Fetched(m), header.PlaceOf("appended", 0)); h.Time == 0 || !bytes.Equal(h.ID.Bytes(), m.Value) {
					t.Errorf("%s has the header %s", m.Value, m.Headers)
				}
			}
		}
	})

	t.Run("denied", func(t *testing.T) {
		opts := create(t, "denied", 1, nil, nil)
		rig.Write(t, a.Addr(), nil, audittest.Messages("denied", 0, "x1-3")...)
		rig.Must(t, b.Deny("denied", kafka.ACLOperationWrite))
		_, err := prepare(t, opts).Execute(rig.Context(t))
		wantText(t, err, "the right to Write")

		opts = create(t, "unreadable", 1, nil, nil)
		rig.Write(t, a.Addr(), nil, audittest.Messages("unreadable", 0, "x1-3")...)
		rig.Must(t, a.Deny("unreadable", kafka.ACLOperationRead))
		_, err = audit.Run(rig.Context(t), opts)
		wantText(t, err, "the right to Read")

		opts = create(t, "secret", 1, nil, nil)
		rig.Must(t, a.Deny("secret", kafka.ACLOperationDescribeConfigs))
		wantProblems(t, opts, "secret settings readable no (Topic yes")
	})

	t.Run("a replaced cluster", func(t *testing.T) {
		opts := create(t, topic, livePartitions, nil, nil)
		repairBesideTraffic(t, a.Addr(), b.Addr(), merge.Earliest(), func() {
			rig.Must(t, b.Erase())
			rig.Must(t, b.Restart())
			wantProblems(t, opts, "orders exists yes no")
			rig.Must(t, b.CreateTopic(topic, livePartitions, nil))
			wantProblems(t, opts)
		})
	})
}

// wantDelivered runs a consumer to the end, and requires these values and gaps.
func wantDelivered(t *testing.T, opts merge.Options, want string) {
	t.Helper()
	opts.UntilEnd, opts.MaxBatch, opts.GapTimeout = true, 1, rig.Patience
	c, err := merge.Open(opts)
	rig.Must(t, err)
	var got []string
	rig.Must(t, c.Run(rig.Context(t), func(_ context.Context, batch *merge.Batch) error {
		for range batch.Gaps {
			got = append(got, "gap")
		}
		for _, r := range batch.Records {
			got = append(got, string(r.Value))
		}
		return nil
	}))
	if strings.Join(got, " ") != want {
		t.Errorf("got %v, want %s", got, want)
	}
}
