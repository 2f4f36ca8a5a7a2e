package client

import (
	"fmt"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// A Damage is a run of offsets whose batches fail their checksums, or cannot be read for another reason. It is an
// error of a Reader or a Scanner that has passed on all that comes before it, and goes on after it by itself.
type Damage struct {
	Partition
	First, Last int64
}

func (d *Damage) Error() string {
	return fmt.Sprintf("topic %q, partition %d: offsets %d to %d are damaged", d.Topic, d.Number, d.First, d.Last)
}

// isBadBatch reports whether librdkafka, or the broker, could make nothing of a batch. Brokers send a first batch
// whatever its size, so one that librdkafka finds too large has a false length.
func isBadBatch(code kafka.ErrorCode) bool {
	switch code {
	case kafka.ErrBadMsg, kafka.ErrBadCompression, kafka.ErrNotImplemented, kafka.ErrInvalidMsg, kafka.ErrMsgSizeTooLarge:
		return true
	default:
		return false
	}
}
