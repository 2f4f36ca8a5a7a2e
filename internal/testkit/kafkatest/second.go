package kafkatest

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// The node ids of a cluster's brokers. The first is the compose file's, and the only controller.
const (
	FirstBroker  int32 = 1
	SecondBroker int32 = 2
)

// StartSecondBroker adds a broker to a running cluster, or brings it back, and waits until every partition has a
// leader and all its replicas in sync. It has the service's settings but is no controller, so the quorum outlives
// it. Kill, Freeze, Erase and State concern the first broker only.
func (c *Cluster) StartSecondBroker() error {
	return c.change("start the second broker of", func() (err error) {
		if err := c.checkController(); err != nil {
			return err
		}
		if c.second == nil {
			if c.second, err = newSecondBroker(c.service, c.broker); err != nil {
				return err
			}
		}
		if !c.second.alive() {
			if err := c.second.start(); err != nil {
				return err
			}
		}
		return c.awaitProbe(c.second, probeSecondInSync)
	})
}

// KillSecondBroker ends it with SIGKILL, and waits until it is gone. Its data is kept. The cluster goes on counting
// it as in sync until its session runs out.
func (c *Cluster) KillSecondBroker() error {
	return c.change("kill the second broker of", func() error {
		if c.second == nil {
			return nil
		}
		return c.second.kill()
	})
}

// AwaitSecondBrokerFenced waits until the controller has noticed a KillSecondBroker. By then the broker has left
// every in-sync set, and the partitions that only it held have no leader.
func (c *Cluster) AwaitSecondBrokerFenced() error {
	return c.change("await the fencing of the second broker of", func() error {
		if err := c.checkController(); err != nil {
			return err
		}
		return c.awaitProbe(c.broker, probeSecondFenced)
	})
}

func (c *Cluster) checkController() error {
	if !c.broker.alive() || c.frozen {
		return errors.New("the first broker, which is the controller, is not running")
	}
	return nil
}

func newSecondBroker(s service, first *broker) (*broker, error) {
	dir := filepath.Join(first.dir, "second")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	b, err := newBroker(withoutController(s), first.jars, dir)
	if err != nil {
		return nil, err
	}
	b.environment[quorumVoters] = first.environment[quorumVoters]
	return b, nil
}

// withoutController returns the service as it would be declared for a further node that is only a broker.
func withoutController(s service) service {
	s.environment = maps.Clone(s.environment)
	s.environment[nodeID] = strconv.Itoa(int(SecondBroker))
	s.environment[processRoles] = "broker"
	s.environment[listeners] = strings.Join(slices.DeleteFunc(strings.Split(s.environment[listeners], ","), func(listener string) bool {
		return strings.HasPrefix(listener, s.environment[controllerListener]+"://")
	}), ",")
	return s
}

func listsSecond(metadata *kafka.Metadata) bool {
	return slices.ContainsFunc(metadata.Brokers, func(b kafka.BrokerMetadata) bool { return b.ID == SecondBroker })
}

func probeSecondInSync(admin *kafka.AdminClient) error {
	metadata, err := admin.GetMetadata(nil, true, probeMillis)
	if err != nil {
		return err
	}
	if !listsSecond(metadata) {
		return errors.New("it has not registered")
	}
	for name, topic := range metadata.Topics {
		for _, p := range topic.Partitions {
			if p.Leader < 0 || len(p.Isrs) < len(p.Replicas) {
				return fmt.Errorf("topic %q partition %d has leader %d, and %v of %v in sync", name, p.ID, p.Leader, p.Isrs, p.Replicas)
			}
		}
	}
	return nil
}

// probeSecondFenced need not look at partitions: the controller changes them in the same batch as it fences.
func probeSecondFenced(admin *kafka.AdminClient) error {
	metadata, err := admin.GetMetadata(nil, true, probeMillis)
	if err == nil && listsSecond(metadata) {
		return errors.New("it is still listed")
	}
	return err
}
