package client

import (
	"context"
	"fmt"
	"slices"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// topicsPerRequest keeps an answer small on a cluster with thousands of topics.
const topicsPerRequest = 200

// A TopicDescription is a topic as it is. Its layout has only the settings made for the topic itself, and the
// replica count of the partition that has fewest, which is zero if the cluster names none.
type TopicDescription struct {
	TopicLayout
	// Effective has every setting, the cluster's defaults included.
	Effective map[string]string
	ID        string
	// InSync is the number of in-sync replicas of each partition, and zero for one without a leader.
	InSync []int
	// Err says why nothing is known of the topic, and ConfigErr why its settings are not.
	Err, ConfigErr error
}

// Absent reports whether the cluster said that there is no such topic.
func (d TopicDescription) Absent() bool { return Code(d.Err) == kafka.ErrUnknownTopicOrPart }

// Compacted reports whether the topic is known to be compacted, whether or not it also has retention.
func (d TopicDescription) Compacted() bool { return settingsOf(d.Effective).Compacted }

// DescribeTopics describes each of the topics, which must be distinct. It never creates one, as a producer's request
// for metadata can.
func (h *binding) DescribeTopics(ctx context.Context, names []string) (map[string]TopicDescription, error) {
	described := make(map[string]TopicDescription, len(names))
	for some := range slices.Chunk(names, topicsPerRequest) {
		if err := h.call(func() error { return h.describe(ctx, some, described) }); err != nil {
			return nil, err
		}
	}
	return described, nil
}

func (h *binding) describe(ctx context.Context, names []string, into map[string]TopicDescription) error {
	answer, err := h.admin.DescribeTopics(ctx, kafka.NewTopicCollectionOfTopicNames(names))
	if err != nil {
		return err
	}
	var present []kafka.ConfigResource
	for _, topic := range answer.TopicDescriptions {
		into[topic.Name] = descriptionOf(topic)
		if into[topic.Name].Err == nil {
			present = append(present, kafka.ConfigResource{Type: kafka.ResourceTopic, Name: topic.Name})
		}
	}
	if present == nil {
		return nil
	}
	results, err := h.admin.DescribeConfigs(ctx, present)
	for _, result := range results {
		d := into[result.Name]
		d.Configs, d.Effective, d.ConfigErr = configsOf(result)
		into[result.Name] = d
	}
	return err
}

func descriptionOf(topic kafka.TopicDescription) TopicDescription {
	if topic.Error.Code() != kafka.ErrNoError {
		return TopicDescription{Err: topic.Error}
	}
	d := TopicDescription{ID: topic.TopicID.String(), InSync: make([]int, len(topic.Partitions))}
	d.Partitions = len(topic.Partitions)
	for i, p := range topic.Partitions {
		if i == 0 || len(p.Replicas) < d.Replicas {
			d.Replicas = len(p.Replicas)
		}
		if p.Leader != nil && p.Leader.ID >= 0 && p.Partition < len(d.InSync) {
			d.InSync[p.Partition] = max(len(p.Isr), 1) // Event Hubs names a leader, and no replica.
		}
	}
	return d
}

// BrokerConfigs returns a broker's settings, its defaults included.
func (h *binding) BrokerConfigs(ctx context.Context, broker int32) (configs map[string]string, err error) {
	err = h.call(func() error {
		results, err := h.admin.DescribeConfigs(ctx, []kafka.ConfigResource{{Type: kafka.ResourceBroker, Name: fmt.Sprint(broker)}})
		for _, result := range results {
			_, configs, err = configsOf(result)
		}
		return err
	})
	return configs, err
}

func configsOf(result kafka.ConfigResourceResult) (own, effective map[string]string, err error) {
	if result.Error.Code() != kafka.ErrNoError {
		return nil, nil, result.Error
	}
	own, effective = map[string]string{}, map[string]string{}
	for key, entry := range result.Config {
		effective[key] = entry.Value
		if entry.Source == kafka.ConfigSourceDynamicTopic {
			own[key] = entry.Value
		}
	}
	return own, effective, nil
}
