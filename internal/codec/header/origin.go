package header

import (
	"bytes"
	"strconv"
)

// A repaired copy names the record that it was made from in two further fields: ":r=<offset>@<cluster id>:t=<topic id>".
const originField, topicField = ":r=", ":t="

// An Origin is a place in the other cluster's copy of the same partition.
type Origin struct {
	Offset    int64
	ClusterID string
	// TopicID is optional. A topic that is created again uses the same offsets for other records.
	TopicID string
}

// Mark returns the value of the stamp's header for a copy made from o. It keeps each field of the source's header, but
// for that one's own origin.
func (o Origin) Mark(header []byte) []byte {
	var b []byte
	for i, part := range bytes.Split(header, []byte(":")) {
		if i == 0 {
			b = append(b, part...)
		} else if !bytes.HasPrefix(part, []byte(originField[1:])) && !bytes.HasPrefix(part, []byte(topicField[1:])) {
			b = append(append(b, ':'), part...)
		}
	}
	b = strconv.AppendInt(append(b, originField...), o.Offset, 10)
	b = append(append(b, '@'), o.ClusterID...)
	if o.TopicID != "" {
		b = append(append(b, topicField...), o.TopicID...)
	}
	return b
}

// OriginOf reads the value of a stamp's header. A copy whose field does not parse is still one, with the zero Origin.
func OriginOf(header []byte) (o Origin, repaired bool) {
	place, repaired := field(header, originField)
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
