package client

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// A Group reads what one cluster knows of a consumer group, and the bounds of partitions, without joining.
type Group struct {
	consumer
	name string
	// A denied group shows only as an event. The requests that wait for its coordinator merely time out.
	denied atomic.Pointer[kafka.Error]
}

// NewGroup creates a Group.
func NewGroup(target Target, name string) (*Group, error) {
	g := &Group{name: name}
	if err := g.open(target, nil, outsider(name)); err != nil {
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

// A Place is a partition's bounds, and the first offset at or after some time: End if there is no such record.
type Place struct{ Start, End, AtTime int64 }

// Places looks up a time in Unix ms for each partition, or 0 for its start. It leaves out those whose leader would
// not say.
func (g *Group) Places(times map[Partition]int64) (places map[Partition]Place, err error) {
	offsets := func(moment func(ms int64) int64) (found map[Partition]int64) {
		moments := map[Partition]int64{}
		for p, ms := range times {
			if m := moment(ms); m != 0 {
				moments[p] = m
			}
		}
		if err == nil {
			found, err = g.Offsets(moments)
		}
		return found
	}
	starts := offsets(func(int64) int64 { return Earliest })
	// The end comes before the time: a record written between the two must not be skipped.
	ends := offsets(func(int64) int64 { return Latest })
	atTimes := offsets(func(ms int64) int64 { return ms })

	places = map[Partition]Place{}
	for p, ms := range times {
		start, hasStart := starts[p]
		end, hasEnd := ends[p]
		at, hasTime := atTimes[p]
		switch {
		case err != nil || !hasStart || !hasEnd || !hasTime && ms != 0:
			continue
		case ms == 0:
			at = start
		case at < 0:
			at = end
		}
		places[p] = Place{start, end, at}
	}
	return places, err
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
