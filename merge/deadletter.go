package merge

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/codec/header"
)

const (
	deadLetterPrefix = "dead-letter-"
	maxErrorBytes    = 1024
)

// deadLetter returns the copy of a failed record for a topic. Its timestamp is left to the writer: with the record's own,
// retention might remove it at once.
func deadLetter(f *Failure, group, topic string) *kafka.Message {
	r := &f.Record
	msg := &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: &topic, Partition: kafka.PartitionAny}, Key: r.Key, Value: r.Value}
	for _, h := range r.Headers {
		// A dead letter that fails again keeps only the last account, so that it cannot grow.
		if h.Key != header.IDKey && !strings.HasPrefix(h.Key, deadLetterPrefix) {
			msg.Headers = append(msg.Headers, h)
		}
	}
	add := func(name, value string) {
		if value != "" {
			msg.Headers = append(msg.Headers, kafka.Header{Key: deadLetterPrefix + name, Value: []byte(value)})
		}
	}
	add("group", group)
	add("topic", r.Topic)
	add("partition", strconv.Itoa(int(r.Partition)))
	add("cluster", r.Cluster.String())
	add("offset", strconv.FormatInt(r.Offset, 10))
	if !r.Stamp.IsZero() {
		add("stamp", r.Stamp.String())
	}
	if !r.Timestamp.IsZero() {
		add("timestamp", strconv.FormatInt(r.Timestamp.UnixMilli(), 10))
	}
	add("id", r.ID)
	add("attempts", strconv.Itoa(f.Attempts))
	add("error", excerpt(f.Err.Error()))
	msg.Headers = append(msg.Headers, kafka.Header{Key: header.IDKey, Value: deadLetterID(*r, group)})
	return msg
}

// deadLetterID is the same whenever a group fails on one record. It does not go by the record's id: one that is sent anew
// and fails again is another dead letter.
func deadLetterID(r Record, group string) []byte {
	r.ID = ""
	hash := sha256.New()
	_, _ = fmt.Fprintf(hash, "%q %q", group, r.IdempotencyKey())
	if r.Stamp.IsZero() { // a restore can give its offset to another record
		_, _ = fmt.Fprintf(hash, " %d %q %q", r.Timestamp.UnixMilli(), r.Key, r.Value)
	}
	return base64.RawURLEncoding.AppendEncode(nil, hash.Sum(nil)[:18])
}

// excerpt returns the start of an error's text as valid UTF-8. An error often quotes the very bytes that did not parse.
func excerpt(text string) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	return strings.ToValidUTF8(text[:min(len(text), maxErrorBytes)], "")
}
