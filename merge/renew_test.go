package merge_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/merge"
)

func TestAClusterThatListedNoBrokersIsUsedAgain(t *testing.T) {
	for name, id := range map[string]string{"dynamic": "", "static": "one"} {
		t.Run(name, func(t *testing.T) {
			c := newCrew(t, 2)
			m := c.join(instance(id), property("session.timeout.ms", "6000"), property("topic.metadata.refresh.interval.ms", "200"))
			c.flow("ab")
			rig.ListNoBrokers(c.embedded[0], c.topic, 3*time.Second)
			c.flow("ab")

			c.SetDown(1, true)
			c.flow("a")
			c.awaitCommitOnA()
			m.stop()
			c.want("", instance(id))
		})
	}
}

// Kafka answers so to a commit that was sent before the member's own rejoin, and arrives after it.
func TestAStaticMemberOutlivesFencingItself(t *testing.T) {
	c := newCrew(t, 1)
	m := c.join(instance("one"))
	c.flow("ab")
	fences := c.embedded[0].Fake().Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Err: kerr.FencedInstanceID, Count: 1})
	c.flow("ab")
	c.await("a fenced commit", func() bool { return fences.Hits() > 0 })

	c.flow("ab")
	c.awaitCommitOnA()
	m.stop()
}

// Of two processes that start at once with one instance id, each can be the first to be fenced on one cluster.
func TestOneClusterSettlesFencesThatComeFromBoth(t *testing.T) {
	for name, c := range map[string]struct {
		first, repeats int // of the clusters in the order of their ids
		ends           bool
	}{"repeats on the higher": {0, 1, false}, "repeats on the lower": {1, 0, true}, "on the higher alone": {1, 1, true}} {
		t.Run(name, func(t *testing.T) {
			crew := newCrew(t, 1)
			m := crew.join(instance("one"))
			m.awaitStatus("both ids", func(s merge.Status) bool { return s.Clusters[0].ID != "" && s.Clusters[1].ID != "" })
			byID := crew.embedded
			if s := m.Status(); s.Clusters[1].ID < s.Clusters[0].ID {
				byID[0], byID[1] = byID[1], byID[0]
			}
			// A heartbeat that follows the fences is a new client's.
			outlive := func(on, count int) {
				var beats atomic.Int32
				byID[on].Fake().Fault(kfake.Fault{
					Keys: []kmsg.Key{kmsg.Heartbeat}, Err: kerr.FencedInstanceID, Count: -1,
					When: func(kmsg.Request) bool { return int(beats.Add(1)) <= count },
				})
				crew.await("the member's return", func() bool { return int(beats.Load()) > count })
			}
			outlive(c.first, 1)
			if !c.ends {
				outlive(c.repeats, 3)
				crew.flow("ab")
				m.stop()
				return
			}
			byID[c.repeats].Fake().Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Heartbeat}, Err: kerr.FencedInstanceID, Count: 2})
			if err := m.wait(); !errors.Is(err, merge.ErrDuplicateInstance) {
				t.Error(err)
			}
		})
	}
}

// librdkafka ignores what its heartbeats say if a topic has changed in the middle of a revocation.
func TestAMemberThatMissesItsEvictionJoinsAgain(t *testing.T) {
	c := newCrew(t, 1)
	m := c.join(property("session.timeout.ms", "6000"), func(o *merge.Options) { o.B = cluster.Config{} })
	c.flow("a")
	c.awaitCause(merge.CauseStarted, m)
	fake := c.embedded[0].Fake()
	var deaf atomic.Pointer[string]
	fake.ControlKey(int16(kmsg.Heartbeat), func(r kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		id := r.(*kmsg.HeartbeatRequest).MemberID
		deaf.CompareAndSwap(nil, &id)
		return r.ResponseKind(), nil, id == *deaf.Load()
	})
	m.awaitStatus("an empty group", func(s merge.Status) bool { return s.Group.Members == 0 })
	m.awaitStatus("its return", func(s merge.Status) bool { return s.Group.Members == 1 })
	c.flow("a")
	c.awaitCommitOnA()
}

// A new client would never get to join, and the stop would wait for it to commit.
func TestAMemberFencedAsItStopsIsNotReplaced(t *testing.T) {
	s := newStage(t, 1)
	var stopping atomic.Bool
	fences := s.embedded[0].Fake().Fault(kfake.Fault{
		Keys: []kmsg.Key{kmsg.OffsetCommit}, Err: kerr.FencedInstanceID, Count: -1,
		When: func(kmsg.Request) bool { return stopping.Load() },
	})
	var log strings.Builder // the handler serialises its writes, and the consumer has ended when it is read
	c := s.start(instance("one"), func(o *merge.Options) {
		o.Logger = slog.New(slog.NewTextHandler(&log, nil))
		o.Events.Revoked = func(context.Context, string, int32) error { stopping.Store(true); return nil }
	})
	s.write("ab", "p1:1")
	c.await("p1:1")
	c.stop()
	if fences.Hits() == 0 || strings.Contains(log.String(), "joining again") {
		t.Errorf("%d commits were fenced, and the log is:\n%s", fences.Hits(), &log)
	}
}

func (c *crew) awaitCommitOnA() {
	c.t.Helper()
	opts := c.options()
	group, err := client.NewGroup(client.Target{Config: opts.A, Log: opts.Logger}, opts.Group)
	rig.Must(c.t, err)
	defer group.Close()
	id := client.Partition{Topic: c.topic}
	rig.Await(c.t, func() error {
		commits, err := group.Committed([]client.Partition{id})
		if err == nil && commits[id].Offset != int64(c.written) {
			return fmt.Errorf("a has the offset %d, want %d", commits[id].Offset, c.written)
		}
		return err
	})
}
