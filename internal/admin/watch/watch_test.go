package watch_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/admin/audit"
	"github.com/dualkafka/dualkafka/internal/admin/watch"
	"github.com/dualkafka/dualkafka/internal/admin/watch/ledger"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/broker/sandbox"
	"github.com/dualkafka/dualkafka/internal/testkit/audittest"
	"github.com/dualkafka/dualkafka/internal/testkit/clitest"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

const (
	topic  = audittest.Topic
	settle = 800 * time.Millisecond
)

type running struct {
	*watch.Watcher
	t    *testing.T
	stop func()
}

// start watches every topic with stamps.
func start(t *testing.T, opts audit.Options, repair bool) running {
	w, err := watch.New(watch.Options{A: opts.A, B: opts.B, Repair: repair, Settle: settle, Timeout: 5 * time.Second, Logger: opts.Logger})
	rig.Must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- w.Run(ctx) }()
	stop := sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(stop)
	return running{w, t, stop}
}

func (r running) await(what string, ok func(watch.Status) bool) {
	r.t.Helper()
	rig.Await(r.t, func() error {
		if s := r.Status(); !ok(s) {
			return fmt.Errorf("want %s, have %+v", what, s)
		}
		return nil
	})
}

// rests waits until the one topic has been read long after all that is written by now, and shows these counts.
func (r running) rests(copiedToA, copiedToB, aLacks, bLacks uint64) {
	r.t.Helper()
	later := time.Now().Add(3 * settle)
	r.await(fmt.Sprint("copies and singles of ", copiedToA, copiedToB, aLacks, bLacks), func(s watch.Status) bool {
		if len(s.Topics) != 1 {
			return false
		}
		in := s.Topics[0].In
		return in[0].AsOf.After(later) && in[1].AsOf.After(later) &&
			[4]uint64{s.Clusters[0].Copied, s.Clusters[1].Copied, in[0].Lacks, in[1].Lacks} == [4]uint64{copiedToA, copiedToB, aLacks, bLacks}
	})
}

func admin(t *testing.T, opts audit.Options, name cluster.Name) *client.Admin {
	a, err := client.NewAdmin(opts.Target(name))
	rig.Must(t, err)
	t.Cleanup(a.Close)
	return a
}

func create(t *testing.T, c *sandbox.Cluster, name string, configs map[string]string) {
	rig.Must(t, c.Fake().CreateTopic(name, 1, configs))
}

func TestItCountsAndThenCopiesOnceAcrossRestarts(t *testing.T) {
	p := audittest.NewPair(t, 2, 2)
	create(t, p.A, "foreign", nil)
	rig.Write(t, p.A.Addr(), nil, audittest.Messages("foreign", 0, "plain other")...)
	p.Write(p.A, 0, "x1-300 plain")
	p.Write(p.B, 0, "x1-100 x103-290 y1-3")
	p.Write(p.A, 1, "z1-5")
	w := start(t, p.Options, false)
	w.rests(0, 0, 3, 17)
	w.stop()

	w = start(t, p.Options, true)
	w.rests(3, 17, 0, 0)
	w.stop()
	if s := w.Status(); s.Clusters[0].Read+s.Clusters[1].Read > 50 {
		t.Errorf("a restart has read the logs again: %+v", s)
	}
	start(t, p.Options, true).rests(0, 0, 0, 0)
	p.Want(audit.Counts{Both: 308, Unstamped: 1})
}

func TestItOutlastsWhateverBefallsACluster(t *testing.T) {
	for name, c := range map[string]struct {
		fail, recover func(*testing.T, *audittest.Pair)
		copies        uint64
	}{
		"killed": {
			func(_ *testing.T, p *audittest.Pair) { p.B.Kill() }, func(t *testing.T, p *audittest.Pair) { rig.Must(t, p.B.Restart()) }, 5,
		},
		"frozen": {
			func(_ *testing.T, p *audittest.Pair) { p.B.Freeze() }, func(_ *testing.T, p *audittest.Pair) { p.B.Thaw() }, 5,
		},
		"replaced": {
			func(_ *testing.T, p *audittest.Pair) { p.B.Kill() }, func(t *testing.T, p *audittest.Pair) { rig.Must(t, p.B.Replace()) }, 15,
		},
		"without the topic": {
			func(t *testing.T, p *audittest.Pair) {
				rig.Must(t, admin(t, p.Options, cluster.B).DeleteTopic(rig.Context(t), topic))
			},
			func(t *testing.T, p *audittest.Pair) { create(t, p.B, topic, nil) }, 15,
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := audittest.NewPair(t, 1, 1)
			p.Write(p.A, 0, "x1-10")
			p.Write(p.B, 0, "x1-10")
			w := start(t, p.Options, true)
			w.rests(0, 0, 0, 0)
			c.fail(t, p)
			p.Write(p.A, 0, "x11-15")
			w.await("singles", func(s watch.Status) bool { return s.Topics[0].In[1].Lacks >= 5 })
			c.recover(t, p)
			w.rests(0, c.copies, 0, 0)
			p.Want(audit.Counts{Both: 15})
		})
	}
}

func TestItStartsWithBothDownAndFollowsNewPartitions(t *testing.T) {
	p := audittest.NewPair(t, 1, 1)
	p.Write(p.A, 0, "x1")
	p.A.Kill()
	p.B.Kill()
	w := start(t, p.Options, true)
	w.await("an error", func(s watch.Status) bool { return !strings.Contains(s.Clusters[0].Err.Error(), "yet") })
	rig.Must(t, p.A.Restart())
	rig.Must(t, p.B.Restart())
	rig.AddPartitions(t, p.A.Addr(), topic, 2)
	p.Write(p.A, 1, "x1-4")
	w.rests(0, 1, 0, 4)
	rig.AddPartitions(t, p.B.Addr(), topic, 2)
	w.rests(0, 5, 0, 0)
}

func TestTrimmedRecordsAreNotCopied(t *testing.T) {
	p := audittest.NewPair(t, 1, 1)
	p.Write(p.A, 0, "y1-2 x1-10")
	p.Write(p.B, 0, "y1-2 x1-8")
	rig.Must(t, p.B.Fake().DeleteRecords(topic, 0, 6))
	start(t, p.Options, true).rests(0, 2, 0, 0)
}

func TestRecordsThatAreTooYoungForRetentionAreNotWrittenOffInSilence(t *testing.T) {
	p := audittest.NewPair(t, 1, 1)
	p.Write(p.B, 0, "w1-2")
	rig.Must(t, p.B.Fake().DeleteRecords(topic, 0, 2))
	for _, step := range []struct {
		to      *sandbox.Cluster
		records string
	}{{p.A, "x1-5"}, {p.A, "y1"}, {p.B, "y1"}} {
		messages := audittest.Messages(topic, 0, step.records)
		for _, m := range messages {
			m.Timestamp = time.Now()
		}
		rig.Write(t, step.to.Addr(), nil, messages...)
	}
	var log clitest.Transcript
	p.Options.Logger = slog.New(slog.NewTextHandler(&log, nil))
	w := start(t, p.Options, true)
	w.await("a warning", func(watch.Status) bool { return strings.Contains(log.String(), `--include-trimmed" cluster=b`) })
	w.rests(0, 0, 0, 0)
}

func TestARefusedCopyIsGivenUp(t *testing.T) {
	p := audittest.NewPair(t, 1, 0)
	create(t, p.B, topic, map[string]string{"max.message.bytes": "2000"})
	records := audittest.Messages(topic, 0, "x1-5")
	records[2].Value = rig.Noise(1, 5000)
	rig.Write(t, p.A.Addr(), nil, records...)
	w := start(t, p.Options, true)
	w.rests(0, 4, 0, 1)
	w.rests(0, 4, 0, 1)
	if got := w.Status().Clusters[1].GivenUp; got != [ledger.Reasons]uint64{ledger.Refusal: 1} {
		t.Errorf("given up: %v", got)
	}
}

func TestNothingIsCopiedToACompactedTopic(t *testing.T) {
	p := audittest.NewPair(t, 1, 0)
	create(t, p.B, topic, map[string]string{"cleanup.policy": "compact"})
	p.Write(p.A, 0, "x1-5")
	keyed := audittest.Messages(topic, 0, "y1")
	keyed[0].Key = []byte("key")
	rig.Write(t, p.B.Addr(), nil, keyed...)
	w, later := start(t, p.Options, true), time.Now().Add(5*settle)
	w.await("time to pass", func(s watch.Status) bool { return len(s.Topics) == 1 && s.Topics[0].In[0].AsOf.After(later) })
	if s := w.Status(); s.Topics[0].In[1].Lacks != 5 || s.Clusters[1] != (watch.ClusterStatus{}) {
		t.Errorf("got %+v", s)
	}
}

func TestDamageIsMended(t *testing.T) {
	t.Parallel()
	var disks [2]rig.DiskCluster
	for i := range disks {
		disks[i] = rig.OnDisk(t, map[string]int32{topic: 1})
		rig.Write(t, disks[i].Addr(), rig.BatchesOf(2), audittest.Messages(topic, 0, "x1-8")...)
		rig.Damage(t, disks[i].Segment(topic, 0), int64(2+4*i), rig.Rewrite("x", "z"))
	}
	start(t, audittest.Options(t, disks[0].Addr(), disks[1].Addr()), true).rests(2, 2, 0, 0)
}

func TestABadSavedStateIsPassedOver(t *testing.T) {
	p := audittest.NewPair(t, 1, 1)
	p.Write(p.A, 0, "x1-5")
	for name, text := range []string{"dkw1:AAAAAAAAAAAA", ""} {
		group, err := client.NewGroup(p.Options.Target(cluster.Name(name)), watch.Group)
		rig.Must(t, err)
		_, err = group.Commit(map[client.Partition]client.Commit{{Topic: topic}: {Offset: 5, Metadata: text}})
		group.Close()
		rig.Must(t, err)
	}
	start(t, p.Options, true).rests(0, 5, 0, 0)
}

// The stamped topic is slow to answer, so the first look ends at a denial before it has shown anything.
func TestManyDeniedTopicsHideNoOther(t *testing.T) {
	p := audittest.NewPair(t, 1, 1)
	for i := range 40 {
		name := fmt.Sprint("secret-", i)
		create(t, p.A, name, nil)
		rig.Write(t, p.A.Addr(), nil, audittest.Messages(name, 0, "y1")...)
		p.A.Fake().Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Topic: name, Err: kerr.TopicAuthorizationFailed, Count: -1})
	}
	p.Write(p.A, 0, "x1-5")
	p.A.Fake().Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Topic: topic, Err: kerr.NotLeaderForPartition, Count: 1})
	start(t, p.Options, true).rests(0, 5, 0, 0)
}

func TestADeniedTopicOrGroupHoldsUpNothingElse(t *testing.T) {
	p := audittest.NewPair(t, 1, 1)
	create(t, p.A, "secret", nil)
	rig.Write(t, p.A.Addr(), nil, audittest.Messages("secret", 0, "y1")...)
	p.A.Fake().Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Topic: "secret", Err: kerr.TopicAuthorizationFailed, Count: -1})
	p.A.Fake().Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetFetch, kmsg.OffsetCommit}, Err: kerr.GroupAuthorizationFailed, Count: -1})
	p.Write(p.A, 0, "x1-5")
	var log clitest.Transcript
	p.Options.Logger = slog.New(slog.NewTextHandler(&log, nil))
	w := start(t, p.Options, true)
	w.rests(0, 5, 0, 0)
	w.await("the topic and the group in the log", func(watch.Status) bool {
		return strings.Contains(log.String(), `read the topic" cluster=a topic=secret`) && strings.Contains(log.String(), "cluster=a group="+watch.Group)
	})
}
