package client

import (
	"context"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// An Admin creates and describes topics.
type Admin struct{ producer *Producer[struct{}] }

// A TopicLayout is what a topic is created with.
type TopicLayout struct {
	// Replicas is zero to ask for the cluster's default.
	Partitions, Replicas int
	Configs              map[string]string
}

// A TopicDescription is a topic as it is. Its layout has only the settings made for the topic itself.
type TopicDescription struct {
	TopicLayout
	// Effective has every setting, the cluster's defaults included.
	Effective map[string]string
}

// NewAdmin creates an Admin. It connects in the background.
func NewAdmin(target Target) (*Admin, error) {
	producer, err := NewProducer(target, ProducerOptions[struct{}]{Lone: true, OnFatal: func(error) {}})
	if err != nil {
		return nil, err
	}
	return &Admin{producer}, nil
}

// ClusterID returns the cluster's id, or within a few seconds the reason why it cannot be reached.
func (a *Admin) ClusterID() (string, error) {
	survey, err := a.producer.Survey(nil)
	return survey.ClusterID, err
}

// DescribeTopic never creates the topic, as a producer's request for metadata can. One that is missing gives
// kafka.ErrUnknownTopicOrPart.
func (a *Admin) DescribeTopic(ctx context.Context, name string) (d TopicDescription, err error) {
	err = a.producer.call(func() error {
		described, err := a.producer.admin.DescribeTopics(ctx, kafka.NewTopicCollectionOfTopicNames([]string{name}))
		if err != nil {
			return err
		}
		for _, topic := range described.TopicDescriptions {
			if topic.Error.Code() != kafka.ErrNoError {
				return topic.Error
			}
			if d.Partitions = len(topic.Partitions); d.Partitions > 0 {
				d.Replicas = len(topic.Partitions[0].Replicas)
			}
		}
		d.Configs, d.Effective, err = a.topicConfigs(ctx, name)
		return err
	})
	return d, err
}

func (a *Admin) topicConfigs(ctx context.Context, name string) (own, effective map[string]string, err error) {
	results, err := a.producer.admin.DescribeConfigs(ctx, []kafka.ConfigResource{{Type: kafka.ResourceTopic, Name: name}})
	own, effective = map[string]string{}, map[string]string{}
	for _, result := range results {
		if result.Error.Code() != kafka.ErrNoError {
			return nil, nil, result.Error
		}
		for key, entry := range result.Config {
			effective[key] = entry.Value
			if entry.Source == kafka.ConfigSourceDynamicTopic {
				own[key] = entry.Value
			}
		}
	}
	return own, effective, err
}

// CreateTopic creates a topic. One that exists gives kafka.ErrTopicAlreadyExists.
func (a *Admin) CreateTopic(ctx context.Context, name string, layout TopicLayout) error {
	spec := kafka.TopicSpecification{Topic: name, NumPartitions: layout.Partitions, ReplicationFactor: layout.Replicas, Config: layout.Configs}
	return a.producer.call(func() error {
		results, err := a.producer.admin.CreateTopics(ctx, []kafka.TopicSpecification{spec})
		for _, result := range results {
			if result.Error.Code() != kafka.ErrNoError {
				return result.Error
			}
		}
		return err
	})
}

// Close destroys the client.
func (a *Admin) Close() { a.producer.Close() }
