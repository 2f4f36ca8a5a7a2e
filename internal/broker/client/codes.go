package client

import (
	"errors"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// The error codes that other packages act on.
const (
	AuthenticationFailed = kafka.ErrAuthentication
	TLSFailed            = kafka.ErrSsl
	GroupDenied          = kafka.ErrGroupAuthorizationFailed
	GroupNotEmpty        = kafka.ErrNonEmptyGroup
	TopicDenied          = kafka.ErrTopicAuthorizationFailed
	UnknownTopicOrPart   = kafka.ErrUnknownTopicOrPart
	UnknownTopic         = kafka.ErrUnknownTopic
	TopicExists          = kafka.ErrTopicAlreadyExists
	OffsetOutOfRange     = kafka.ErrAutoOffsetReset
	LogTruncated         = kafka.ErrLogTruncation
	InstanceFenced       = kafka.ErrFencedInstanceID
	InconsistentProtocol = kafka.ErrInconsistentGroupProtocol
	InvalidSession       = kafka.ErrInvalidSessionTimeout
	Unsupported          = kafka.ErrUnsupportedFeature
)

// Code returns the Kafka error code in err, or kafka.ErrUnknown.
func Code(err error) kafka.ErrorCode {
	if e, ok := errors.AsType[kafka.Error](err); ok {
		return e.Code()
	}
	return kafka.ErrUnknown
}

// RefusesRecords reports whether a delivery failed because of what was in its batch, and so would again.
//
// CORRUPT_MESSAGE is not listed: it can mean damage on the way, so Kafka calls it retriable and librdkafka retries
// it without end. Brokers before 2.4 also give it for a record with no key on a compacted topic, which therefore
// stalls its partition there.
func RefusesRecords(code kafka.ErrorCode) bool {
	switch code {
	case kafka.ErrMsgSizeTooLarge, // above the topic's max.message.bytes
		kafka.ErrRecordListTooLarge, // above its segment.bytes
		kafka.ErrInvalidRecord,      // as with no key on a compacted topic
		kafka.ErrInvalidTimestamp:   // outside its message.timestamp limits
		return true
	default:
		return false
	}
}

// Version returns librdkafka's.
func Version() string {
	_, version := kafka.LibraryVersion()
	return version
}
