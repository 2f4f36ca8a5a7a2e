package merge_test

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/internal/testkit/scenario"
	"github.com/dualkafka/dualkafka/merge"
)

var (
	fetchKey  = []kmsg.Key{kmsg.Fetch}
	errNotNow = kerr.KafkaStorageError
)

// deny refuses the group these requests on a cluster, until relent is called.
func (s *stage) deny(c int, keys ...kmsg.Key) (relent func()) {
	return s.embedded[c].Fake().Fault(kfake.Fault{Keys: keys, Err: kerr.GroupAuthorizationFailed, Count: -1}).Remove
}

// failure returns the error that ends a consumer, which may come before Open has returned.
func (s *stage) failure(adjust ...func(*merge.Options)) error {
	c, err := merge.Open(s.options(adjust...))
	if err != nil {
		return err
	}
	return c.Run(rig.Context(s.t), func(_ context.Context, b *merge.Batch) error { return fmt.Errorf("delivered %s", b.Records[0].Value) })
}

func (s *stage) wantRefusal(err error, cause string) {
	s.t.Helper()
	if !errors.Is(err, merge.ErrGroupRefused) || !strings.Contains(err.Error(), cause) {
		s.t.Fatalf("got %v, want a refusal for %q", err, cause)
	}
}

func TestAClusterThatDeniesTheGroupIsDownUntilItRelents(t *testing.T) {
	for name, key := range map[string]kmsg.Key{"no right": kmsg.FindCoordinator, "only Describe": kmsg.JoinGroup} {
		for denier, other := range []string{"b", "a"} {
			t.Run(fmt.Sprint(name, " on ", cluster.Name(denier)), func(t *testing.T) {
				c := newCrew(t, 2)
				relent := c.deny(denier, key)
				m := c.join()
				c.flow(other)
				m.awaitStatus("the refusal", func(s merge.Status) bool {
					return s.Clusters[1-denier].Err == nil && strings.Contains(fmt.Sprint(s.Clusters[denier].Err), "Group authorization failed")
				})
				relent()
				c.flow("ab")
				c.awaitCommit(denier, 3)
				m.awaitStatus("both well", func(s merge.Status) bool { return s.Clusters[denier].Err == nil })
			})
		}
	}
}

func TestAGroupThatEveryClusterDeniesEndsRun(t *testing.T) {
	s := newStage(t, 1)
	s.deny(0, kmsg.FindCoordinator)
	s.wantRefusal(s.failure(func(o *merge.Options) { o.B = cluster.Config{} }), "Group authorization failed")
	s.deny(1, kmsg.JoinGroup)
	s.wantRefusal(s.failure(), "Group authorization failed")
}

func TestADeniedCheckpointAllowsNoStartThatCouldSkip(t *testing.T) {
	s := newStage(t, 1)
	s.write("ab", "p1:1")
	s.deny(1, kmsg.FindCoordinator)
	latest := func(o *merge.Options) { o.From = merge.Latest() }
	s.wantRefusal(s.failure(latest), "could skip records")
	s.wantRefusal(s.failure(func(o *merge.Options) { o.From = merge.Since(time.Now()) }), "could skip records")
	s.want("p1:1")
	s.write("ab", "p1:2")
	s.want("p1:2", latest) // a has a checkpoint now
}

// limitCommits has both clusters refuse the commits for which the sizes of the metadata are too much.
func (s *stage) limitCommits(err *kerr.Error, tooMuch func(sizes []int) bool) {
	for _, c := range s.embedded {
		c.Fake().Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Err: err, Count: -1, When: func(r kmsg.Request) bool {
			var sizes []int
			for _, topic := range r.(*kmsg.OffsetCommitRequest).Topics {
				for _, p := range topic.Partitions {
					sizes = append(sizes, len(*p.Metadata))
				}
			}
			return tooMuch(sizes)
		}})
	}
}

// writeOnceEach has so many writers write a record to a partition of a cluster.
func (s *stage) writeOnceEach(c int, partition int32, writers int) {
	var records []scenario.Record
	for n := range writers {
		records = append(records, scenario.Record{Word: fmt.Sprint(n), Header: fmt.Appendf(nil, "1:%012x:1:%012x:1", n, n)})
	}
	s.appendTo(c, partition, records)
}

// resumeOnB reads the writers' records from a, and requires that b's copies are not delivered afterwards.
func (s *stage) resumeOnB(partitions int32, writers int) {
	s.t.Helper()
	for p := range partitions {
		s.writeOnceEach(0, p, writers)
	}
	c := s.start(untilEnd)
	if err := c.wait(); err != nil || len(c.words) != int(partitions)*writers {
		s.t.Fatalf("%v after %d records", err, len(c.words))
	}
	s.SetDown(0, true)
	for p := range partitions {
		s.writeOnceEach(1, p, writers)
	}
	s.want("")
}

func TestACommitIsSplitToFitTheBrokersBatch(t *testing.T) {
	s := newStage(t, 8)
	s.limitCommits(kerr.InvalidCommitOffsetSize, func(sizes []int) bool {
		var sum int
		for _, size := range sizes {
			sum += size
		}
		return sum > 10_000
	})
	s.resumeOnB(8, 130)
}

func TestABrokerThatAllowsLessMetadataGetsSmallerCheckpoints(t *testing.T) {
	s := newStage(t, 2)
	s.limitCommits(kerr.OffsetMetadataTooLarge, func(sizes []int) bool { return slices.Max(sizes) > 512 })
	s.resumeOnB(2, 130)
}

func TestBrokersThatAllowNoCheckpointEndRun(t *testing.T) {
	s := newStage(t, 1)
	s.limitCommits(kerr.OffsetMetadataTooLarge, func(sizes []int) bool { return slices.Max(sizes) > 50 })
	s.wantRefusal(s.failure(), "offset.metadata.max.bytes")
}

func TestAClusterThatAllowedNoCheckpointIsTriedAgain(t *testing.T) {
	s := newStage(t, 1)
	limit := s.embedded[1].Fake().Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Err: kerr.OffsetMetadataTooLarge, Count: -1})
	c := s.start()
	c.awaitStatus("the refusal", func(s merge.Status) bool {
		return strings.Contains(fmt.Sprint(s.Clusters[1].Err), "offset.metadata.max.bytes")
	})
	limit.Remove()
	s.write("ab", "p1:1")
	s.awaitCommit(1, 1)
}

func TestWithoutAGroupADenialHidesNoCheckpoint(t *testing.T) {
	s := newStage(t, 1)
	s.embedded[1].Fake().Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Metadata}, Topic: s.topic, Err: kerr.TopicAuthorizationFailed, Count: -1})
	c := s.start(func(o *merge.Options) { o.Group, o.From = "", merge.Latest() })
	c.awaitStart()
	s.write("a", "p1:1")
	c.await("p1:1")
}

// The binding's mock has no controller, and describes neither topics nor groups.
func TestTheBindingsMockClusterIsRead(t *testing.T) {
	t.Parallel()
	s := &stage{t: t, topic: "orders"}
	for c := range s.addrs {
		mock, err := kafka.NewMockCluster(1)
		rig.Must(t, err)
		t.Cleanup(mock.Close)
		rig.Must(t, mock.CreateTopic(s.topic, 1, 1))
		s.addrs[c] = mock.BootstrapServers()
	}
	s.write("a", "p1:1 p1:3")
	s.write("b", "p1:1 p1:2")
	s.want("p1:1 p1:2 p1:3", func(o *merge.Options) { o.Group = "" })
	shortSession := property("session.timeout.ms", "6000")
	s.want("p1:1 p1:2 p1:3", shortSession)
	s.write("ab", "p1:4")
	s.want("p1:4", shortSession)
}

// Without a controller there is no topic id, and that must not pass for another topic.
func TestAClusterThatHasLostItsControllerIsReadOn(t *testing.T) {
	s := newStage(t, 1)
	s.write("a", "w")
	s.want("w")
	s.write("a", "x")
	fake, addr, id := s.embedded[0].Fake(), netip.MustParseAddrPort(s.addrs[0]), s.checkpoint(0).Lanes[0].ClusterID
	topicID := fake.TopicInfo(s.topic).TopicID
	fake.ControlKey(kmsg.Metadata.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		r := request.ResponseKind().(*kmsg.MetadataResponse)
		r.ClusterID, r.ControllerID = &id, -1
		r.Brokers = []kmsg.MetadataResponseBroker{{Host: addr.Addr().String(), Port: int32(addr.Port())}}
		r.Topics = []kmsg.MetadataResponseTopic{{Topic: &s.topic, TopicID: topicID, Partitions: make([]kmsg.MetadataResponseTopicPartition, 1)}}
		return r, nil, true
	})
	s.want("x")
}
