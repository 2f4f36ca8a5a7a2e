package gateway

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dualkafka/dualkafka/internal/broker/model"
	"github.com/dualkafka/dualkafka/internal/cli/gateway/ranges"
	"github.com/dualkafka/dualkafka/internal/read/feed"
	"github.com/dualkafka/dualkafka/internal/testkit/harness"
	"github.com/dualkafka/dualkafka/internal/testkit/judge"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

// A follower is a caller in a group.
type follower struct {
	*caller
	kmsg.JoinGroupRequest
	generation int32
	partitions int
}

func (s *stage) follower(group string) *follower {
	subscription := kmsg.ConsumerMemberMetadata{Topics: []string{topic}}
	return &follower{caller: s.dial(), JoinGroupRequest: kmsg.JoinGroupRequest{
		Group: group, SessionTimeoutMillis: 120_000, ProtocolType: "consumer",
		Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "range", Metadata: subscription.AppendTo(nil)}},
	}}
}

func (f *follower) tryJoin() int16 {
	joined := ask[*kmsg.JoinGroupResponse](f.caller, &f.JoinGroupRequest)
	f.MemberID, f.generation = joined.MemberID, joined.Generation
	return joined.ErrorCode
}

func (f *follower) rejoin() {
	f.t.Helper()
	f.want(f.tryJoin(), nil)
	synced := ask[*kmsg.SyncGroupResponse](f.caller, &kmsg.SyncGroupRequest{Group: f.Group, MemberID: f.MemberID, Generation: f.generation})
	f.want(synced.ErrorCode, nil)
	var assignment kmsg.ConsumerMemberAssignment
	rig.Must(f.t, assignment.ReadFrom(synced.MemberAssignment))
	f.partitions = 0
	for _, topic := range assignment.Topics {
		f.partitions += len(topic.Partitions)
	}
}

func (f *follower) heartbeat() int16 {
	request := &kmsg.HeartbeatRequest{Group: f.Group, MemberID: f.MemberID, Generation: f.generation, InstanceID: f.InstanceID}
	return ask[*kmsg.HeartbeatResponse](f.caller, request).ErrorCode
}

// take follows the heartbeats until it has a partition, and returns the committed offset.
func (f *follower) take() int64 {
	f.t.Helper()
	rig.Await(f.t, func() error {
		if f.MemberID == "" || f.heartbeat() != 0 {
			f.rejoin()
		}
		return errorIf(f.partitions == 0)
	})
	offset, code := f.committed()
	f.want(code, nil)
	return offset
}

func (f *follower) committed() (offset int64, code int16) {
	request := &kmsg.OffsetFetchRequest{Group: f.Group, Topics: []kmsg.OffsetFetchRequestTopic{{Topic: topic, Partitions: []int32{0}}}}
	p := ask[*kmsg.OffsetFetchResponse](f.caller, request).Topics[0].Partitions[0]
	return p.Offset, p.ErrorCode
}

func (f *follower) commitRequest(offset int64) *kmsg.OffsetCommitRequest {
	return &kmsg.OffsetCommitRequest{Group: f.Group, MemberID: f.MemberID, Generation: f.generation, Topics: []kmsg.OffsetCommitRequestTopic{
		{Topic: topic, Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Offset: offset}}},
	}}
}

func (f *follower) commit(offset int64) int16 {
	return ask[*kmsg.OffsetCommitResponse](f.caller, f.commitRequest(offset)).Topics[0].Partitions[0].ErrorCode
}

func (f *follower) leave() {
	request := &kmsg.LeaveGroupRequest{Group: f.Group, Members: []kmsg.LeaveGroupRequestMember{{MemberID: f.MemberID}}}
	f.want(ask[*kmsg.LeaveGroupResponse](f.caller, request).Members[0].ErrorCode, nil)
}

func TestOnlyACommitInTheMembersOwnRangeFinishesRecords(t *testing.T) {
	s := newStage(t, 1)
	s.write("a b c d")
	f, other := s.follower(groupName), s.follower("other")
	start, otherStart := f.take(), other.take()
	end := f.wantRead(start, "a b c d")
	other.wantRead(otherStart, "a b c d")
	latest := s.dial().listOffset(askLatest)
	if latest <= end || f.listOffset(askLatest) != end || f.listOffset(askEarliest) != 0 {
		t.Errorf("the range ends at %d, and the latest is %d", end, latest)
	}

	f.want(f.commit(start+2), nil)
	f.want(f.commit(start+1), nil)
	f.want(f.commit(otherStart+4), nil)
	f.want(f.commit(int64(ranges.Nowhere)), nil)
	for _, skipping := range []int64{end + 1, latest, 0} {
		f.want(f.commit(skipping), kerr.PolicyViolation)
	}
	stranger := s.follower(groupName)
	stranger.want(stranger.commit(end), kerr.UnknownMemberID)
	f.want(f.fetch(end+1).code, kerr.PolicyViolation)
	f.wantRead(start+1, "b c d")
	if offset, _ := f.committed(); offset != start+2 {
		t.Errorf("%d records are committed", offset-start)
	}

	f.leave()
	other.leave()
	next := s.follower(groupName)
	next.wantRead(next.take(), "c d")
	if got := f.fetch(start + 2); got.code != 0 || got.words != nil || got.watermark <= start+2 {
		t.Errorf("a range that has ended gives %+v", got)
	}
	next.want(next.commit(end), nil)
	next.leave()
	for group, line := range map[string]string{groupName: "c d", "other": "a b c d"} {
		last := s.follower(group)
		last.wantRead(last.take(), line)
	}
}

func TestACommitIsAnsweredOnlyOnceAClusterHasIt(t *testing.T) {
	s := newStage(t, 1)
	s.write("a b")
	f := s.follower(groupName)
	f.SessionTimeoutMillis = 6000
	end := f.wantRead(f.take(), "a b")
	thaw := s.freeze()
	f.want(f.commit(end), kerr.CoordinatorLoadInProgress)
	thaw()
	rig.Await(t, func() error { return kerr.ErrorForCode(f.commit(end)) })
}

func TestARestartGivesOutNoRangeAgain(t *testing.T) {
	s := newStage(t, 1)
	s.write("a")
	f := s.follower(groupName)
	before := f.take()
	s.stop()
	s.start()
	f.caller = s.dial()
	f.want(f.heartbeat(), kerr.UnknownMemberID)
	_, code := f.committed()
	f.want(code, kerr.CoordinatorLoadInProgress)
	f.MemberID, f.partitions = "", 0
	if after := f.take(); after <= before {
		t.Errorf("the range %d follows %d", after, before)
	}
	f.want(f.fetch(before).code, nil)

	s.locked(func() { s.now += adriftPatience + time.Second })
	f.want(f.fetch(before).code, kerr.PolicyViolation)
	_, code = s.follower("assigns").committed()
	f.want(code, kerr.GroupAuthorizationFailed)
}

func TestAStaticMemberIsReplacedWithoutARebalance(t *testing.T) {
	s := newStage(t, 1)
	s.write("a b")
	old, next := s.follower(groupName), s.follower(groupName)
	old.InstanceID, next.InstanceID = new("pod-0"), new("pod-0")
	start := old.take()
	old.want(old.commit(old.wantRead(start, "a b")-1), nil)
	if got := next.take(); got != start+1 {
		t.Errorf("it goes on from %d, want %d", got, start+1)
	}
	next.wantRead(start+1, "b")
	old.want(old.heartbeat(), kerr.FencedInstanceID)
}

func TestASilentClientIsEvicted(t *testing.T) {
	s := newStage(t, 1)
	s.write("a")
	f := s.follower(groupName)
	f.wantRead(f.take(), "a")
	s.locked(func() { s.now += 3 * time.Minute })
	next := s.follower(groupName)
	next.wantRead(next.take(), "a")
	f.want(f.heartbeat(), kerr.UnknownMemberID)
}

func TestAClientThatDoesNotCommitStarvesOnlyItself(t *testing.T) {
	const records, size, limit = 200, 50_000, 4 << 20
	s := newStage(t, 1, func(s *stage) { s.opts.MaxUncommitted = limit })
	s.write(strings.Repeat(strings.Repeat("x", size)+" ", records))
	hoarder, steady := s.follower("hoarder"), s.follower("steady")
	start := hoarder.take()
	end := start
	rig.Await(t, func() error {
		end = hoarder.fetch(end).next
		return errorIf(s.Status().Starved == 0)
	})
	if held := s.Status().Uncommitted; held < limit/4 || held > limit*2/3 {
		t.Errorf("it holds %d bytes", held)
	}
	readAll := func(f *follower, offset, until int64) {
		rig.Await(t, func() error {
			f.want(f.commit(offset), nil)
			offset = f.fetch(offset).next
			return errorIf(offset < until)
		})
	}
	from := steady.take()
	readAll(steady, from, from+records)
	steady.want(steady.fetch(from).code, kerr.PolicyViolation) // the tail has moved on
	hoarder.want(hoarder.fetch(start).code, nil)
	readAll(hoarder, end, start+records)
}

func (s *stage) console() *follower {
	f := s.follower("console-consumer-4711")
	f.id = "console-consumer"
	return f
}

func TestAConsoleConsumerResumesOnlyItsOwnRun(t *testing.T) {
	s := newStage(t, 1)
	s.write("a b")
	f := s.console()
	f.wantRead(f.take(), "a b")
	f.leave()
	rig.Await(t, func() error { return errorIf(s.Status().Consumers > 0) })
	s.write("c")
	f.MemberID, f.partitions = "", 0
	f.wantRead(f.take(), "c")
	other := s.console()
	other.wantRead(other.take(), "a b c")
}

func TestTheConsoleConsumerReadsPastTheLimitWithoutACommit(t *testing.T) {
	const records, size = 400, 50_000
	s := newStage(t, 1, func(s *stage) { s.opts.MaxUncommitted = records * size })
	s.write(strings.Repeat(strings.Repeat("x", size)+" ", records))
	f := s.console()
	start := f.take()
	offset := start
	rig.Await(t, func() error {
		offset = f.fetch(offset).next
		return errorIf(offset < start+records)
	})
}

func TestAWaitingFetchEndsForAPartitionThatItLacks(t *testing.T) {
	s := newStage(t, 2)
	f := s.follower(groupName)
	rig.Await(t, func() error {
		f.take()
		return errorIf(f.partitions < 2)
	})
	request, began := fetchRequest(f.take()), time.Now()
	request.MaxWaitMillis = int32(maxFetchWait.Milliseconds())
	producer := s.dial()
	producer.want(producer.produce(1, batchOf(-1, -1, "a")), nil)
	ask[*kmsg.FetchResponse](f.caller, request)
	if time.Since(began) >= maxFetchWait {
		t.Error("it took its whole wait")
	}
}

func TestWhatIsNotOfferedIsRefused(t *testing.T) {
	s := newStage(t, 1, func(s *stage) { s.opts.MaxMembers = 1 })
	c := s.dial()
	c.want(ask[*kmsg.InitProducerIDResponse](c, &kmsg.InitProducerIDRequest{TransactionalID: new("t")}).ErrorCode, kerr.TransactionalIDAuthorizationFailed)
	c.want(ask[*kmsg.FindCoordinatorResponse](c, &kmsg.FindCoordinatorRequest{CoordinatorType: 1}).ErrorCode, kerr.TransactionalIDAuthorizationFailed)
	c.want(c.produce(0, rewritten(batchOf(7, 0, "a"), func(b *kmsg.RecordBatch) { b.Attributes |= 1 << 4 })), kerr.TransactionalIDAuthorizationFailed)
	c.want(ask[*kmsg.ConsumerGroupHeartbeatResponse](c, &kmsg.ConsumerGroupHeartbeatRequest{}).ErrorCode, kerr.UnsupportedVersion)
	s.follower(groupName).rejoin()
	for want, change := range map[*kerr.Error]func(*follower){
		kerr.GroupMaxSizeReached:       func(*follower) {},
		kerr.InvalidGroupID:            func(f *follower) { f.Group = "\xff" },
		kerr.InvalidSessionTimeout:     func(f *follower) { f.SessionTimeoutMillis = 0 },
		kerr.InconsistentGroupProtocol: func(f *follower) { f.Protocols[0].Name = "stream" },
		kerr.InvalidTopicException: func(f *follower) {
			f.Protocols[0].Metadata = (&kmsg.ConsumerMemberMetadata{Topics: []string{"^.*"}}).AppendTo(nil)
		},
	} {
		f := s.follower(groupName)
		change(f)
		f.want(f.tryJoin(), want)
	}
	c.want(c.fetch(0).code, kerr.PolicyViolation)
}

func TestAGroupThatTheClustersRefuseIsReportedAtTheJoin(t *testing.T) {
	s := newStage(t, 1, func(s *stage) {
		s.opts.Merge.A.Properties["session.timeout.ms"], s.opts.Merge.B.Properties["session.timeout.ms"] = 100, 100
	})
	f := s.follower(groupName)
	f.rejoin()
	rig.Await(t, func() error { return errorIf(f.heartbeat() == 0) })
	f.want(f.tryJoin(), kerr.GroupAuthorizationFailed)
}

// member runs franz-go in the group until leave is called.
func (s *stage) member(traffic *harness.Traffic, balancer kgo.GroupBalancer) (leave func()) {
	commit := func(ctx context.Context, c *kgo.Client, _ map[string][]int32) {
		if err := c.CommitUncommittedOffsets(ctx); err != nil {
			s.t.Error(err)
		}
	}
	c := s.franz(kgo.ConsumeTopics(topic), kgo.ConsumerGroup(groupName), kgo.Balancers(balancer), kgo.HeartbeatInterval(100*time.Millisecond),
		kgo.FetchMaxWait(100*time.Millisecond), kgo.RequestRetries(1), kgo.BlockRebalanceOnPoll(), kgo.OnPartitionsRevoked(commit))
	ctx, cancel := context.WithCancel(context.Background())
	var polling sync.WaitGroup
	polling.Go(func() {
		for ; ctx.Err() == nil; c.AllowRebalance() {
			for _, r := range c.PollFetches(ctx).Records() {
				id, _ := judge.ParseID(r.Value) // one that does not parse was never sent
				traffic.Delivered(id, time.Now(), false)
			}
		}
	})
	leave = sync.OnceFunc(func() {
		cancel()
		polling.Wait()
		c.Close()
	})
	s.t.Cleanup(leave)
	return leave
}

func TestPartitionsMoveBetweenGatewaysAndGoMembersWithoutARepeat(t *testing.T) {
	t.Parallel()
	for _, balancer := range []kgo.GroupBalancer{kgo.RangeBalancer(), kgo.CooperativeStickyBalancer()} {
		t.Run(balancer.ProtocolName(), func(t *testing.T) {
			const partitions = 4
			s := newStage(t, partitions, func(s *stage) { s.opts.HandoverTimeout = rig.Patience })
			second, traffic := s.beside(), harness.NewTraffic(t, partitions, topic)
			stop := traffic.WriteBoth(10*time.Millisecond, [2]string{s.clusters[0].Addr(), s.clusters[1].Addr()})
			awaitShares := func(here, there int) {
				t.Helper()
				rig.Await(t, func() error {
					if one, two := s.Status().Partitions, second.Status().Partitions; one != here || two != there {
						return fmt.Errorf("the gateways have %d and %d partitions", one, two)
					}
					return nil
				})
				traffic.AwaitFlowing()
			}
			s.member(traffic, balancer)
			awaitShares(4, 0)
			leaveSecond := s.member(traffic, balancer)
			second.member(traffic, balancer)
			opts := s.opts.Merge
			opts.Topics, opts.Group = []string{topic}, groupName
			native := harness.Consume(t, opts, traffic.Handle)
			awaitShares(2, 1)
			leaveSecond()
			rig.Must(t, native.Stop())
			awaitShares(2, 2)
			s.handOver()
			awaitShares(0, 4)
			stop()
			traffic.AwaitDrained()
			rig.Must(t, traffic.Exact())
		})
	}
}

func TestAChangeOfTopicsLosesNothing(t *testing.T) {
	s := newStage(t, 1)
	s.write("a b")
	f := s.follower(groupName)
	end := f.wantRead(f.take(), "a b")
	f.Protocols[0].Metadata = (&kmsg.ConsumerMemberMetadata{Topics: []string{"absent", topic}}).AppendTo(nil)
	f.rejoin()
	if f.partitions > 0 {
		t.Fatal("the partition was not recalled")
	}
	f.want(f.commit(end-1), nil)
	f.wantRead(f.take(), "b")
}

func TestIdlePartitionsTakeNothingFromAMembersTail(t *testing.T) {
	s := newStage(t, 100, func(s *stage) { s.opts.MaxUncommitted = 4 << 20 })
	line := strings.Repeat("x", 100_000) + " b"
	s.write(line)
	f := s.follower(groupName)
	rig.Await(t, func() error {
		f.take()
		return errorIf(f.partitions < 100)
	})
	start := f.take()
	f.want(f.commit(f.wantRead(start, line)), nil)
	f.wantRead(start, line)
}

// A producer with the member's client.id sees what the member does.
func TestAPartitionThatOneClusterLacksIsShownOnlyOnceItHasARecord(t *testing.T) {
	s := newStage(t, 1)
	rig.AddPartitions(t, s.clusters[1].Addr(), topic, 2)
	f := s.follower(groupName)
	shown := func() int {
		request := &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: new(topic)}}}
		return len(ask[*kmsg.MetadataResponse](f.caller, request).Topics[0].Partitions)
	}
	rig.Await(t, func() error { return errorIf(shown() != 1) })
	f.take()
	rig.Await(t, func() error { return errorIf(s.Status().Partitions < 2) })
	f.take()
	if n := shown(); n != 1 || f.partitions != 1 {
		t.Errorf("%d partitions are shown, and %d assigned", n, f.partitions)
	}
	f.want(f.produce(1, batchOf(-1, -1, "a")), nil)
	rig.Await(t, func() error {
		f.take()
		return errorIf(f.partitions != 2 || shown() != 2)
	})
}

// sarama skips to the latest if its committed offset is above that.
func TestTheLatestIsAboveBothRangesOfAClientInTwoGroups(t *testing.T) {
	s := newStage(t, 1)
	s.write("a")
	first, second, stranger := s.follower("first"), s.follower("second"), s.follower("third")
	second.caller, stranger.id = first.caller, "stranger"
	end := first.wantRead(first.take(), "a")
	stranger.take()
	if latest := first.listOffset(askLatest); latest != end {
		t.Errorf("the latest is %d, and the client's only range ends at %d", latest, end)
	}
	start := second.take()
	for range 2 {
		first.wantRead(end, "")
		if latest := second.listOffset(askLatest); latest < start {
			t.Errorf("the latest, %d, is below the committed offset, %d", latest, start)
		}
		second.wantRead(start, "a")
	}
}

func TestCommitsThatAreSentTogetherWaitTogether(t *testing.T) {
	const records = 4 * maxPendingLarge
	s := newStage(t, 1)
	line := strings.TrimSpace(strings.Repeat("a ", records))
	s.write(line)
	f := s.follower(groupName)
	start := f.take()
	f.wantRead(start, line)
	thaw := s.freeze()
	for i := range int64(records) {
		f.send(frameOf(f.commitRequest(start + i + 1)))
	}
	stream := s.streamAt(start)
	rig.Await(t, func() (err error) {
		s.locked(func() { err = errorIf(stream.records.Finished() < records) })
		return err
	})
	thaw()
	for range records {
		response := &kmsg.OffsetCommitResponse{Version: versions[kmsg.OffsetCommit][1]}
		f.receive(response)
		f.want(response.Topics[0].Partitions[0].ErrorCode, nil)
	}
}

func TestAMergeThatWaitsForACommitCountsAsStarved(t *testing.T) {
	s := newStage(t, 1)
	s.write("a")
	f := s.follower(groupName)
	start := f.take()
	f.wantRead(start, "a")
	rig.Await(t, func() error {
		s.streamAt(start).Progressed(feed.Progress{Behind: 1, Saturated: true}) // it would take two million records
		return errorIf(s.Status().Starved == 0)
	})
	f.want(f.commit(start+1), nil)
	rig.Await(t, func() error { return errorIf(s.Status().Starved > 0) })
}

func (s *stage) streamAt(offset int64) (found *stream) {
	s.locked(func() { found = s.streams[streamKey{model.Partition{Topic: topic}, ranges.Offset(offset).Number()}] })
	return found
}
