// Package origin reads and writes the field by which a repaired copy names the record that it was made from:
//
//	1:9f2c41d07ab3:7:5be0c6a1d944:1042:r=<offset>@<cluster id>
package origin

import (
	"bytes"
	"strconv"

	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

const field = ":r="

// An Origin is a place in the other cluster's copy of the same partition.
type Origin struct {
	Offset    int64
	ClusterID string
}

// Header returns the value of the stamp's header for a copy made from o.
func (o Origin) Header(s stamp.Stamp) []byte {
	b := strconv.AppendInt(append(s.Append(nil), field...), o.Offset, 10)
	return append(append(b, '@'), o.ClusterID...)
}

// Of reads the value of a stamp's header. A copy whose field does not parse is still one, with the zero Origin.
func Of(header []byte) (o Origin, repaired bool) {
	_, rest, repaired := bytes.Cut(header, []byte(field))
	if !repaired {
		return o, false
	}
	rest, _, _ = bytes.Cut(rest, []byte(":"))
	digits, id, _ := bytes.Cut(rest, []byte("@"))
	if offset, err := strconv.ParseUint(string(digits), 10, 63); err == nil && len(id) > 0 {
		o = Origin{int64(offset), string(id)}
	}
	return o, true
}
