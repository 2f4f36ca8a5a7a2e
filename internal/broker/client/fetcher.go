package client

import (
	"maps"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/broker/native"
)

// A fetcher is what a Reader and an examiner have in common.
type fetcher struct {
	handle
	consumer *native.Consumer
}

// open creates a client that takes at most so many records in a poll.
func (f *fetcher) open(target Target, most int, defaults, overrides kafka.ConfigMap) (err error) {
	props := configure(target.Config, Consuming, defaults)
	maps.Copy(props, overrides)
	props["check.crcs"] = true
	for _, key := range []string{"group.id", "group.instance.id", "max.poll.interval.ms", "session.timeout.ms"} {
		delete(props, key)
	}
	f.init(target, props)
	if f.consumer, err = native.NewConsumer(f.props, most, f.listener()); err != nil {
		return err
	}
	f.start(f.consumer)
	return nil
}

// Close destroys the client.
func (f *fetcher) Close() { f.close(f.consumer.Destroy) }
