package client

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// An Admin creates topics, and describes them and their cluster.
type Admin struct {
	binding
	producer *kafka.Producer // which sends nothing
}

// A TopicLayout is what a topic is created with.
type TopicLayout struct {
	// Replicas is zero to ask for the cluster's default.
	Partitions, Replicas int
	Configs              map[string]string
}

// NewAdmin creates an Admin. It connects in the background.
func NewAdmin(target Target) (*Admin, error) { return newAdmin(target, nil) }

func newAdmin(target Target, overrides kafka.ConfigMap) (_ *Admin, err error) {
	props := configure(target.Config, Producing, nil)
	props["enable.idempotence"], props["enable.gapless.guarantee"] = false, false
	maps.Copy(props, overrides)
	a := &Admin{}
	a.unwatched = true
	if a.producer, err = a.openProducer(target, props); err != nil {
		return nil, err
	}
	a.tasks.Go(func() {
		for event := range a.producer.Events() {
			a.serve(event)
		}
	})
	return a, nil
}

// ClusterID returns the cluster's id, or within a few seconds the reason why it cannot be reached.
func (a *Admin) ClusterID() (string, error) {
	survey, err := a.Survey(nil)
	return survey.ClusterID, err
}

// DescribeTopic returns all of a topic's description, or an error.
func (a *Admin) DescribeTopic(ctx context.Context, name string) (TopicDescription, error) {
	described, err := a.DescribeTopics(ctx, []string{name})
	d := described[name]
	return d, cmp.Or(err, d.Err, d.ConfigErr)
}

// List returns the ids of the brokers and the names of the topics that the client may see, both sorted.
func (h *binding) List(timeout time.Duration) (brokers []int32, topics []string, err error) {
	err = h.call(func() error {
		m, err := h.admin.GetMetadata(nil, true, int(timeout.Milliseconds()))
		if err != nil {
			return err
		}
		for _, broker := range m.Brokers {
			brokers = append(brokers, broker.ID)
		}
		topics = slices.Sorted(maps.Keys(m.Topics))
		return nil
	})
	slices.Sort(brokers)
	return brokers, topics, err
}

// AwaitLeaders waits until each partition of a new topic has a leader that answers for it.
func (a *Admin) AwaitLeaders(ctx context.Context, name string, partitions int) error {
	ends := map[kafka.TopicPartition]kafka.OffsetSpec{}
	for p := range int32(partitions) {
		ends[kafka.TopicPartition{Topic: &name, Partition: p}] = kafka.LatestOffsetSpec
	}
	for ; ; time.Sleep(50 * time.Millisecond) {
		err := a.call(func() error {
			// Asked too soon, librdkafka takes the topic for missing and waits out the request.
			attempt, cancel := context.WithTimeout(ctx, quickTimeout)
			defer cancel()
			if _, err := a.admin.GetMetadata(nil, true, int(quickTimeout.Milliseconds())); err != nil {
				return err
			}
			result, err := a.admin.ListOffsets(attempt, ends)
			for _, end := range result.ResultInfos {
				if end.Error.Code() != kafka.ErrNoError {
					return end.Error
				}
			}
			return err
		})
		if err == nil || ctx.Err() != nil {
			return err
		}
	}
}

// DeleteTopic deletes a topic and its records.
func (a *Admin) DeleteTopic(ctx context.Context, name string) error {
	return a.call(func() error { return firstError(a.admin.DeleteTopics(ctx, []string{name})) })
}

func firstError(results []kafka.TopicResult, err error) error {
	for _, result := range results {
		if result.Error.Code() != kafka.ErrNoError {
			return result.Error
		}
	}
	return err
}

// Close destroys the client.
func (a *Admin) Close() { a.close(a.producer.Close) }
