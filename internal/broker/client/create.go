package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// usualReplicas is what every service takes: Confluent Cloud takes nothing else, and Redpanda no even number.
const usualReplicas = 3

// A TopicRequest is a topic to create on a cluster that may not take all of it.
type TopicRequest struct {
	// TopicLayout is what the topic must have.
	TopicLayout
	// Wanted is what it gets as far as the cluster allows. Its Replicas is a lower bound, and its Partitions is unused.
	Wanted TopicLayout
}

// A creation is a TopicRequest on its way to a layout that one cluster takes.
type creation struct {
	TopicRequest
	h      *binding
	name   string
	broker brokerDefaults
}

// brokerDefaults has zero for each setting that cannot be read.
type brokerDefaults struct {
	brokers, replicas, inSync int
	configs                   map[string]string
}

// CreateTopic creates a topic, and returns a note for each way in which it falls short of what was wanted. One that
// exists gives TopicExists.
func (h *binding) CreateTopic(ctx context.Context, name string, request TopicRequest) (notes []string, err error) {
	c := creation{TopicRequest: request, h: h, name: name}
	if c.broker, err = h.brokerDefaults(ctx); err != nil {
		return nil, err
	}
	replicas := c.chooseReplicas()
	layout, notes, err := c.layout(replicas)
	if err != nil {
		return nil, err
	}
	if err = c.send(ctx, layout, false); refusesLayout(err) {
		if layout, notes, err = c.negotiate(ctx, replicas); err == nil {
			err = c.send(ctx, layout, false)
		}
	}
	if err != nil {
		return nil, err
	}
	return notes, nil
}

func (h *binding) brokerDefaults(ctx context.Context) (brokerDefaults, error) {
	m, err := h.metadata(nil)
	if err != nil {
		return brokerDefaults{}, err
	} else if len(m.Brokers) == 0 {
		return brokerDefaults{}, errors.New("the cluster lists no broker")
	}
	ctx, cancel := context.WithTimeout(ctx, slowTimeout)
	defer cancel()
	d := brokerDefaults{brokers: len(m.Brokers)}
	d.configs, _ = h.BrokerConfigs(ctx, m.Brokers[0].ID) // Many users may not read them, and some services have none.
	d.replicas, _ = strconv.Atoi(d.configs["default.replication.factor"])
	d.inSync, _ = strconv.Atoi(d.configs[MinInSync])
	return d, nil
}

// inSync returns the min.insync.replicas that the topic would have, or zero if that is not known.
func (c *creation) inSync() int {
	for _, configs := range []map[string]string{c.Configs, c.Wanted.Configs} {
		if n, err := strconv.Atoi(configs[MinInSync]); err == nil {
			return n
		}
	}
	return c.broker.inSync
}

// chooseReplicas returns zero, for the cluster's default, unless that may be too few.
func (c *creation) chooseReplicas() int {
	if c.Replicas != 0 {
		return c.Replicas
	}
	least := min(max(c.Wanted.Replicas, c.inSync()), c.broker.brokers)
	switch {
	case least <= max(c.broker.replicas, 1):
		return 0
	case c.broker.replicas == 0: // The default is not known, and may be more.
		return max(least, min(usualReplicas, c.broker.brokers))
	default:
		return least
	}
}

// layout returns all that is asked for and wanted, for a topic with so many replicas.
func (c *creation) layout(replicas int) (layout TopicLayout, notes []string, err error) {
	layout = TopicLayout{Partitions: c.Partitions, Replicas: replicas, Configs: map[string]string{}}
	maps.Copy(layout.Configs, c.Wanted.Configs)
	maps.Copy(layout.Configs, c.Configs)
	if replicas == 0 {
		replicas = c.broker.replicas
	}
	if replicas == 0 { // Then this is the most that it can be.
		replicas = c.broker.brokers
	}
	if c.Replicas == 0 && replicas < c.Wanted.Replicas {
		notes = append(notes, fmt.Sprintf("the replication factor is %d, not %d: the cluster has too few brokers up, or allows no other", replicas, c.Wanted.Replicas))
	}
	inSync := c.inSync()
	_, asked := c.Configs[MinInSync]
	waits, unknown := WaitsForMissingReplicas(c.broker.configs, nil), c.broker.configs == nil
	const useless = "with %s=%d and a replication factor of %d, a topic takes no record before Kafka 3.7"
	switch {
	case inSync <= replicas || !waits && !unknown:
	case asked && waits:
		return layout, nil, fmt.Errorf(useless, MinInSync, inSync, replicas)
	case asked:
		notes = append(notes, fmt.Sprintf(useless, MinInSync, inSync, replicas))
	default:
		layout.Configs[MinInSync] = strconv.Itoa(replicas)
		notes = append(notes, fmt.Sprintf("%s is %d, not %d, which is more than the topic has replicas", MinInSync, replicas, inSync))
	}
	return layout, notes, nil
}

// otherReplicas returns the replication factor to try after a refusal, or zero if there is none. A cluster's own
// default is not given up: it is refused while brokers are down, and the topic would stay weak when they are back.
func (c *creation) otherReplicas(refused int, refusal error) int {
	switch {
	case c.Replicas != 0 || !refusesLayout(refusal):
		return 0
	case Code(refusal) == kafka.ErrUnsupportedFeature:
		return cmp.Or(c.broker.replicas, min(usualReplicas, c.broker.brokers))
	case refused != 0 && c.broker.brokers >= usualReplicas:
		return usualReplicas
	default:
		return 0
	}
}

// negotiate finds what the cluster takes, by requests that create nothing. Each service words its refusals in its own
// way, and names one setting at most.
func (c *creation) negotiate(ctx context.Context, replicas int) (TopicLayout, []string, error) {
	taken := TopicLayout{Partitions: c.Partitions, Replicas: replicas, Configs: map[string]string{}}
	maps.Copy(taken.Configs, c.Configs)
	if refusal := c.send(ctx, taken, true); refusal != nil {
		taken.Replicas = c.otherReplicas(replicas, refusal)
		if taken.Replicas == 0 || c.send(ctx, taken, true) != nil {
			return taken, nil, refusal
		}
	}
	whole, notes, err := c.layout(taken.Replicas)
	if err != nil {
		return taken, nil, err
	}
	add := func(configs map[string]string) error {
		trial := taken
		trial.Configs = maps.Clone(configs)
		maps.Copy(trial.Configs, taken.Configs)
		err := c.send(ctx, trial, true)
		if err == nil {
			taken = trial
		}
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(whole.Configs)) {
		refusal := add(map[string]string{key: whole.Configs[key]})
		if refusal == nil {
			continue
		} else if !refusesLayout(refusal) {
			return taken, nil, refusal
		}
		outcome := "left out"
		if other := otherTimestampKeys(key, whole.Configs); other != nil {
			if err := add(other); err == nil {
				outcome = "set as " + JoinConfigs(other)
			} else if !refusesLayout(err) {
				return taken, nil, err
			}
		}
		notes = append(notes, fmt.Sprintf("%s=%s is %s, since the cluster refuses it: %v", key, whole.Configs[key], outcome, refusal))
	}
	return taken, notes, nil
}

func (c *creation) send(ctx context.Context, layout TopicLayout, validateOnly bool) error {
	spec := kafka.TopicSpecification{Topic: c.name, NumPartitions: layout.Partitions, ReplicationFactor: layout.Replicas, Config: layout.Configs}
	return c.h.call(func() error {
		return firstError(c.h.admin.CreateTopics(ctx, []kafka.TopicSpecification{spec}, kafka.SetAdminValidateOnly(validateOnly)))
	})
}

// refusesLayout reports whether the cluster might create the topic in another form.
func refusesLayout(err error) bool {
	switch Code(err) {
	case kafka.ErrInvalidConfig, kafka.ErrPolicyViolation, kafka.ErrInvalidRequest, kafka.ErrInvalidReplicationFactor,
		kafka.ErrUnsupportedFeature: // Before Kafka 2.4, a request cannot ask for the default replication factor.
		return true
	default:
		return false
	}
}
