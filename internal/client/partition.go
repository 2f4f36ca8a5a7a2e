package client

import (
	"fmt"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// A Partition names a partition of a topic.
type Partition struct {
	Topic  string
	Number int32
}

func (p Partition) at(offset int64) kafka.TopicPartition {
	return kafka.TopicPartition{Topic: &p.Topic, Partition: p.Number, Offset: kafka.Offset(offset)}
}

// PartitionOf returns the partition that tp is in.
func PartitionOf(tp kafka.TopicPartition) Partition {
	if tp.Topic == nil {
		return Partition{Number: tp.Partition}
	}
	return Partition{*tp.Topic, tp.Partition}
}

func partitionsOf(list []kafka.TopicPartition) []Partition {
	partitions := make([]Partition, len(list))
	for i, tp := range list {
		partitions[i] = PartitionOf(tp)
	}
	return partitions
}

func partitionError(tp kafka.TopicPartition) error {
	return fmt.Errorf("topic %q, partition %d: %w", PartitionOf(tp).Topic, tp.Partition, tp.Error)
}
