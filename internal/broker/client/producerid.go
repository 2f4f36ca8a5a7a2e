package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// ErrNoProducerID is wrapped by the fatal error of a producer that a broker would not give an id.
var ErrNoProducerID = errors.New("the cluster refuses a producer id")

func explainFatal(err kafka.Error) error {
	switch err.Code() {
	case kafka.ErrClusterAuthorizationFailed:
		// Any user who may write to some topic gets a producer id, so the ACL that is missing is not the cluster's.
		return fmt.Errorf("%w; this user needs the ACL Write on the topic: %w", ErrNoProducerID, err)
	case kafka.ErrUnsupportedFeature, kafka.ErrTransactionalIDAuthorizationFailed, kafka.ErrInvalidTransactionTimeout, kafka.ErrFenced:
		return fmt.Errorf("%w: %w", ErrNoProducerID, err)
	default:
		return err
	}
}

// AskForProducerID does as a writer's producer does when it starts. If the cluster has neither given an id nor
// refused one within a few seconds, as when it has only just started, it reports false and no error.
func AskForProducerID(ctx context.Context, target Target) (given bool, _ error) {
	// Only the statistics tell that librdkafka has an id.
	props := configure(target.Config, Producing, nil)
	h := &binding{}
	producer, err := h.openProducer(target, props)
	if err != nil {
		return false, err
	}
	defer h.close(producer.Close)
	ctx, cancel := context.WithTimeout(ctx, slowTimeout)
	defer cancel()
	for {
		select {
		case <-ctx.Done():
			return false, nil
		case event := <-producer.Events():
			if err, ok := event.(kafka.Error); ok && err.IsFatal() {
				return false, explainFatal(err)
			}
			if stats, ok := event.(*kafka.Stats); ok && hasProducerID(stats) {
				return true, nil
			}
			h.serve(event)
		}
	}
}

func hasProducerID(event *kafka.Stats) bool {
	var stats struct {
		EOS struct {
			State string `json:"idemp_state"`
		}
	}
	return json.Unmarshal([]byte(event.String()), &stats) == nil && stats.EOS.State == "Assigned"
}
