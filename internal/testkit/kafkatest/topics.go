package kafkatest

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

const (
	adminTimeout = time.Minute
	probeMillis  = 1000
)

// CreateTopic creates a topic with the given settings, which may be nil, and
// waits until each of its partitions is served.
func (c *Cluster) CreateTopic(name string, partitions int, configs map[string]string) error {
	err := c.withAdmin(func(admin *kafka.AdminClient) error {
		ctx, cancel := context.WithTimeout(context.Background(), adminTimeout)
		defer cancel()
		spec := kafka.TopicSpecification{Topic: name, NumPartitions: partitions, Config: configs}
		if c.broker.before(firstWithDefaultReplicas) {
			spec.ReplicationFactor = 1
		}
		results, err := admin.CreateTopics(ctx, []kafka.TopicSpecification{spec})
		if err != nil {
			return err
		}
		if refusal := results[0].Error; refusal.Code() != kafka.ErrNoError {
			return refusal
		}
		return await(adminTimeout, func() (bool, error) {
			err := probeTopic(ctx, admin, name, partitions)
			return err == nil, err
		})
	})
	if err != nil {
		return fmt.Errorf("create topic %q on %s: %w", name, c.name, err)
	}
	return nil
}

// DeleteTopic deletes a topic, and waits until a broker knows.
func (c *Cluster) DeleteTopic(name string) error {
	err := c.withAdmin(func(admin *kafka.AdminClient) error {
		ctx, cancel := context.WithTimeout(context.Background(), adminTimeout)
		defer cancel()
		if _, err := admin.DeleteTopics(ctx, []string{name}); err != nil {
			return err
		}
		return await(adminTimeout, func() (bool, error) {
			metadata, err := admin.GetMetadata(nil, true, probeMillis)
			if err != nil {
				return false, err
			}
			if _, listed := metadata.Topics[name]; listed {
				return false, errors.New("it is still listed")
			}
			return true, nil
		})
	})
	if err != nil {
		return fmt.Errorf("delete topic %q on %s: %w", name, c.name, err)
	}
	return nil
}

func (c *Cluster) withAdmin(use func(*kafka.AdminClient) error) error {
	admin, err := kafka.NewAdminClient(&kafka.ConfigMap{
		"bootstrap.servers":        c.addr,
		"reconnect.backoff.max.ms": 200,
		"log_level":                0, // Refused connections are expected while the broker starts.
	})
	if err != nil {
		return err
	}
	defer admin.Close()
	return use(admin)
}

// probeTopic asks each partition for its end, because metadata names a leader before that broker has opened the log.
func probeTopic(ctx context.Context, admin *kafka.AdminClient, topic string, partitions int) error {
	ends := make(map[kafka.TopicPartition]kafka.OffsetSpec, partitions)
	for partition := range int32(partitions) {
		ends[kafka.TopicPartition{Topic: &topic, Partition: partition}] = kafka.LatestOffsetSpec
	}
	ctx, cancel := context.WithTimeout(ctx, probeMillis*time.Millisecond)
	defer cancel()
	result, err := admin.ListOffsets(ctx, ends)
	if err != nil {
		return err
	}
	for partition, end := range result.ResultInfos {
		if end.Error.Code() != kafka.ErrNoError {
			return fmt.Errorf("partition %d: %w", partition.Partition, end.Error)
		}
	}
	return nil
}

// probeLeaders fails unless the cluster answers and names a leader for every partition.
func probeLeaders(admin *kafka.AdminClient) error {
	metadata, err := admin.GetMetadata(nil, true, probeMillis)
	if err != nil {
		return err
	}
	if len(metadata.Brokers) == 0 {
		return errors.New("no broker has registered")
	}
	for name, topic := range metadata.Topics {
		for _, partition := range topic.Partitions {
			if partition.Leader < 0 {
				return fmt.Errorf("topic %q partition %d has no leader", name, partition.ID)
			}
		}
	}
	return nil
}
