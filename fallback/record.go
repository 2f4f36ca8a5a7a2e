package fallback

import (
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/broker/model"
	"github.com/dualkafka/dualkafka/internal/codec/header"
	"github.com/dualkafka/dualkafka/internal/codec/record"
	"github.com/dualkafka/dualkafka/internal/store/directory"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// A Record is one that a directory holds. It is the caller's to keep.
type Record struct {
	Topic string
	// Partition is kafka.PartitionAny if the record waits to be routed.
	Partition  int32
	Key, Value []byte
	// Headers leave out the stamp and the id.
	Headers   []kafka.Header
	Timestamp time.Time
	// Stamp is zero until the record is routed.
	Stamp stamp.Stamp
	// ID is the caller's, if it gave one.
	ID string
	// WriterTime is the time in its stamp, which consumers order it by. It is zero if an earlier release stored it.
	WriterTime time.Time
	// Accepted is when the writer took the record.
	Accepted time.Time
	// SetAside says that later records of its partition may have overtaken it.
	SetAside bool
}

func unpack(v *directory.View, q outbox.QueueID, e outbox.Entry) (Record, error) {
	var m model.Record
	text, err := record.Unpack(e.Data, &m)
	if err != nil {
		return Record{}, v.Damaged("a record of topic %q, partition %d: %w", q.Topic, q.Partition, err)
	}
	if q.Kind == outbox.Unrouted {
		q.Partition = e.Partition
	}
	var headers []kafka.Header
	for _, h := range m.Headers {
		headers = append(headers, kafka.Header(h))
	}
	fields := header.ReadFields(text)
	return Record{
		Topic: q.Topic, Partition: q.Partition, Key: m.Key, Value: m.Value, Headers: headers, Timestamp: m.Timestamp,
		Stamp: e.Stamp, ID: string(fields.ID.Bytes()), WriterTime: fields.WallTime(), Accepted: accepted(e), SetAside: q.Kind >= outbox.Aside,
	}, nil
}

func accepted(e outbox.Entry) time.Time { return time.UnixMilli(e.At.Milliseconds()) }
