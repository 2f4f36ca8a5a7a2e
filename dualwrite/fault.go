package dualwrite

import (
	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
)

// faultOf classifies the error of a delivery that librdkafka has stopped retrying.
//
// Only an error that the same record would meet again is a refusal. Whatever an operator can mend (a missing topic,
// an ACL, a setting), and whatever is not listed here, is an outage: the record waits, which loses nothing.
func faultOf(code kafka.ErrorCode) outbox.Fault {
	if client.RefusesRecords(code) {
		return outbox.Refused
	}
	switch code {
	case kafka.ErrTopicException: // one of Kafka's own topics
		return outbox.Refused
	case kafka.ErrInvalidDifferentRecord, // the broker named others of its batch as the invalid ones
		kafka.ErrPurgeQueue, kafka.ErrPurgeInflight, kafka.ErrFatal, kafka.ErrDestroy, kafka.ErrGaplessGuarantee,
		kafka.ErrOutOfOrderSequenceNumber, kafka.ErrDuplicateSequenceNumber, kafka.ErrUnknownProducerID,
		kafka.ErrInvalidProducerEpoch:
		return outbox.Aborted
	default:
		return outbox.Outage
	}
}
