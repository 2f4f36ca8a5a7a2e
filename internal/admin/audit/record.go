package audit

import (
	"github.com/dualkafka/dualkafka/internal/broker/model"
	"github.com/dualkafka/dualkafka/internal/codec/header"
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

func recordOf(m *model.Fetched, place header.Place) record {
	h := header.Read(m, place)
	return record{h.Stamp, m.Timestamp.UnixMilli(), h.Origin != nil, m.AppendTime}
}
