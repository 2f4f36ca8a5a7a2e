package dualwrite

import (
	"fmt"
	"slices"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/broker/model"
	"github.com/dualkafka/dualkafka/internal/codec/header"
	"github.com/dualkafka/dualkafka/internal/codec/record"
)

const (
	// IDHeader is the key of the header in which a message carries the caller's id. See SetID.
	IDHeader = header.IDKey
	// MaxIDLen is the most bytes that an id may have.
	MaxIDLen = 256
)

// SetID names what a message stands for, such as one payment, so that producing it again is harmless: on this writer
// or another, and before or after a crash. A consumer drops a record whose id it has lately delivered in that partition.
//
// An id is any 1 to MaxIDLen bytes. Records with one id must have one key; with no key, they are routed by the id. The
// writer moves the id from IDHeader into the stamp, so a record that copies this one's headers does not inherit it.
func SetID(msg *kafka.Message, id string) {
	// The headers may be shared with other messages.
	others := slices.DeleteFunc(slices.Clone(msg.Headers), func(h kafka.Header) bool { return h.Key == IDHeader })
	msg.Headers = append(others, kafka.Header{Key: IDHeader, Value: []byte(id)})
}

func checkID(msg *model.Record) error {
	switch id, given := record.GivenID(msg); {
	case given && len(id) == 0:
		return fmt.Errorf("%w: its id, in the header %s, is empty", ErrInvalidRecord, IDHeader)
	case len(id) > MaxIDLen:
		return fmt.Errorf("%w: its id, in the header %s, has %d bytes, and MaxIDLen is %d", ErrInvalidRecord, IDHeader, len(id), MaxIDLen)
	default:
		return nil
	}
}
