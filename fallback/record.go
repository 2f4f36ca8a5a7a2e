package fallback

import (
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/directory"
	"github.com/dualkafka/dualkafka/internal/outbox"
	"github.com/dualkafka/dualkafka/internal/record"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// A Record is one that a directory holds. It is the caller's to keep.
type Record struct {
	Topic string
	// Partition is kafka.PartitionAny if the record waits to be routed.
	Partition  int32
	Key, Value []byte
	// Headers leave out the stamp.
	Headers   []kafka.Header
	Timestamp time.Time
	// Stamp is zero until the record is routed.
	Stamp stamp.Stamp
	// Accepted is when the writer took the record.
	Accepted time.Time
	// SetAside says that later records of its partition may have overtaken it.
	SetAside bool
}

func unpack(v *directory.View, q outbox.QueueID, e outbox.Entry) (Record, error) {
	var m kafka.Message
	if err := record.Unpack(e.Data, &m); err != nil {
		return Record{}, v.Damaged("a record of topic %q, partition %d: %w", q.Topic, q.Partition, err)
	}
	if q.Kind == outbox.Unrouted {
		q.Partition = e.Partition
	}
	return Record{
		Topic: q.Topic, Partition: q.Partition, Key: m.Key, Value: m.Value, Headers: m.Headers, Timestamp: m.Timestamp,
		Stamp: e.Stamp, Accepted: accepted(e), SetAside: q.Kind >= outbox.Aside,
	}, nil
}

func accepted(e outbox.Entry) time.Time { return time.UnixMilli(e.At.Milliseconds()) }
