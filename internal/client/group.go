package client

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// A Group is a consumer's way to one cluster for all but records: its commits, and the bounds of its partitions.
type Group struct {
	consumer
	// A denied group shows only as an event. The requests that wait for its coordinator merely time out.
	denied atomic.Pointer[kafka.Error]
}

// NewGroup creates a Group.
func NewGroup(target Target, name string) (*Group, error) {
	g := &Group{}
	if err := g.open(target, nil, kafka.ConfigMap{"group.id": name}); err != nil {
		return nil, err
	}
	g.tasks.Go(func() {
		for g.call(g.poll) == nil {
		}
	})
	return g, nil
}

func (g *Group) poll() error {
	event := g.client.Poll(100)
	if err, ok := event.(kafka.Error); ok && err.Code() == kafka.ErrGroupAuthorizationFailed {
		g.denied.Store(&err)
	}
	g.serve(event)
	return nil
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
		list = append(list, p.at(0))
	}
	err := g.call(func() (err error) { list, err = g.client.Committed(list, int(slowTimeout.Milliseconds())); return err })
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
		commits[PartitionOf(tp)] = commit
	}
	return commits, nil
}

// Commit writes commits, and returns the partitions that took theirs. It has no timeout: with the coordinator gone,
// it can take a minute.
func (g *Group) Commit(commits map[Partition]Commit) (done []Partition, err error) {
	var list []kafka.TopicPartition
	for p, commit := range commits {
		tp := p.at(commit.Offset)
		tp.Metadata = &commit.Metadata
		list = append(list, tp)
	}
	if err := g.call(func() (err error) { list, err = g.client.CommitOffsets(list); return err }); err != nil {
		return nil, err
	}
	for _, tp := range list {
		if tp.Error == nil {
			done = append(done, PartitionOf(tp))
		} else {
			err = partitionError(tp)
		}
	}
	return done, err
}

func partitionError(tp kafka.TopicPartition) error {
	return fmt.Errorf("topic %q, partition %d: %w", PartitionOf(tp).Topic, tp.Partition, tp.Error)
}

// The moments that Offsets takes beside times in Unix ms.
const (
	Earliest = int64(kafka.OffsetBeginning)
	Latest   = int64(kafka.OffsetEnd)
)

// Offsets returns each partition's first offset at or after its moment: negative if there is no such record, and
// absent if the partition's leader would not say.
func (g *Group) Offsets(moments map[Partition]int64) (map[Partition]int64, error) {
	offsets := map[Partition]int64{}
	var list []kafka.TopicPartition
	for p, moment := range moments {
		list = append(list, p.at(moment))
	}
	if list == nil {
		return offsets, nil
	}
	err := g.call(func() (err error) {
		list, err = g.client.OffsetsForTimes(list, int(slowTimeout.Milliseconds()))
		return err
	})
	for _, tp := range list {
		if tp.Error == nil && (tp.Offset >= 0 || moments[PartitionOf(tp)] >= 0) {
			offsets[PartitionOf(tp)] = int64(tp.Offset)
		}
	}
	return offsets, err
}

// TopicIDs returns the ids of those topics that exist. A topic that is deleted and created again gets a new one.
func (h *handle) TopicIDs(topics []string) (map[string]string, error) {
	ids := map[string]string{}
	if len(topics) == 0 {
		return ids, nil
	}
	ctx, cancel := context.WithTimeout(h.ctx, slowTimeout)
	defer cancel()
	err := h.call(func() error {
		result, err := h.admin.DescribeTopics(ctx, kafka.NewTopicCollectionOfTopicNames(topics))
		for _, topic := range result.TopicDescriptions {
			if topic.Error.Code() == kafka.ErrNoError {
				ids[topic.Name] = topic.TopicID.String()
			}
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("reading the topics' ids: %w", err)
	}
	return ids, nil
}
