package client

import "github.com/confluentinc/confluent-kafka-go/v2/kafka"

// Stranded reports whether the handle found no broker to ask about a topic. One that is merely slow is not stranded.
//
// It can be so for good while its cluster is well. A cluster whose brokers are all fenced, as after a freeze, lists
// none in its metadata; librdkafka then drops those that it knows, and does not always turn to bootstrap.servers again.
func (h *handle) Stranded(topic string) bool {
	return Code(h.call(func() error {
		_, err := h.admin.GetMetadata(&topic, false, int(quickTimeout.Milliseconds()))
		return err
	})) == kafka.ErrTransport
}
