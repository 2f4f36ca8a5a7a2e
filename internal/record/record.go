// Package record packs a message's timestamp, key, value and headers into one byte slice. The outbox keeps that
// form in memory and the fallback stores it, so it is part of the directory's format, which docs/formats.md gives.
package record

import (
	"encoding/binary"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/wire"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// These mirror librdkafka's check against message.max.bytes, taking every varint at its longest.
const (
	recordOverhead = 1 + 5*binary.MaxVarintLen32 + binary.MaxVarintLen64
	headerOverhead = 2 * binary.MaxVarintLen32
	stampOverhead  = headerOverhead + len(stamp.Header) + stamp.MaxLen
)

// WireSize returns the most that m can count against message.max.bytes once it is stamped.
func WireSize(m *kafka.Message) int {
	size := recordOverhead + stampOverhead + len(m.Key) + len(m.Value)
	for _, h := range m.Headers {
		if h.Key != stamp.Header {
			size += headerOverhead + len(h.Key) + len(h.Value)
		}
	}
	return size
}

// Pack copies m, leaving out any stamp that it carries. A message without a timestamp gets now: left to the two
// producers, it would get a different one in each cluster.
func Pack(m *kafka.Message, now time.Time) []byte {
	timestamp := m.Timestamp.UnixMilli()
	if m.Timestamp.IsZero() || timestamp == 0 {
		timestamp = now.UnixMilli()
	}
	b := make([]byte, 0, WireSize(m)-stampOverhead-recordOverhead/2)
	b = binary.AppendVarint(b, timestamp)
	b = wire.AppendBytes(wire.AppendBytes(b, m.Key), m.Value)
	var count uint64
	for _, h := range m.Headers {
		if h.Key != stamp.Header {
			count++
		}
	}
	b = binary.AppendUvarint(b, count)
	for _, h := range m.Headers {
		if h.Key != stamp.Header {
			b = wire.AppendBytes(wire.AppendString(b, h.Key), h.Value)
		}
	}
	return b
}

// Key returns the key of a packed record.
func Key(data []byte) []byte {
	r := wire.NewReader(data)
	r.Varint()
	return r.Bytes()
}

// Timestamp returns that of a packed record, from the Unix epoch.
func Timestamp(data []byte) time.Duration {
	r := wire.NewReader(data)
	return time.Duration(r.Varint()) * time.Millisecond
}

// Unpack fills m from a packed record, reusing m.Headers. The byte slices in m point into data.
func Unpack(data []byte, m *kafka.Message) error {
	r := wire.NewReader(data)
	m.Timestamp = time.UnixMilli(r.Varint())
	m.Key, m.Value = r.Bytes(), r.Bytes()
	m.Headers = m.Headers[:0]
	for range r.Count() {
		m.Headers = append(m.Headers, kafka.Header{Key: r.Text(), Value: r.Bytes()})
	}
	return r.Close()
}
