// Package record packs a record's timestamp, key, value and headers into one byte slice. The outbox keeps that
// form in memory and the fallback stores it, so it is part of the directory's format, which docs/formats.md gives.
//
// The writer's time and the caller's id are packed as a first header under the stamp's key. A record of format 1 never
// has that, and a tool that knows only format 1 can still read one that does.
package record

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/internal/broker/model"
	"github.com/dualkafka/dualkafka/internal/codec/header"
	"github.com/dualkafka/dualkafka/internal/codec/wire"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// These mirror librdkafka's check against message.max.bytes, taking every varint at its longest.
const (
	recordOverhead = 1 + 5*binary.MaxVarintLen32 + binary.MaxVarintLen64
	headerOverhead = 2 * binary.MaxVarintLen32
	// unpacked is what the stamp's header gains only when it is sent.
	unpacked = stamp.MaxLen + header.ChecksLen
)

// GivenID returns the id that the caller has put in a message's headers. The last counts.
func GivenID(m *model.Record) (id []byte, given bool) {
	if h := m.Header(header.IDKey); h != nil {
		return h.Value, true
	}
	return nil, false
}

func callers(h model.Header) bool { return h.Key != stamp.Header && h.Key != header.IDKey }

// WireSize returns the most that m can count against message.max.bytes once it is stamped.
func WireSize(m *model.Record) int {
	id, _ := GivenID(m)
	size := recordOverhead + headerOverhead + len(stamp.Header) + header.FieldsLen(id) + unpacked + len(m.Key) + len(m.Value)
	for _, h := range m.Headers {
		if callers(h) {
			size += headerOverhead + len(h.Key) + len(h.Value)
		}
	}
	return size
}

// Size returns at least the length of what Append appends.
func Size(m *model.Record) int { return WireSize(m) - unpacked - recordOverhead/2 }

// Append appends m to b, leaving out any stamp that it carries. A message without a timestamp gets now: left to the two
// producers, it would get a different one in each cluster.
func Append(b []byte, m *model.Record, now time.Time) []byte {
	timestamp := m.Timestamp.UnixMilli()
	if m.Timestamp.IsZero() || timestamp == 0 {
		timestamp = now.UnixMilli()
	}
	b = slices.Grow(b, Size(m))
	b = binary.AppendVarint(b, timestamp)
	b = wire.AppendBytes(wire.AppendBytes(b, m.Key), m.Value)
	count := uint64(1)
	for _, h := range m.Headers {
		if callers(h) {
			count++
		}
	}
	id, _ := GivenID(m)
	b = wire.AppendString(binary.AppendUvarint(b, count), stamp.Header)
	b = header.AppendFields(binary.AppendUvarint(b, uint64(header.FieldsLen(id))+1), time.Duration(now.UnixNano()), id)
	for _, h := range m.Headers {
		if callers(h) {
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

// Fields returns the text of a packed record's time and id, in place. It is nil for a record of format 1.
func Fields(data []byte) []byte {
	r := wire.NewReader(data)
	_, _, _ = r.Varint(), r.Bytes(), r.Bytes()
	if r.Count() == 0 || string(r.Bytes()) != stamp.Header {
		return nil
	}
	return r.Bytes()
}

// Unpack fills m from a packed record, reusing m.Headers, and returns its Fields. All byte slices point into data.
func Unpack(data []byte, m *model.Record) (fields []byte, err error) {
	r := wire.NewReader(data)
	m.Timestamp = time.UnixMilli(r.Varint())
	m.Key, m.Value = r.Bytes(), r.Bytes()
	m.Headers = m.Headers[:0]
	for range r.Count() {
		if key, value := r.Bytes(), r.Bytes(); string(key) == stamp.Header {
			fields = value
		} else {
			m.Headers = model.AppendHeader(m.Headers, key, value)
		}
	}
	return fields, r.Close()
}
