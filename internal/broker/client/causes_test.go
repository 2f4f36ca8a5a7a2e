package client

import (
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/broker/dialect"
)

func TestEachKindOfCauseIsNewOnce(t *testing.T) {
	var causes Causes
	for _, step := range []struct {
		said string
		new  bool
	}{
		{"one:9092/1: Connection refused (after 0ms in state CONNECT)", true},
		{"two:9092/2: Connection refused (after 3ms in state CONNECT)", false},
		{"one:9092/1: Disconnected (after 1ms in state APIVERSION_QUERY)", true},
		{"one:9092/1: SASL authentication error: no (after 301ms in state AUTH_REQ)", true},
		{"one:9092/1: Connection refused (after 1ms in state CONNECT)", false},
		{"two:9092/2: SASL authentication error: no (after 305ms in state AUTH_REQ)", false},
	} {
		var f failures
		f.note(kafka.NewError(kafka.ErrTransport, step.said, false))
		if got := causes.Add(f.cause(t.Context(), dialect.Properties{})); got != step.new {
			t.Errorf("%s: new is %v", step.said, got)
		}
	}
}
