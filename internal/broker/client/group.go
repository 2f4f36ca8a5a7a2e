package client

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/broker/model"
)

// A Group reads what one cluster knows of a consumer group, and the bounds of partitions, without joining.
type Group struct {
	consumer
	name string
	// A denied group shows only as an event. The requests that wait for its coordinator merely time out.
	denied atomic.Pointer[kafka.Error]
	// abandonedAt is when a request to the coordinator was first given up.
	abandonedAt atomic.Pointer[time.Time]
}

// NewGroup creates a Group.
func NewGroup(target Target, name string) (*Group, error) {
	g := &Group{name: name}
	g.unwatched = true
	if err := g.open(target, nil, outsider(name)); err != nil {
		return nil, err
	}
	g.pollEvery(100*time.Millisecond, g.step)
	return g, nil
}

func (g *Group) step() (more bool) {
	event := g.client.Poll(0)
	if err, ok := event.(kafka.Error); ok && err.Code() == kafka.ErrGroupAuthorizationFailed {
		g.denied.Store(&err)
	}
	g.serve(event)
	return event != nil
}

// A Commit is a partition's committed offset, negative if there is none, and its metadata.
type Commit struct {
	Offset   int64
	Metadata string
}

// Committed reads the group's commits.
func (g *Group) Committed(partitions []Partition) (map[Partition]Commit, error) {
	var list []kafka.TopicPartition
	for _, p := range partitions {
		list = append(list, at(p, 0))
	}
	list, err := g.askInParts(list, func(part []kafka.TopicPartition) ([]kafka.TopicPartition, error) {
		return g.client.Committed(part, int(slowTimeout.Milliseconds()))
	})
	if denied := g.denied.Swap(nil); err != nil && denied != nil {
		return nil, *denied
	} else if err != nil {
		return nil, err
	}
	commits := map[Partition]Commit{}
	for _, tp := range list {
		if tp.Error != nil {
			return nil, partitionError(tp)
		}
		commit := Commit{Offset: int64(tp.Offset)}
		if tp.Metadata != nil {
			commit.Metadata = *tp.Metadata
		}
		commits[partitionOf(tp)] = commit
	}
	return commits, nil
}

// CommittedTopics returns the topics in which the group has an offset, sorted.
func (g *Group) CommittedTopics() (topics []string, err error) {
	var result kafka.ListConsumerGroupOffsetsResult
	err = g.askCoordinator(func(ctx context.Context, timeout kafka.AdminOptionRequestTimeout) (err error) {
		result, err = g.admin.ListConsumerGroupOffsets(ctx, []kafka.ConsumerGroupTopicPartitions{{Group: g.name}}, timeout)
		return err
	})
	for _, group := range result.ConsumerGroupsTopicPartitions {
		for _, tp := range group.Partitions {
			if tp.Error != nil {
				return nil, partitionError(tp)
			} else if tp.Offset >= 0 {
				topics = append(topics, partitionOf(tp).Topic)
			}
		}
	}
	slices.Sort(topics)
	return slices.Compact(topics), err
}

// Describe asks the coordinator. A group that does not exist has no members.
func (g *Group) Describe() (d model.Group, err error) {
	var result kafka.DescribeConsumerGroupsResult
	err = g.askCoordinator(func(ctx context.Context, timeout kafka.AdminOptionRequestTimeout) (err error) {
		result, err = g.admin.DescribeConsumerGroups(ctx, []string{g.name}, timeout)
		return err
	})
	for _, group := range result.ConsumerGroupDescriptions {
		if code := group.Error.Code(); code != kafka.ErrNoError && code != kafka.ErrGroupIDNotFound {
			return d, group.Error
		}
		d.Stable = group.State == kafka.ConsumerGroupStateStable
		for _, m := range group.Members {
			d.Members = append(d.Members, model.Member{
				ClientID: m.ClientID, InstanceID: m.GroupInstanceID, MemberID: m.ConsumerID, Host: m.Host,
				Partitions: partitionsOf(m.Assignment.TopicPartitions),
			})
		}
	}
	return d, err
}
