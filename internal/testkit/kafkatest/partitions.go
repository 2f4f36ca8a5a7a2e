package kafkatest

import (
	"context"
	"fmt"
	"slices"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Place moves a partition's replicas to the given brokers, and waits until they are in sync. Unlike an assignment
// made at creation, it can give the partitions of one topic different numbers of replicas.
func (c *Cluster) Place(topic string, partition int32, brokers ...int32) error {
	if err := c.place(topic, partition, brokers); err != nil {
		return fmt.Errorf("place topic %q partition %d of %s on brokers %v: %w", topic, partition, c.name, brokers, err)
	}
	return nil
}

func (c *Cluster) place(topic string, partition int32, brokers []int32) error {
	request := kmsg.NewPtrAlterPartitionAssignmentsRequest()
	request.Topics = []kmsg.AlterPartitionAssignmentsRequestTopic{{
		Topic:      topic,
		Partitions: []kmsg.AlterPartitionAssignmentsRequestTopicPartition{{Partition: partition, Replicas: brokers}},
	}}
	response, err := ask(c, request.RequestWith)
	if err != nil {
		return err
	}
	if err := kerr.ErrorForCode(response.ErrorCode); err != nil {
		return err
	}
	if err := kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode); err != nil {
		return err
	}
	return c.awaitProbe(c.broker, func(admin *kafka.AdminClient) error {
		metadata, err := admin.GetMetadata(&topic, false, probeMillis)
		if err != nil {
			return err
		}
		partitions := metadata.Topics[topic].Partitions
		if !slices.ContainsFunc(partitions, func(p kafka.PartitionMetadata) bool {
			return p.ID == partition && slices.Equal(p.Replicas, brokers) && len(p.Isrs) == len(brokers)
		}) {
			return fmt.Errorf("the partitions are %+v", partitions)
		}
		return nil
	})
}

// Producers counts the idempotent producers that have written to a partition. A client that is rebuilt is a new one.
func (c *Cluster) Producers(topic string, partition int32) (int, error) {
	request := kmsg.NewPtrDescribeProducersRequest()
	request.Topics = []kmsg.DescribeProducersRequestTopic{{Topic: topic, Partitions: []int32{partition}}}
	response, err := ask(c, request.RequestWith)
	if err == nil {
		err = kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode)
	}
	if err != nil {
		return 0, fmt.Errorf("describe the producers of topic %q partition %d on %s: %w", topic, partition, c.name, err)
	}
	return len(response.Topics[0].Partitions[0].ActiveProducers), nil
}

// ask sends a request that librdkafka has no call for.
func ask[Response any](c *Cluster, send func(context.Context, kmsg.Requestor) (*Response, error)) (*Response, error) {
	client, err := kgo.NewClient(kgo.SeedBrokers(c.addr))
	if err != nil {
		return nil, err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), adminTimeout)
	defer cancel()
	return send(ctx, client)
}
