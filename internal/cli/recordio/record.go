package recordio

import (
	"encoding/base64"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/go-json-experiment/json/jsontext"
)

const base64Suffix = "_base64"

// Record is a record to be written. In JSON, what is not known is null: a nil
// key or value, an empty string, a negative number or a zero time.
type Record struct {
	Topic     string
	Partition int32
	Key       []byte
	Value     []byte
	// Headers are written as they are, so the caller leaves the stamp out.
	Headers   []kafka.Header
	Timestamp time.Time
	Stamp     string
	// ID is the caller's, and WriterTime its writer's clock.
	ID         string
	WriterTime time.Time
	// Cluster is "a" or "b", and Offset is the record's place there.
	Cluster string
	Offset  int64
	Late    bool
}

// Append appends the record's line, with its line end, to dst. The format is Text or JSON.
func (f Format) Append(dst []byte, record *Record) []byte {
	if f == Text {
		return append(append(dst, record.Value...), '\n')
	}
	dst = appendName(append(dst, `{"topic":`...), record.Topic)
	dst = appendNumber(append(dst, `,"partition":`...), int64(record.Partition))
	dst = appendKeyAndValue(append(dst, ','), record.Key, record.Value)
	dst = append(dst, `,"headers":[`...)
	for i, header := range record.Headers {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(appendKeyAndValue(append(dst, '{'), []byte(header.Key), header.Value), '}')
	}
	dst = appendNumber(append(dst, `],"timestamp":`...), record.Timestamp.UnixMilli())
	dst = appendName(append(dst, `,"stamp":`...), record.Stamp)
	dst = appendName(append(dst, `,"cluster":`...), record.Cluster)
	dst = appendNumber(append(dst, `,"offset":`...), record.Offset)
	dst = strconv.AppendBool(append(dst, `,"late":`...), record.Late)
	var id []byte
	if record.ID != "" {
		id = []byte(record.ID)
	}
	dst = appendBytes(append(dst, ','), "id", id)
	dst = appendNumber(append(dst, `,"writer_time_us":`...), record.WriterTime.UnixMicro())
	return append(dst, "}\n"...)
}

func appendKeyAndValue(dst, key, value []byte) []byte {
	return appendBytes(append(appendBytes(dst, "key", key), ','), "value", value)
}

func appendBytes(dst []byte, field string, data []byte) []byte {
	dst = append(append(dst, '"'), field...)
	switch {
	case data == nil:
		return append(dst, `":null`...)
	case utf8.Valid(data):
		dst, _ = jsontext.AppendQuote(append(dst, `":`...), data) // It fails only on invalid UTF-8.
		return dst
	default:
		return append(base64.StdEncoding.AppendEncode(append(dst, base64Suffix+`":"`...), data), '"')
	}
}

func appendName(dst []byte, name string) []byte {
	if name == "" {
		return append(dst, "null"...)
	}
	dst, _ = jsontext.AppendQuote(dst, name) // Topics, stamps and cluster names are ASCII.
	return dst
}

func appendNumber(dst []byte, n int64) []byte {
	if n < 0 {
		return append(dst, "null"...)
	}
	return strconv.AppendInt(dst, n, 10)
}
