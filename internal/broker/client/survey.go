package client

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// A cluster that refuses connections is given up on after the quick timeout, and one that is silent after both.
const (
	quickTimeout = 500 * time.Millisecond
	slowTimeout  = 3 * time.Second
)

// noTopicID is what a broker from before topic ids gives for every topic.
const noTopicID = "AAAAAAAAAAAAAAAAAAAAAA"

// A Survey is what a cluster says of itself.
type Survey struct {
	ClusterID string
	Topics    map[string]Topic
	brokers   []kafka.BrokerMetadata
}

// A Topic has either partitions or an error.
type Topic struct {
	Partitions int32
	// Leaderless lists the partitions that can be neither read nor written for now, in order.
	Leaderless []int32
	Err        error
}

// Missing reports whether the cluster said that there is no such topic.
func (t Topic) Missing() bool { return Code(t.Err) == kafka.ErrUnknownTopicOrPart }

// Survey asks the cluster for its id and for some topics. librdkafka raises no event when either changes, and none
// for a minute when a broker freezes, so this has to be polled.
func (h *binding) Survey(topics []string) (Survey, error) {
	survey := Survey{Topics: make(map[string]Topic, len(topics))}
	// With no topic named, one request covers all that were asked about before.
	known, err := h.metadata(nil)
	if err != nil {
		return survey, err
	}
	survey.brokers = known.Brokers
	if !survey.HasBrokers() {
		h.sawNoBrokers.Store(true)
	}
	for _, name := range topics {
		topic, ok := known.Topics[name]
		if !ok {
			one, err := h.metadata(&name)
			if err != nil {
				return survey, err
			}
			topic = one.Topics[name]
		}
		switch {
		case topic.Error.Code() != kafka.ErrNoError:
			survey.Topics[name] = Topic{Err: topic.Error}
		case len(topic.Partitions) == 0:
			survey.Topics[name] = Topic{Err: kafka.NewError(kafka.ErrUnknownTopicOrPart, "", false)}
		default:
			found := Topic{Partitions: int32(len(topic.Partitions))}
			for _, p := range topic.Partitions {
				if p.Leader < 0 {
					found.Leaderless = append(found.Leaderless, p.ID)
				}
			}
			slices.Sort(found.Leaderless)
			survey.Topics[name] = found
		}
	}
	ctx, cancel := context.WithTimeout(h.ctx, quickTimeout)
	defer cancel()
	err = h.call(func() (err error) { survey.ClusterID, err = h.admin.ClusterID(ctx); return err })
	if err != nil {
		return survey, fmt.Errorf("reading the cluster's id: %w", err)
	}
	return survey, nil
}

// AllTopics returns the partition count of each topic that the cluster lets the client see.
func (h *binding) AllTopics() (map[string]int32, error) {
	all, err := h.askMetadata(nil, true)
	if err != nil {
		return nil, err
	}
	counts := map[string]int32{}
	for name, topic := range all.Topics {
		if topic.Error.Code() != kafka.ErrUnknownTopicOrPart {
			counts[name] = int32(len(topic.Partitions))
		}
	}
	return counts, nil
}

func (h *binding) metadata(topic *string) (*kafka.Metadata, error) {
	return h.askMetadata(topic, false)
}

func (h *binding) askMetadata(topic *string, all bool) (m *kafka.Metadata, err error) {
	<-h.firstToken.Done()
	for _, timeout := range []time.Duration{quickTimeout, slowTimeout} {
		err = h.call(func() (err error) {
			m, err = h.admin.GetMetadata(topic, all, int(timeout.Milliseconds()))
			return err
		})
		if down := h.down.Swap(false); err == nil {
			h.failures.forget()
			return m, nil
		} else if down || h.tokenFailure() != nil {
			break
		}
	}
	if errors.Is(err, ErrClosed) {
		return nil, err
	}
	if cause := h.tokenFailure(); cause != nil {
		return nil, cause
	}
	if cause := h.failures.cause(h.ctx, h.props); cause != nil {
		return nil, cause
	}
	return nil, fmt.Errorf("no broker answers: %w", err)
}

// TopicIDs returns the ids of those topics that exist. A topic that is deleted and created again gets a new one.
func (h *binding) TopicIDs(topics []string) (map[string]string, error) {
	described, err := h.describeBriefly(topics)
	if err != nil {
		return nil, fmt.Errorf("reading the topics' ids: %w", err)
	}
	ids := map[string]string{}
	for _, topic := range described {
		if topic.Error.Code() == kafka.ErrNoError {
			ids[topic.Name] = topic.TopicID.String()
		}
	}
	return ids, nil
}

// Identify returns the ids of a survey's topics, less those that turn out not to exist. Only the controller is asked for
// ids, and a cluster serves fetches without one. told is then false, and each id is empty.
func (h *binding) Identify(survey Survey) (ids map[string]string, told bool, err error) {
	blank := map[string]string{}
	for name, topic := range survey.Topics {
		if topic.Err == nil {
			blank[name] = ""
		}
	}
	if !h.hasController(survey.brokers) {
		return blank, false, nil
	}
	if ids, err = h.TopicIDs(slices.Collect(maps.Keys(blank))); err == nil {
		return ids, true, nil
	}
	_, err = h.metadata(nil) // it may be the whole cluster that has stopped answering
	return blank, false, err
}

func (h *binding) hasController(brokers []kafka.BrokerMetadata) bool {
	// The last metadata has named it, or none. But the binding gives up on its own goroutine at the deadline, so a short
	// one would make a busy machine skip the topics' ids and settings.
	ctx, cancel := context.WithTimeout(h.ctx, quickTimeout)
	defer cancel()
	var id int32
	err := h.call(func() (err error) { id, err = h.admin.ControllerID(ctx); return err })
	return err == nil && slices.ContainsFunc(brokers, func(b kafka.BrokerMetadata) bool { return b.ID == id })
}

func (h *binding) describeBriefly(topics []string) (described []kafka.TopicDescription, err error) {
	if len(topics) == 0 {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(h.ctx, slowTimeout)
	defer cancel()
	err = h.call(func() error {
		result, err := h.admin.DescribeTopics(ctx, kafka.NewTopicCollectionOfTopicNames(topics))
		described = result.TopicDescriptions
		return err
	})
	return described, err
}

// AwaitFirstSurveys waits, briefly, until it can be told whether two clusters are the same. Each channel is closed
// after a cluster's first survey. One cluster under two names would answer both at about the same time, so a silent
// cluster is not waited for long after the other.
func AwaitFirstSurveys(a, b <-chan struct{}) {
	const firstWait, secondWait = 2 * time.Second, 500 * time.Millisecond
	select {
	case <-a:
		a = b
	case <-b:
	case <-time.After(firstWait):
		return
	}
	select {
	case <-a:
	case <-time.After(secondWait):
	}
}
