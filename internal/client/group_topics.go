package client

import (
	"context"
	"slices"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// CommittedTopics returns the topics in which the group has an offset, sorted.
func (g *Group) CommittedTopics() (topics []string, err error) {
	ctx, cancel := context.WithTimeout(g.ctx, slowTimeout)
	defer cancel()
	var result kafka.ListConsumerGroupOffsetsResult
	err = g.call(func() (err error) {
		result, err = g.admin.ListConsumerGroupOffsets(ctx, []kafka.ConsumerGroupTopicPartitions{{Group: g.name}}, kafka.SetAdminRequestTimeout(slowTimeout))
		return err
	})
	for _, group := range result.ConsumerGroupsTopicPartitions {
		for _, tp := range group.Partitions {
			if tp.Error != nil {
				return nil, partitionError(tp)
			} else if tp.Offset >= 0 {
				topics = append(topics, PartitionOf(tp).Topic)
			}
		}
	}
	slices.Sort(topics)
	return slices.Compact(topics), err
}
