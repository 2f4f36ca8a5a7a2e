package recovery_test

import (
	"errors"
	"flag"
	"net"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/broker/sandbox"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

const (
	topic = "orders"
	// trial is well over the time that it takes to replace a client that is stuck.
	trial = 9 * time.Second
)

func TestMain(m *testing.M) {
	// These tests mostly wait, so more run at once than there are cores. The command line still wins.
	_ = flag.Set("test.parallel", "12")
	m.Run()
}

// A stage is one embedded cluster, so that nothing is delivered without it, with a writer and a group at work.
type stage struct {
	*flow
	t       *testing.T
	cluster *sandbox.Cluster
	config  cluster.Config
	group   *group
}

func newStage(t *testing.T, partitions int32) *stage {
	t.Helper()
	t.Parallel()
	s := &stage{t: t, cluster: rig.Cluster(t, map[string]int32{topic: partitions})}
	s.config = cluster.At(s.cluster.Addr())
	s.config.Properties["topic.metadata.refresh.interval.ms"] = 200
	s.config.Properties["metadata.max.age.ms"] = 900_000
	s.config.Properties["partition.assignment.strategy"] = "range"
	s.config.Properties["debug"] = "generic" // so that every client logs its name
	s.flow = newFlow(t, topic, s.config, cluster.Config{})
	s.group = s.newGroup(t, "group", s.config, cluster.Config{})
	s.write(t, 10)
	s.group.awaitAll(t)
	s.group.awaitCommit(t, s.cluster.Addr())
	return s
}

// writeBeside sends a record to the second partition.
func (s *stage) writeBeside(size int) {
	s.t.Helper()
	m := &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: new(topic), Partition: 1}, Value: make([]byte, size)}
	rig.Must(s.t, s.writer.Produce(s.t.Context(), m, nil))
}

// unseatLeader has the first of two partitions listed without a leader, at an epoch, until it is undone.
func (s *stage) unseatLeader(epoch int32) (undo func()) {
	host, port, _ := net.SplitHostPort(s.cluster.Addr())
	number, _ := strconv.Atoi(port)
	fake, clusterID := s.cluster.Fake(), s.writer.Status().Clusters[cluster.A].ID
	topicID := fake.TopicInfo(topic).TopicID
	var over atomic.Bool
	fake.ControlKey(kmsg.Metadata.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		response := request.ResponseKind().(*kmsg.MetadataResponse)
		response.ClusterID, response.ControllerID = &clusterID, 0
		response.Brokers = []kmsg.MetadataResponseBroker{{Host: host, Port: int32(number)}}
		response.Topics = []kmsg.MetadataResponseTopic{{Topic: new(topic), TopicID: topicID, Partitions: []kmsg.MetadataResponseTopicPartition{
			{Partition: 0, Leader: -1, LeaderEpoch: epoch, ErrorCode: kerr.LeaderNotAvailable.Code},
			{Partition: 1, Replicas: []int32{0}, ISR: []int32{0}},
		}}}
		return response, nil, !over.Load()
	})
	return func() { over.Store(true) }
}

func TestOnePartitionWhoseEpochWentBackIsServedAgain(t *testing.T) {
	s := newStage(t, 2)
	undo := s.unseatLeader(7)
	time.Sleep(2 * time.Second) // ten refreshes of each client's metadata
	undo()
	s.write(t, 100)
	s.group.Await(t, func() error {
		s.writeBeside(1)
		if !slices.Contains(s.log.replacedKinds(), "reader") {
			return errors.New("the reader is the same")
		}
		return nil
	})
	s.group.awaitAll(t)
	if kinds := s.log.replacedKinds(); !slices.Contains(kinds, "producer") || slices.Contains(kinds, "member") {
		t.Errorf("replaced: %v", kinds)
	}
}

func TestAClientThatIsRightToWaitIsKept(t *testing.T) {
	refuse := func(key kmsg.Key, err *kerr.Error) func(*stage) func() {
		return func(s *stage) func() {
			return s.cluster.Fake().Fault(kfake.Fault{Keys: []kmsg.Key{key}, Err: err, Count: -1}).Remove
		}
	}
	delay := func(key kmsg.Key) func(*stage) func() {
		return func(s *stage) func() {
			fake, over := s.cluster.Fake(), make(chan struct{})
			fake.ControlKey(key.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
				fake.SleepControl(func() { <-over })
				return nil, nil, false
			})
			return func() { close(over) }
		}
	}
	holdHandler := func(s *stage) func() {
		s.group.handling.Lock()
		return s.group.handling.Unlock
	}
	for name, begin := range map[string]func(*stage) (end func()){
		"too few replicas": refuse(kmsg.Produce, kerr.NotEnoughReplicas),
		"no right to read": refuse(kmsg.Fetch, kerr.TopicAuthorizationFailed),
		"slow to write":    delay(kmsg.Produce),
		"slow to read":     delay(kmsg.Fetch),
		"no leader": func(s *stage) func() {
			defer time.Sleep(time.Second)
			return s.unseatLeader(0)
		},
		"no room": func(s *stage) func() {
			end := holdHandler(s)
			for range 50 { // more than the partition's share
				s.writeBeside(500_000)
			}
			return end
		},
		"a rebalance behind a slow handler": func(s *stage) func() {
			end := holdHandler(s)
			s.write(s.t, 1)
			s.group.Await(s.t, func() error {
				if s.group.Status().Delivered < s.written {
					return errors.New("the handler has yet to be called")
				}
				return nil
			})
			second := s.newGroup(s.t, "group", s.config, cluster.Config{})
			time.Sleep(trial / 2) // a member is given longer to hear from its coordinator
			return func() { second.stop(s.t); end() }
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t, 2)
			end := begin(s)
			s.write(t, 10)
			time.Sleep(trial)
			kinds := s.log.replacedKinds()
			end()
			s.group.awaitAll(t)
			if kinds != nil {
				t.Errorf("replaced: %v", kinds)
			}
		})
	}
}

func TestIdleClientsNeedNoProbe(t *testing.T) {
	s := newStage(t, 2)
	before := s.log.clientCount()
	time.Sleep(trial)
	if after := s.log.clientCount(); before == 0 || after != before {
		t.Errorf("there were %d clients, and then %d", before, after)
	}
}

func TestAnOutageCostsTheWriterAndTheConsumerOneProbeEach(t *testing.T) {
	s := newStage(t, 2)
	before := s.log.clientCount()
	s.cluster.Kill()
	s.write(t, 10)
	time.Sleep(trial + trial/2)
	if made, kinds := s.log.clientCount()-before, s.log.replacedKinds(); made > 2 || kinds != nil {
		t.Errorf("%d clients were made; replaced: %v", made, kinds)
	}
	rig.Must(t, s.cluster.Restart())
	s.group.awaitAll(t)
}
