package judge

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// ID names a record. Within one writer and partition, ordinals rise in the
// order of sending; they need not be dense.
type ID struct {
	Writer    int
	Partition int32
	Ordinal   uint64
}

// String returns writer/partition/ordinal, which is how a payload begins.
func (id ID) String() string { return fmt.Sprintf("%d/%d/%d", id.Writer, id.Partition, id.Ordinal) }

func (id ID) compare(other ID) int {
	return cmp.Or(cmp.Compare(id.Writer, other.Writer), cmp.Compare(id.Partition, other.Partition), cmp.Compare(id.Ordinal, other.Ordinal))
}

// ParseID reads the id at the start of a payload. Anything may follow it after a space.
func ParseID(payload []byte) (ID, error) {
	head, _, _ := bytes.Cut(payload, []byte(" "))
	if fields := strings.SplitN(string(head), "/", 3); len(fields) == 3 {
		writer, writerErr := strconv.Atoi(fields[0])
		partition, partitionErr := strconv.ParseInt(fields[1], 10, 32)
		ordinal, ordinalErr := strconv.ParseUint(fields[2], 10, 64)
		if writerErr == nil && partitionErr == nil && ordinalErr == nil {
			return ID{Writer: writer, Partition: int32(partition), Ordinal: ordinal}, nil
		}
	}
	return ID{}, fmt.Errorf("payload %.40q does not begin with writer/partition/ordinal", payload)
}
