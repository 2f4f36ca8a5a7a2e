package client

import (
	"cmp"
	"slices"
	"sync"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// A question about many partitions is put in parts of at least leastPart. Each blocks a thread until it is answered, so
// there are mostParts at most.
const leastPart, mostParts = 250, 16

// askInParts asks about a list of partitions, and returns the answers that it got. librdkafka searches the whole list for
// each partition of an answer, twice: for 5,000 at once that takes a quarter of a second. The parts go side by side, so
// together they take one round trip.
func (h *handle) askInParts(list []kafka.TopicPartition, ask func([]kafka.TopicPartition) ([]kafka.TopicPartition, error)) ([]kafka.TopicPartition, error) {
	parts := slices.Collect(slices.Chunk(list, max(leastPart, (len(list)+mostParts-1)/mostParts)))
	answers, errs := make([][]kafka.TopicPartition, len(parts)), make([]error, len(parts))
	var asking sync.WaitGroup
	for i, part := range parts {
		asking.Go(func() {
			errs[i] = h.call(func() (err error) { answers[i], err = ask(part); return err })
		})
	}
	asking.Wait()
	return slices.Concat(answers...), cmp.Or(errs...)
}
