package dualwrite

import (
	"errors"
	"fmt"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/store/disk"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
)

// Errors that callers can test for with errors.Is. Open can also fail with cluster.ErrSame, and with the errors of
// package fallback. A record can also fail with cluster.ErrCompacted, and with fallback.ErrDamaged.
var (
	// ErrOptions is wrapped by Open's list of all that is wrong with the Options.
	ErrOptions = errors.New("invalid options")
	// ErrInvalidRecord means that a message has no valid topic, partition, timestamp, header key or id.
	ErrInvalidRecord = errors.New("invalid record")
	// ErrTooLarge means that a message, once stamped, would exceed a cluster's message.max.bytes property, or the
	// topic's max.message.bytes in every cluster. In the second case the error is an ErrRefused too.
	ErrTooLarge = errors.New("record too large")
	// ErrFull means that there was no room for a record: at once under Drop, else when Produce's context ended.
	ErrFull = errors.New("no room for the record")
	// ErrRefused means that every cluster refused the record for good.
	ErrRefused = errors.New("refused for good")
	// ErrUnknownTopic means that every cluster says that it has no such topic, or no such partition of it, and that the
	// directory has never seen it either.
	ErrUnknownTopic = errors.New("unknown to every cluster")
	// ErrDiscarded means that an operator deleted the topic's backlog before the record had its receipt.
	ErrDiscarded = errors.New("discarded with its topic's backlog")
	// ErrClosed means that the writer was closed before it accepted the record, or before the record reached its
	// ack level. In the second case the record may still arrive.
	ErrClosed = errors.New("the writer is closed")
)

// errWait is for Produce alone. Such a record must not wait in line, where it would hold up those of other topics.
var errWait = errors.New("an eighth of MaxMemory is taken by records that wait for a cluster to have their topic or partition")

// rejection words what the outbox holds against a record.
func rejection(why outbox.Rejection, topic string, partition int32) error {
	unknown := kafka.NewError(kafka.ErrUnknownTopicOrPart, "", false)
	switch why {
	case outbox.NoRoom:
		return ErrFull
	case outbox.Wait:
		return errWait
	case outbox.NoTopic:
		return fmt.Errorf("topic %q is %w; check its name, or create it: %w", topic, ErrUnknownTopic, unknown)
	case outbox.NoPartition:
		return fmt.Errorf("partition %d of topic %q is %w: %w", partition, topic, ErrUnknownTopic, unknown)
	case outbox.Compacted:
		return fmt.Errorf("topic %q: %w", topic, cluster.ErrCompacted)
	case outbox.TooLarge:
		return fmt.Errorf("%w for the max.message.bytes of topic %q, and so %w by every cluster: %w",
			ErrTooLarge, topic, ErrRefused, kafka.NewError(kafka.ErrMsgSizeTooLarge, "", false))
	case outbox.Discarded:
		return fmt.Errorf("topic %q: %w", topic, ErrDiscarded)
	default:
		return fmt.Errorf("topic %q: the record cannot be read back, since the fallback is %w", topic, disk.ErrDamaged)
	}
}

// A DrainError says what was left when Drain or DrainAll gave up.
type DrainError struct {
	// OnlyOnDisk counts the records that are lost if the directory is.
	OnlyOnDisk uint64
	// Err is the context's error, ErrClosed, or one that wraps fallback.ErrDamaged.
	Err error
}

func (e *DrainError) Error() string {
	if e.OnlyOnDisk == 0 {
		return fmt.Sprintf("not drained: a cluster is still owed records: %v", e.Err)
	}
	return fmt.Sprintf("not drained: %d records are only on this disk: %v", e.OnlyOnDisk, e.Err)
}

// Unwrap returns Err.
func (e *DrainError) Unwrap() error { return e.Err }
