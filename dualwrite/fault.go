package dualwrite

import (
	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/outbox"
)

// faultOf classifies the error of a delivery that librdkafka has stopped retrying.
//
// Only an error about the record itself is a verdict. Whatever an operator can mend (a missing topic, an ACL, a
// setting), and whatever is not listed here, is an outage: the record waits, which loses nothing.
func faultOf(code kafka.ErrorCode) outbox.Fault {
	switch code {
	case kafka.ErrMsgSizeTooLarge, // above the topic's max.message.bytes
		kafka.ErrRecordListTooLarge, // above its segment.bytes
		kafka.ErrInvalidRecord,      // as with no key on a compacted topic
		kafka.ErrInvalidMsg,         // the same, from brokers before 2.4
		kafka.ErrInvalidTimestamp,   // outside its message.timestamp limits
		kafka.ErrTopicException:     // one of Kafka's own topics
		return outbox.Verdict
	case kafka.ErrPurgeQueue, kafka.ErrPurgeInflight, kafka.ErrFatal, kafka.ErrDestroy, kafka.ErrGaplessGuarantee,
		kafka.ErrOutOfOrderSequenceNumber, kafka.ErrDuplicateSequenceNumber, kafka.ErrUnknownProducerID,
		kafka.ErrInvalidProducerEpoch:
		return outbox.Bystander
	default:
		return outbox.Outage
	}
}
