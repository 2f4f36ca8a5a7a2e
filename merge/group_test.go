package merge_test

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/read/consume"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/internal/testkit/scenario"
	"github.com/dualkafka/dualkafka/merge"
)

// rarelyCommits leaves a handover as the only way for the next owner to learn of the progress.
func rarelyCommits(o *merge.Options) { o.CommitInterval = time.Hour }

func TestOnlyThePartitionsThatMoveAreRevoked(t *testing.T) {
	c := newCrew(t, 6)
	first := c.join(rarelyCommits)
	c.flow("ab")
	c.awaitCause(merge.CauseStarted, first)
	second := c.join(rarelyCommits)
	c.awaitShares(first, second)
	c.awaitCause(merge.CauseMemberJoined, first)
	c.flow("ab")
	if s := second.Status(); len(s.Partitions) != 3 || s.Group.Authority != cluster.A {
		t.Errorf("%+v", s)
	}
	second.stop()
	c.awaitCause(merge.CauseMemberLeft, first)
	c.flow("ab")
	c.wantRevoked(first, 3)
	if s := first.Status().Group; s.Members != 1 || s.Rebalances != 3 || s.LastPause <= 0 {
		t.Errorf("%+v", s)
	}
}

func TestAStopDoesNotWaitForAClusterThatTheMemberHasLeft(t *testing.T) {
	const session = 6 * time.Second
	s := newStage(t, 1)
	var revokedAt time.Time
	c := s.start(property("session.timeout.ms", "6000"), func(o *merge.Options) {
		o.Events.Revoked = func(context.Context, string, int32) error {
			err := s.embedded[0].Restart()
			time.Sleep(3 * time.Second) // for it to be noticed
			revokedAt = time.Now()
			return err
		}
	})
	c.awaitStatus("a partition", func(s merge.Status) bool { return s.Group.Rebalances > 0 })
	s.embedded[0].Kill()
	c.awaitStatus("a failover", func(s merge.Status) bool { return s.Group.Authority == cluster.B })
	time.Sleep(session + time.Second)
	c.stop()
	if waited := time.Since(revokedAt); waited >= consume.ReleasePatience {
		t.Errorf("it waited for %v", waited)
	}
}

func TestAnEagerGroupRevokesAllAndRepeatsNothing(t *testing.T) {
	c := newCrew(t, 4)
	eager := property("partition.assignment.strategy", "range")
	first := c.join(eager, rarelyCommits)
	c.flow("ab")
	second := c.join(eager)
	c.awaitShares(first, second)
	c.flow("ab")
	c.wantRevoked(first, 4)

	if err := c.start().wait(); !errors.Is(err, merge.ErrGroupRefused) || !strings.Contains(err.Error(), "partition.assignment.strategy") {
		t.Fatalf("a cooperative member: %v", err)
	}
}

func TestAGroupFailsOverAndBack(t *testing.T) {
	c := newCrew(t, 6)
	first, second := c.join(rarelyCommits), c.join(rarelyCommits)
	c.awaitShares(first, second)
	c.flow("ab")
	c.SetDown(0, true)
	c.awaitCause(merge.CauseFailover, first, second)
	c.flow("b")
	third := c.join(rarelyCommits)
	c.awaitShares(first, second, third)
	c.flow("b")
	c.SetDown(0, false)
	c.awaitCause(merge.CauseFailback, first, second, third)
	c.awaitShares(first, second, third)
	c.flow("ab")
	c.SetDown(1, true)
	first.stop()
	c.flow("a")
}

func TestAStaticRestartMovesNothing(t *testing.T) {
	c := newCrew(t, 4)
	one, two := c.join(instance("one")), c.join(instance("two"), rarelyCommits)
	c.awaitShares(one, two)
	c.flow("ab")
	c.mu.Lock()
	revoked := one.revoked
	c.mu.Unlock()
	two.stop()
	two = c.join(instance("two"))
	c.flow("ab")
	c.wantRevoked(one, revoked)

	c.start(instance("two"))
	if err := two.wait(); !errors.Is(err, merge.ErrDuplicateInstance) || !strings.Contains(err.Error(), `"two"`) {
		t.Fatalf("the replaced member: %v", err)
	}
}

func TestAStuckHandlerLosesItsPartitionsAndComesBack(t *testing.T) {
	c := newCrew(t, 2)
	impatient := property("max.poll.interval.ms", "6000")
	var stick atomic.Bool
	interrupted, unstick := make(chan struct{}), make(chan struct{})
	stuck := c.joinWith(func(ctx context.Context, _ *merge.Batch) error {
		if stick.Swap(false) {
			c.mu.Lock()
			clear(c.holders) // it will hear of the loss only after the other has them
			c.mu.Unlock()
			<-ctx.Done()
			close(interrupted)
			<-unstick
		}
		return ctx.Err()
	}, impatient, rarelyCommits)
	c.flow("ab")
	stick.Store(true)
	c.send("ab", 1)
	<-interrupted
	other := c.join()
	c.flow("ab")
	close(unstick)
	c.awaitCause(merge.CauseHandlerStuck, stuck)
	c.awaitShares(stuck, other)
	c.flow("ab")
	c.await("two partitions lost", func() bool { return stuck.lost == 2 && stuck.Status().Group.Lost == 2 })
}

// The whole backlog in one batch would take over max.poll.interval.ms.
func TestASlowHandlerGetsSmallBatchesAndKeepsItsPartition(t *testing.T) {
	c := newCrew(t, 1)
	c.send("ab", 140)
	m := c.joinWith(func(_ context.Context, b *merge.Batch) error {
		time.Sleep(time.Duration(len(b.Records)) * 50 * time.Millisecond)
		return nil
	}, property("max.poll.interval.ms", "6000"))
	c.flow("ab")
	if s := m.Status(); s.Group.Lost != 0 || s.Group.Rebalances != 1 || s.Partitions[0].BatchLimit > 40 {
		t.Fatalf("%+v", s)
	}
}

func TestTimeoutsAreCheckedAgainstEachOther(t *testing.T) {
	s := newStage(t, 1)
	_, err := merge.Open(s.options(property("session.timeout.ms", "9000"), property("heartbeat.interval.ms", "5000"), property("max.poll.interval.ms", "8000")))
	for _, want := range []string{"cluster a: heartbeat.interval.ms=5000", "cluster b: max.poll.interval.ms=8000 is below session.timeout.ms=9000"} {
		if !errors.Is(err, merge.ErrOptions) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q in: %v", want, err)
		}
	}
	if err := s.start(property("session.timeout.ms", "100")).wait(); !errors.Is(err, merge.ErrGroupRefused) || !strings.Contains(err.Error(), "group.min.session.timeout.ms") {
		t.Error(err)
	}
}

func TestAPartitionThatOnlyBHasIsServed(t *testing.T) {
	s := newStage(t, 1)
	c := s.start()
	c.awaitStart()
	rig.AddPartitions(t, s.addrs[1], s.topic, 2)
	s.appendTo(1, 1, scenario.Records([]string{"p1:1"}))
	c.await("p1:1")
}

func TestUntilEndReadsOnlyItsOwnShare(t *testing.T) {
	c := newCrew(t, 2)
	c.join()
	c.flow("ab")
	passing := c.join(untilEnd)
	rig.Must(t, passing.wait())
	c.wantRevoked(passing, 1)
	c.flow("ab")
}

// Without the first member's checkpoint to go by, the second would skip p1:2, or repeat p1:1.
func TestLatestMeansWhenTheGroupBegan(t *testing.T) {
	s := newStage(t, 2)
	latest := func(o *merge.Options) { o.From = merge.Latest() }
	s.appendTo(0, 1, scenario.Records([]string{"p1:1"}))
	time.Sleep(2 * time.Millisecond) // timestamps are in milliseconds
	s.want("", latest)
	for c := range s.addrs {
		s.forget(c, 1)
	}
	s.appendTo(0, 1, scenario.Records([]string{"p1:2"}))
	s.want("p1:2", latest)
}

func TestAFailedEventEndsRun(t *testing.T) {
	s := newStage(t, 1)
	s.write("ab", "p1:1")
	boom := errors.New("boom")
	c := s.start(func(o *merge.Options) {
		o.Events.Assigned = func(context.Context, string, int32) error { return boom }
		o.Events.Revoked = func(context.Context, string, int32) error { return errors.New("it was never assigned") }
	})
	if err := c.wait(); !errors.Is(err, boom) || strings.Contains(err.Error(), "never") || len(c.words) > 0 {
		t.Fatalf("%v after %v", err, c.words)
	}
	s.want("p1:1")
}

func TestLatestCoversAPartitionThatAPeerNeverClaimed(t *testing.T) {
	s := newStage(t, 2)
	peer, err := kafka.NewConsumer(&kafka.ConfigMap{
		"bootstrap.servers": s.addrs[0], "group.id": s.options().Group, "enable.auto.commit": false, "log_level": 0,
		"partition.assignment.strategy": "cooperative-sticky", "heartbeat.interval.ms": 300,
	})
	rig.Must(t, err)
	rig.Must(t, peer.Subscribe(s.topic, nil))
	pollUntil := func(done func() bool) {
		rig.Await(t, func() error {
			peer.Poll(20)
			if !done() {
				return errors.New("the group has not settled")
			}
			return nil
		})
	}
	pollUntil(func() bool { assigned, _ := peer.Assignment(); return len(assigned) > 0 })
	c := s.start(func(o *merge.Options) { o.From = merge.Latest() })
	pollUntil(func() bool { return c.Status().Group.Rebalances > 0 })
	for partition := range int32(2) {
		s.appendTo(0, partition, scenario.Records([]string{"x"}))
	}
	rig.Must(t, peer.Close())
	c.await("x x")
}

func TestAPartitionAddedAfterAnAdoptionIsReadWhole(t *testing.T) {
	s := newStage(t, 1)
	latest := func(o *merge.Options) { o.From = merge.Latest() }
	s.write("a", "w x")
	s.commit(0, 1, "")
	s.want("x", latest)
	rig.AddPartitions(t, s.addrs[0], s.topic, 2)
	s.appendTo(0, 1, scenario.Records([]string{"y"}))
	s.want("y", latest)
}

func TestARevocationThatWaitedBehindAStuckHandlerIsALoss(t *testing.T) {
	c := newCrew(t, 4)
	var stick atomic.Bool
	entered, unstick := make(chan struct{}), make(chan struct{})
	stuck := c.joinWith(func(ctx context.Context, _ *merge.Batch) error {
		if stick.Swap(false) {
			close(entered)
			<-unstick
		}
		return ctx.Err()
	}, property("max.poll.interval.ms", "6000"))
	c.flow("ab")
	stick.Store(true)
	c.send("ab", 1)
	<-entered
	c.mu.Lock()
	clear(c.holders)
	c.mu.Unlock()
	c.awaitShares(c.join())
	close(unstick)
	c.await("all lost, and none revoked", func() bool { return stuck.lost == 4 && stuck.revoked == 0 })
}

func TestAHandlerThatEndsItsGoroutineEndsRun(t *testing.T) {
	s := newStage(t, 1)
	s.write("ab", "p1:1")
	if err := s.run(func(context.Context, *merge.Batch) error { runtime.Goexit(); return nil }).wait(); err == nil || !strings.Contains(err.Error(), "Goexit") {
		t.Fatal(err)
	}
	s.want("p1:1")
}

func TestMembersAgreeOnTheAuthorityWhateverTheyCallTheClusters(t *testing.T) {
	c := newCrew(t, 8)
	east := c.join()
	c.flow("ab")
	west := c.join(func(o *merge.Options) { o.A, o.B = o.B, o.A })
	c.awaitShares(east, west)
	east.awaitStatus("west's authority", func(s merge.Status) bool { return s.Group.Authority != west.Status().Group.Authority })
	c.flow("ab")
	c.SetDown(0, true)
	c.flow("b")
	c.SetDown(0, false)
	east.stop()
	c.flow("ab")
	west.awaitStatus("its own a", func(s merge.Status) bool { return s.Group.Authority == 0 })
}

func TestAPartitionThatNoMemberTakesIsReported(t *testing.T) {
	s := newStage(t, 2)
	opts := s.options()
	idler, err := client.NewMember(client.Target{Config: opts.A, Log: opts.Logger}, client.MemberOptions{
		Group: opts.Group, ClientIDSuffix: "-dk.idler", Topics: func() []string { return opts.Topics }, Session: 6 * time.Second, Heartbeat: 300 * time.Millisecond,
		OnAssigned: func([]client.Partition) {}, OnRevoked: func([]client.Partition) {}, OnEvicted: func() {}, OnRefused: func(error) {},
	})
	rig.Must(t, err)
	leave := sync.OnceFunc(idler.Close)
	defer leave()
	idler.SetJoined(true)
	c := s.start()
	c.awaitStatus("one unowned", func(s merge.Status) bool { return s.Group.Unowned == 1 && len(s.Partitions) == 1 })
	leave()
	c.awaitStatus("none unowned", func(s merge.Status) bool { return s.Group.Unowned == 0 && len(s.Partitions) == 2 })
}

// librdkafka's time for a request grows with the square of its partitions.
func TestManyPartitionsAreAskedAboutInParts(t *testing.T) {
	const partitions = 600
	s := newStage(t, partitions)
	var mu sync.Mutex
	var widest int
	s.embedded[0].Fake().Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		mu.Lock()
		defer mu.Unlock()
		switch r := request.(type) {
		case *kmsg.ListOffsetsRequest:
			widest = max(widest, len(r.Topics[0].Partitions))
		case *kmsg.OffsetFetchRequest:
			widest = max(widest, len(r.Groups[0].Topics[0].Partitions))
		}
		return nil, nil, false
	})
	s.start().awaitStatus("all partitions", func(s merge.Status) bool { return len(s.Partitions) == partitions })
	mu.Lock()
	defer mu.Unlock()
	if widest == 0 || widest > 250 {
		t.Errorf("the widest request has %d partitions", widest)
	}
}
