package audit_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dualkafka/dualkafka/internal/admin/audit"
	"github.com/dualkafka/dualkafka/internal/testkit/audittest"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

const topic = audittest.Topic

// at runs an action when a phase first begins.
func at(p *audittest.Pair, phase audit.Phase, action func()) {
	once := sync.OnceFunc(action)
	p.Options.Progress = func(now audit.Progress) {
		if now.Phase == phase {
			once()
		}
	}
}

func wantError(t *testing.T, p *audittest.Pair, parts ...string) {
	t.Helper()
	_, err := audit.Run(rig.Context(t), p.Options)
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got %v, want %q in it", err, part)
		}
	}
}

func TestRecordsInFlightArriveAndNewOnesAreLeftOut(t *testing.T) {
	p := audittest.NewPair(t, 1, 1)
	p.Write(p.A, 0, "x1-9")
	p.Write(p.B, 0, "x1-5")
	p.Options.Settle = time.Hour // The audit ends with the last hole.
	rounds := 0
	p.Options.Progress = func(now audit.Progress) {
		if now.Phase == audit.Settling && now.Done == 0 {
			rounds++
			if rounds == 2 {
				p.Write(p.B, 0, "x6-11 x12r y1r plain")
			}
		}
	}
	if b := p.Want(audit.Counts{Both: 9}).Partitions[0].B; b.Repaired != 0 {
		t.Errorf("new records were kept: %+v", b)
	}
}

func TestRetentionAndSince(t *testing.T) {
	p := audittest.NewPair(t, 2, 2)
	p.Write(p.A, 0, "x1-6 x1r x7-20")
	p.Write(p.B, 0, "y1 x1-15 x17-20")
	rig.Must(t, p.A.Fake().DeleteRecords(topic, 0, 6))
	report := p.Want(audit.Counts{Both: 14, OnlyA: 1, Trimmed: 6})
	if a := report.Partitions[0].A; a.Start != 6 || a.End != 21 || a.Repaired != 1 {
		t.Errorf("got %+v", a)
	}
	p.Options.Since = audittest.Hour(15)
	if b := p.Want(audit.Counts{Both: 5, OnlyA: 1}).Partitions[0].B; b.Start != 15 {
		t.Errorf("older records were read: %+v", b)
	}
	p.Options.Since = audittest.Hour(21)
	p.Want(audit.Counts{})
}

func TestAnEmptiedLogGoesByItsRetentionTime(t *testing.T) {
	p := audittest.NewPair(t, 1, 1)
	p.Write(p.A, 0, "x1-3")
	rig.Must(t, p.A.Fake().DeleteRecords(topic, 0, 3))
	records := audittest.Messages(topic, 0, "x1-5")
	records[3].Timestamp, records[4].Timestamp = time.Now(), time.Now()
	rig.Write(t, p.B.Addr(), nil, records...)
	p.Want(audit.Counts{OnlyB: 2, Trimmed: 3})
}

func TestRetentionDuringTheAuditIsNoHole(t *testing.T) {
	p := audittest.NewPair(t, 1, 1)
	p.Write(p.A, 0, "x1-9")
	p.Write(p.B, 0, "x1-9")
	at(p, audit.Reading, func() {
		rig.Must(t, p.A.Fake().DeleteRecords(topic, 0, 5))
		rig.Must(t, p.B.Fake().DeleteRecords(topic, 0, 3))
	})
	p.Want(audit.Counts{Both: 4, Trimmed: 2})
}

func TestWhatOnlyOneClusterHas(t *testing.T) {
	p := audittest.NewPair(t, 2, 1)
	p.Write(p.A, 1, "x1-3")
	rig.Must(t, p.B.Fake().CreateTopic("events", 1, nil))
	rig.Write(t, p.B.Addr(), nil, audittest.Messages("events", 0, "x1-2")...)
	p.Options.Topics = []string{topic, "events", topic}
	got := p.Want(audit.Counts{OnlyA: 3, OnlyB: 2}).Partitions
	if len(got) != 3 || got[0].A.Exists || !got[0].B.Exists || !got[1].B.Exists || got[2].B.Exists {
		t.Errorf("got %+v", got)
	}
	p.Options.Topics = []string{"ordres"}
	wantError(t, p, `neither cluster has a topic "ordres"`)
}

func TestTransactionMarkersAreNoRecords(t *testing.T) {
	p := audittest.NewPair(t, 1, 1)
	audittest.Transact(t, p.A.Addr(), topic, "x1-2 plain", "x3", "x4 abort")
	p.Write(p.B, 0, "x1-3")
	p.Want(audit.Counts{Both: 3, Unstamped: 1})
}

func TestAClusterThatFailsHalfWay(t *testing.T) {
	for name, test := range map[string]struct {
		phase audit.Phase
		fail  func(*audittest.Pair)
		want  string
	}{
		"dies":                   {audit.Reading, func(p *audittest.Pair) { p.B.Kill() }, `no answer for 4s while reading topic "orders", partition 0`},
		"freezes":                {audit.Reading, func(p *audittest.Pair) { p.B.Freeze() }, `no answer for 4s while reading topic "orders", partition 0`},
		"freezes while settling": {audit.Settling, func(p *audittest.Pair) { p.B.Freeze() }, "dualctl check"},
		"is replaced":            {audit.Settling, func(p *audittest.Pair) { _ = p.B.Replace() }, "run this again"},
		"denies reading": {audit.Reading, func(p *audittest.Pair) {
			p.B.Fake().Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.TopicAuthorizationFailed, Count: -1})
		}, "the right to Read"},
	} {
		t.Run(name, func(t *testing.T) {
			p := audittest.NewPair(t, 1, 1)
			p.Write(p.A, 0, "x1-9")
			p.Write(p.B, 0, "x1-5")
			p.Options.Timeout, p.Options.Settle = 4*time.Second, time.Second
			at(p, test.phase, func() { test.fail(p) })
			wantError(t, p, "cluster b: ", test.want)
		})
	}
}

func TestNoRightToAGroupIsNeeded(t *testing.T) {
	p := audittest.NewPair(t, 1, 1)
	p.Write(p.A, 0, "x1-9")
	p.A.Fake().Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.FindCoordinator}, Err: kerr.GroupAuthorizationFailed, Count: -1})
	p.Want(audit.Counts{OnlyA: 9})
}

func TestARestartIsRiddenOut(t *testing.T) {
	p := audittest.NewPair(t, 1, 1)
	p.Write(p.A, 0, "x1-9")
	p.Write(p.B, 0, "x1-8")
	var restarts sync.WaitGroup
	defer restarts.Wait()
	p.Options.Progress = func(now audit.Progress) {
		if now.Done == 0 { // before the reading, and before the last look at the cluster's id
			p.B.Kill()
			restarts.Go(func() {
				time.Sleep(time.Second)
				_ = p.B.Restart()
			})
		}
	}
	p.Want(audit.Counts{Both: 8, OnlyA: 1})
}

func TestTheContextEndsAWaitForAFrozenCluster(t *testing.T) {
	p := audittest.NewPair(t, 1, 1)
	p.Write(p.B, 0, "x1")
	ctx, cancel := context.WithCancel(t.Context())
	at(p, audit.Reading, func() {
		p.B.Freeze()
		time.AfterFunc(200*time.Millisecond, cancel)
	})
	if _, err := audit.Run(ctx, p.Options); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
}
