// Package origin reads and writes the fields by which a repaired copy names the record that it was made from:
//
//	1:9f2c41d07ab3:7:5be0c6a1d944:1042:r=<offset>@<cluster id>:t=<topic id>
package origin

import (
	"bytes"
	"strconv"

	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

const (
	placeField = ":r="
	topicField = ":t="
)

// An Origin is a place in the other cluster's copy of the same partition.
type Origin struct {
	Offset    int64
	ClusterID string
	// TopicID is optional. A topic that is created again uses the same offsets for other records.
	TopicID string
}

// Header returns the value of the stamp's header for a copy made from o.
func (o Origin) Header(s stamp.Stamp) []byte {
	b := strconv.AppendInt(append(s.Append(nil), placeField...), o.Offset, 10)
	if b = append(append(b, '@'), o.ClusterID...); o.TopicID != "" {
		b = append(append(b, topicField...), o.TopicID...)
	}
	return b
}

// Of reads the value of a stamp's header. A copy whose field does not parse is still one, with the zero Origin.
func Of(header []byte) (o Origin, repaired bool) {
	if bytes.IndexByte(header, '=') < 0 { // nearly all, and much quicker to tell
		return o, false
	}
	place, repaired := field(header, placeField)
	if !repaired {
		return o, false
	}
	digits, id, _ := bytes.Cut(place, []byte("@"))
	if offset, err := strconv.ParseUint(string(digits), 10, 63); err == nil && len(id) > 0 {
		topic, _ := field(header, topicField)
		o = Origin{int64(offset), string(id), string(topic)}
	}
	return o, true
}

func field(header []byte, name string) (value []byte, found bool) {
	_, value, found = bytes.Cut(header, []byte(name))
	value, _, _ = bytes.Cut(value, []byte(":"))
	return value, found
}
