package client

import (
	"fmt"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/broker/model"
)

// A Partition names a partition of a topic.
type Partition = model.Partition

func at(p Partition, offset int64) kafka.TopicPartition {
	return kafka.TopicPartition{Topic: &p.Topic, Partition: p.Number, Offset: kafka.Offset(offset)}
}

func partitionOf(tp kafka.TopicPartition) Partition {
	if tp.Topic == nil {
		return Partition{Number: tp.Partition}
	}
	return Partition{Topic: *tp.Topic, Number: tp.Partition}
}

func partitionsOf(list []kafka.TopicPartition) []Partition {
	partitions := make([]Partition, len(list))
	for i, tp := range list {
		partitions[i] = partitionOf(tp)
	}
	return partitions
}

func partitionError(tp kafka.TopicPartition) error {
	return fmt.Errorf("topic %q, partition %d: %w", partitionOf(tp).Topic, tp.Partition, tp.Error)
}
