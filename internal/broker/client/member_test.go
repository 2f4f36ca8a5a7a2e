package client_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

// A staticMember has a cluster of its own, which fences every commit.
type staticMember struct {
	*client.Member
	fake     *kfake.Cluster
	assigned chan []client.Partition
	evicted  chan struct{}
	refused  chan error
}

func newStaticMember(t *testing.T, topics func() []string) *staticMember {
	t.Parallel()
	c := rig.Cluster(t, map[string]int32{"orders": 1, "refunds": 1})
	c.Fake().Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Err: kerr.FencedInstanceID, Count: -1})
	const room = 16
	m := &staticMember{fake: c.Fake(), assigned: make(chan []client.Partition, room), evicted: make(chan struct{}, room), refused: make(chan error, room)}
	var err error
	m.Member, err = client.NewMember(client.Target{Config: cluster.At(c.Addr()), Log: slog.New(slog.DiscardHandler)}, client.MemberOptions{
		Group: "billing", InstanceID: "one", Topics: topics, Session: 6 * time.Second, Heartbeat: 300 * time.Millisecond,
		OnAssigned: func(all []client.Partition) { m.assigned <- all },
		OnRevoked:  func([]client.Partition) {},
		OnEvicted:  func() { m.evicted <- struct{}{} },
		OnRefused:  func(err error) { m.refused <- err },
	})
	rig.Must(t, err)
	t.Cleanup(m.Close)
	return m
}

func (m *staticMember) commit() error {
	_, err := m.Commit(map[client.Partition]client.Commit{{Topic: "orders"}: {Offset: 1}})
	return err
}

func next[T any](t *testing.T, events <-chan T) (event T) {
	t.Helper()
	select {
	case event = <-events:
	case <-rig.Context(t).Done():
		t.Fatal("the member has not called back")
	}
	return event
}

// holdNextJoin keeps the next join from the broker until admit is called.
func holdNextJoin(t *testing.T, fake *kfake.Cluster) (joining <-chan struct{}, admit func()) {
	arrived := make(chan struct{})
	waiting, admit := context.WithCancel(t.Context())
	fake.ControlKey(int16(kmsg.JoinGroup), func(kmsg.Request) (kmsg.Response, error, bool) {
		fake.DropControl()
		close(arrived)
		fake.SleepControl(func() { <-waiting.Done() })
		return nil, nil, false
	})
	return arrived, admit
}

// awaitStep takes a count of the times that a member has asked for its topics.
func awaitStep(t *testing.T, asked *atomic.Int32) {
	t.Helper()
	before := asked.Load()
	rig.Await(t, func() error {
		if asked.Load() < before+2 {
			return errors.New("the member has not taken a whole step")
		}
		return nil
	})
}

func TestAMemberOutsideItsGroupDoesNotGetItselfFenced(t *testing.T) {
	m := newStaticMember(t, func() []string { return []string{"orders"} })
	if err := m.commit(); !client.Rebalancing(err) {
		t.Fatalf("before it has joined: %v", err)
	}
	m.SetJoined(true)
	next(t, m.assigned)
	m.SetJoined(false)
	next(t, m.evicted)
	if err := m.commit(); !client.Rebalancing(err) {
		t.Fatalf("after it has left: %v", err)
	}
}

func TestAFenceJustBeforeASubscriptionIsReportedAsAFence(t *testing.T) {
	fenceNow := make(chan *staticMember, 1)
	m := newStaticMember(t, func() []string {
		select {
		case m := <-fenceNow:
			if err := m.commit(); client.Code(err) != client.InstanceFenced {
				t.Errorf("the commit: %v", err)
			}
			return []string{"orders", "refunds"}
		default:
			return []string{"orders"}
		}
	})
	m.SetJoined(true)
	next(t, m.assigned)
	fenceNow <- m
	if err := next(t, m.refused); client.Code(err) != client.InstanceFenced {
		t.Fatal(err)
	}
}

// librdkafka puts off a leave until the rebalance has ended, and drops it if the member is to join meanwhile.
func TestAMemberThatLeavesAndJoinsWithinARebalanceIsToldWhatItKept(t *testing.T) {
	var count, asked atomic.Int32
	count.Store(1)
	m := newStaticMember(t, func() []string {
		asked.Add(1)
		return []string{"orders", "refunds"}[:count.Load()]
	})
	m.SetJoined(true)
	next(t, m.assigned)

	joining, admit := holdNextJoin(t, m.fake)
	count.Store(2)
	next(t, joining)
	m.SetJoined(false)
	next(t, m.evicted)
	m.SetJoined(true)
	awaitStep(t, &asked)
	admit()
	if got := next(t, m.assigned); len(got) != 2 || !slices.Contains(got, client.Partition{Topic: "orders"}) {
		t.Fatalf("it is told that it has %v", got)
	}
}

// startDynamicMember returns the member's assignments.
func startDynamicMember(t *testing.T, addr string, session time.Duration, topics func() []string) <-chan []client.Partition {
	assigned := make(chan []client.Partition, 16)
	m, err := client.NewMember(client.Target{Config: cluster.At(addr), Log: slog.New(slog.DiscardHandler)}, client.MemberOptions{
		Group: "billing", Topics: topics, Session: session, Heartbeat: 300 * time.Millisecond,
		OnAssigned: func(all []client.Partition) { assigned <- all },
		OnRevoked:  func([]client.Partition) {},
		OnEvicted:  func() {},
		OnRefused:  func(err error) { t.Error(err) },
	})
	rig.Must(t, err)
	t.Cleanup(m.Close)
	m.SetJoined(true)
	return assigned
}

func TestANewTopicDoesNotCutTheFirstJoinShort(t *testing.T) {
	t.Parallel()
	c := rig.Cluster(t, map[string]int32{"orders": 1, "refunds": 1})
	var added, asked atomic.Int32
	joining, admit := holdNextJoin(t, c.Fake())
	assigned := startDynamicMember(t, c.Addr(), 4*time.Minute, func() []string {
		asked.Add(1)
		return []string{"orders", "refunds"}[:1+added.Load()]
	})
	next(t, joining)
	added.Store(1)
	awaitStep(t, &asked)
	admit()
	for _, want := range []int{1, 2} {
		if got := next(t, assigned); len(got) != want {
			t.Fatalf("it has %v, want %d partitions", got, want)
		}
	}
}

func TestAMemberWhoseTopicsAreMissingStillTakesInANewOne(t *testing.T) {
	t.Parallel()
	var added, asked atomic.Int32
	assigned := startDynamicMember(t, rig.Cluster(t, map[string]int32{"orders": 1}).Addr(), 6*time.Second, func() []string {
		asked.Add(1)
		return []string{"missing", "orders"}[:1+added.Load()]
	})
	awaitStep(t, &asked)
	added.Store(1)
	if got := next(t, assigned); len(got) != 1 {
		t.Fatalf("it has %v", got)
	}
}
