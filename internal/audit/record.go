package audit

import (
	"slices"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/origin"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// A record is what an audit needs of one.
type record struct {
	stamp    stamp.Stamp // zero if it has none
	time     int64
	repaired bool
	// brokerTime says that the timestamp is the time of the append, and so differs between the clusters.
	brokerTime bool
}

// streamOf returns the key of a record's stream within its partition.
func streamOf(s stamp.Stamp) stamp.Stamp {
	s.Seq = 0
	return s
}

// stampHeader returns the header that counts as a record's stamp, or nil.
func stampHeader(m *kafka.Message) *kafka.Header {
	for i, h := range slices.Backward(m.Headers) {
		if h.Key == stamp.Header {
			return &m.Headers[i]
		}
	}
	return nil
}

func recordOf(m *kafka.Message) record {
	r := record{time: m.Timestamp.UnixMilli(), brokerTime: m.TimestampType == kafka.TimestampLogAppendTime}
	if h := stampHeader(m); h != nil {
		if s, err := stamp.Parse(h.Value); err == nil {
			r.stamp = s
			_, r.repaired = origin.Of(h.Value)
		}
	}
	return r
}
