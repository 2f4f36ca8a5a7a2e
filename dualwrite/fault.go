package dualwrite

import (
	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/outbox"
)

// faultOf classifies the error of a delivery that librdkafka has stopped retrying.
//
// Only an error that the same record would meet again is a verdict. Whatever an operator can mend (a missing topic,
// an ACL, a setting), and whatever is not listed here, is an outage: the record waits, which loses nothing.
//
// CORRUPT_MESSAGE is not listed: it can mean damage on the way, so Kafka calls it retriable and librdkafka retries
// it without end. Brokers before 2.4 also give it for a record with no key on a compacted topic, which therefore
// stalls its partition there.
func faultOf(code kafka.ErrorCode) outbox.Fault {
	switch code {
	case kafka.ErrMsgSizeTooLarge, // above the topic's max.message.bytes
		kafka.ErrRecordListTooLarge, // above its segment.bytes
		kafka.ErrInvalidRecord,      // as with no key on a compacted topic
		kafka.ErrInvalidTimestamp,   // outside its message.timestamp limits
		kafka.ErrTopicException:     // one of Kafka's own topics
		return outbox.Verdict
	case kafka.ErrInvalidDifferentRecord, // the broker named others of its batch as the invalid ones
		kafka.ErrPurgeQueue, kafka.ErrPurgeInflight, kafka.ErrFatal, kafka.ErrDestroy, kafka.ErrGaplessGuarantee,
		kafka.ErrOutOfOrderSequenceNumber, kafka.ErrDuplicateSequenceNumber, kafka.ErrUnknownProducerID,
		kafka.ErrInvalidProducerEpoch:
		return outbox.Bystander
	default:
		return outbox.Outage
	}
}
