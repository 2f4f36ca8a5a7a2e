package merge_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dualkafka/dualkafka/internal/client"
	"github.com/dualkafka/dualkafka/internal/rig"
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
