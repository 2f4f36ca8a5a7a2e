package client

import (
	"slices"
	"strings"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// Causes are the kinds of error that one outage has shown. Its first error is often vague, as when a broker that
// will refuse the password is not listening yet, and the words of each attempt's differ in addresses and timings.
// The zero value is empty.
type Causes struct{ seen []cause }

type cause struct {
	code    kafka.ErrorCode
	symptom int // an index of symptoms, or -1
}

// Add reports whether err is of a new kind, and so deserves a line in the log. nil never does.
func (c *Causes) Add(err error) bool {
	if err == nil {
		return false
	}
	text := err.Error()
	kind := cause{Code(err), slices.IndexFunc(symptoms, func(s symptom) bool { return strings.Contains(text, s.meaning) })}
	if slices.Contains(c.seen, kind) {
		return false
	}
	c.seen = append(c.seen, kind)
	return true
}
