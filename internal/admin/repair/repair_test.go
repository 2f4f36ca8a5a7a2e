package repair_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/admin/audit"
	"github.com/dualkafka/dualkafka/internal/admin/repair"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/codec/header"
	"github.com/dualkafka/dualkafka/internal/testkit/audittest"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

const topic = audittest.Topic

func prepare(t *testing.T, opts audit.Options) *repair.Plan {
	t.Helper()
	plan, err := repair.Prepare(rig.Context(t), opts)
	rig.Must(t, err)
	t.Cleanup(plan.Close)
	return plan
}

// wantCopies repairs, and requires it to succeed with so many copies.
func wantCopies(t *testing.T, opts audit.Options, toA, toB uint64) {
	t.Helper()
	got, err := prepare(t, opts).Execute(rig.Context(t))
	if err != nil || got.CopiedToA != toA || got.CopiedToB != toB || got.Remaining != 0 {
		t.Fatalf("got %+v and %v, want %d and %d copies", got, err, toA, toB)
	}
}

func wantText(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Fatalf("got %v, want %q in it", err, part)
	}
}

func wantValues(t *testing.T, addr, want string) {
	t.Helper()
	var got []string
	for _, m := range rig.Read(t, addr, topic) {
		got = append(got, fmt.Sprintf("%.5s", m.Value))
	}
	if strings.Join(got, " ") != want {
		t.Fatalf("got %v, want %s", got, want)
	}
}

func TestEachHoleIsFilledOnceAndInOrder(t *testing.T) {
	p := audittest.NewPair(t, 1, 1)
	p.Write(p.A, 0, "x1-3 plain x2-4 x7 y2r")
	p.Write(p.B, 0, "x1 y1 x5 other x7")
	plan := prepare(t, p.Options)
	wantValues(t, p.B.Addr(), "x1 y1 x5 other x7")
	if plan.OnlyA != 4 || plan.OnlyB != 2 {
		t.Fatalf("got %+v", plan.Counts)
	}
	wantCopies(t, p.Options, 2, 4)
	wantCopies(t, p.Options, 0, 0)
	wantValues(t, p.A.Addr(), "x1 x2 x3 plain x2 x3 x4 x7 y2 y1 x5")
	wantValues(t, p.B.Addr(), "x1 y1 x5 other x7 x2 x3 x4 y2")
	p.Want(audit.Counts{Both: 8, Missing: 1, Unstamped: 2})
}

func TestACopyIsTheRecordWithItsOrigin(t *testing.T) {
	p := audittest.NewPair(t, 3, 3)
	records := audittest.Messages(topic, 2, "plain x1 x2r x3")
	records[1].Key, records[1].Value = []byte{}, nil
	records[2].Key, records[2].Value = []byte("\x00\xff"), []byte{}
	records[3].Headers = []kafka.Header{
		{Key: stamp.Header, Value: []byte("an earlier one")}, {Key: "null"}, records[3].Headers[0],
		{Key: "twice", Value: []byte{}}, {Key: "twice", Value: []byte("2")},
	}
	rig.Write(t, p.A.Addr(), nil, records...)
	wantCopies(t, p.Options, 0, 3)

	// The ids are those that a consumer would compare them with.
	group, err := client.NewGroup(p.Options.Target(cluster.A), "test")
	rig.Must(t, err)
	defer group.Close()
	survey, err := group.Survey(nil)
	rig.Must(t, err)
	ids, err := group.TopicIDs([]string{topic})
	rig.Must(t, err)
	for i, got := range rig.Read(t, p.B.Addr(), topic) {
		want := records[i+1]
		s := stamp.Stamp{Producer: 'x', Epoch: 1, Run: 1, Seq: uint64(i + 1)}
		want.Headers[len(want.Headers)/2].Value = header.Origin{Offset: int64(i + 1), ClusterID: survey.ClusterID, TopicID: ids[topic]}.Mark(s.Append(nil))
		if got.TopicPartition.Partition != 2 || !got.Timestamp.Equal(want.Timestamp) ||
			!reflect.DeepEqual([][]byte{got.Key, got.Value}, [][]byte{want.Key, want.Value}) || !reflect.DeepEqual(got.Headers, want.Headers) {
			t.Errorf("got %#v\nwant %#v", got, want)
		}
	}
}

func TestAForwardedStampIsNeitherCountedNorCopied(t *testing.T) {
	p := audittest.NewPair(t, 1, 1)
	records := audittest.Messages(topic, 0, "x1 x2 y7")
	for i, place := range []header.Place{header.PlaceOf(topic, 0), header.PlaceOf(topic, 1), header.PlaceOf("other", 0)} {
		h := &records[i].Headers[len(records[i].Headers)/2]
		h.Value = header.AppendChecks(h.Value, place, records[i].Timestamp)
	}
	rig.Write(t, p.A.Addr(), nil, records...)
	wantCopies(t, p.Options, 0, 1)
	p.Want(audit.Counts{Both: 1, Unstamped: 2})
}

func TestWhatIsTrimmedOrTooOldIsLeft(t *testing.T) {
	p := audittest.NewPair(t, 1, 1)
	p.Write(p.A, 0, "x1-20")
	p.Write(p.B, 0, "x1-10 x13-15 x17-20")
	rig.Must(t, p.A.Fake().DeleteRecords(topic, 0, 5))
	recent := p.Options
	recent.Since = audittest.Hour(14)
	wantCopies(t, recent, 0, 1)
	wantCopies(t, recent, 0, 0)
	wantCopies(t, p.Options, 0, 2)
	// The copies outlive their originals.
	rig.Must(t, p.A.Fake().DeleteRecords(topic, 0, 17))
	wantCopies(t, p.Options, 0, 0)
	p.Options.IncludeTrimmed = true
	wantCopies(t, p.Options, 17, 0)
}

func TestRetentionBetweenThePlanAndTheCopies(t *testing.T) {
	p := audittest.NewPair(t, 1, 1)
	p.Write(p.A, 0, "x1-5")
	plan := prepare(t, p.Options)
	rig.Must(t, p.A.Fake().DeleteRecords(topic, 0, 2))
	got, err := plan.Execute(rig.Context(t))
	wantText(t, err, "2 records still in one cluster only")
	if got.CopiedToB != 3 {
		t.Fatalf("got %+v", got)
	}
	wantCopies(t, p.Options, 0, 0)
}

func TestACompactedTopicIsRefused(t *testing.T) {
	p := audittest.NewPair(t, 1, 0)
	rig.Must(t, p.B.Fake().CreateTopic(topic, 1, map[string]string{"cleanup.policy": "compact,delete"}))
	if _, err := repair.Prepare(rig.Context(t), p.Options); !errors.Is(err, repair.ErrCompacted) {
		t.Fatal(err)
	}
	rig.HideSettings(p.B)
	_, err := repair.Prepare(rig.Context(t), p.Options)
	wantText(t, err, "cannot tell whether")
}

func TestAMissingPartitionStopsNoOther(t *testing.T) {
	p := audittest.NewPair(t, 2, 1)
	p.Write(p.A, 0, "x1-2")
	p.Write(p.A, 1, "x1-3")
	got, err := prepare(t, p.Options).Execute(rig.Context(t))
	wantText(t, err, `topic "orders" has no partition 1`)
	if got.CopiedToB != 2 || got.Remaining != 3 {
		t.Fatalf("got %+v", got)
	}
}

// repairPastARefusal needs an empty topic that takes 2 MB in a, and 10 kB in b.
func repairPastARefusal(t *testing.T, a, b, topic string) {
	records := audittest.Messages(topic, 0, "x1-300")
	for i, m := range records {
		m.Value = append(m.Value, rig.Noise(uint64(i), 500)...)
	}
	records[100].Value = rig.Noise(0, 1_500_000)
	rig.Write(t, a, kafka.ConfigMap{"message.max.bytes": 2_000_000}, records...)
	opts := audittest.Options(t, a, b)
	opts.Topics = []string{topic}
	for range 2 {
		got, err := prepare(t, opts).Execute(rig.Context(t))
		wantText(t, err, "1 record refused")
		if r := got.Refusals[0]; got.Remaining != 1 || r.Stamp.Seq != 101 || r.Offset != 100 || !strings.Contains(r.Reason, "Broker: Message size too large") {
			t.Fatalf("got %+v", got)
		}
	}
	distinct := map[string]bool{}
	for _, m := range rig.Read(t, b, topic) {
		distinct[string(m.Value)] = true
	}
	if len(distinct) != 299 {
		t.Fatalf("b has %d records", len(distinct))
	}
}

func TestARefusedRecordStopsNoOther(t *testing.T) {
	p := audittest.NewPair(t, 0, 0)
	rig.Must(t, p.A.Fake().CreateTopic(topic, 1, map[string]string{"max.message.bytes": "2000000"}))
	rig.Must(t, p.B.Fake().CreateTopic(topic, 1, map[string]string{"max.message.bytes": "10000"}))
	repairPastARefusal(t, p.A.Addr(), p.B.Addr(), topic)
}

func TestATargetThatDeniesWritesStillGivesCopies(t *testing.T) {
	p := audittest.NewPair(t, 1, 1)
	p.Write(p.A, 0, "x1-3")
	p.Write(p.B, 0, "y1-2")
	p.A.Fake().Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.TopicAuthorizationFailed, Count: -1})
	got, err := prepare(t, p.Options).Execute(rig.Context(t))
	wantText(t, err, `cluster a: writing to topic "orders"`)
	if got.CopiedToB != 3 || got.Remaining != 2 || got.Refused != 0 {
		t.Fatalf("got %+v", got)
	}
}

func TestARepairThatIsCutShortCanBeFinished(t *testing.T) {
	for name, interrupt := range map[string]bool{"the target stops confirming": false, "it is interrupted": true} {
		t.Run(name, func(t *testing.T) {
			p := audittest.NewPair(t, 1, 1)
			p.Write(p.A, 0, "x1-12000")
			ctx, cancel := context.WithCancel(rig.Context(t))
			defer cancel()
			opts := p.Options
			if !interrupt {
				opts.Timeout = 3 * time.Second
			}
			sent := 0
			fault := p.B.Fake().Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.NotEnoughReplicas, Count: -1, When: func(kmsg.Request) bool {
				sent++
				if sent > 1 && interrupt {
					cancel()
				}
				return sent > 1
			}})
			got, err := prepare(t, opts).Execute(ctx)
			wantText(t, err, map[bool]string{false: "cluster b: no copy was confirmed for 3s", true: "canceled"}[interrupt])
			if got.Remaining == 0 {
				t.Fatalf("got %+v", got)
			}
			fault.Remove()
			wantCopies(t, p.Options, 0, 12000-uint64(p.B.Fake().PartitionInfo(topic, 0).HighWatermark))
			p.Want(audit.Counts{Both: 12000})
		})
	}
}
