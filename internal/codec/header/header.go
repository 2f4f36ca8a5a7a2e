// Package header reads and writes the whole value of a record's dualwrite header: the stamp, and the fields after it.
//
//	1:9f2c41d07ab3:7:5be0c6a1d944:1042:w=<time>:i=<id>:c=<checks>
//
// The merge and the audit both read records through it, so they agree on which are stamped. docs/merge.md gives the
// format.
package header

import (
	"bytes"
	"encoding/base64"
	"hash/crc32"
	"strconv"
	"strings"
	"time"

	"github.com/dualkafka/dualkafka/internal/broker/model"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// IDKey is the key of the header in which a caller gives its id. The writer moves that into the stamp's fields.
const IDKey = "dualwrite-id"

// Numbers are in base 32, and of a fixed width.
const (
	alphabet = "0123456789abcdefghijklmnopqrstuv"

	timeField, timeDigits   = ":w=", 11
	checkField, checkDigits = ":c=", 13
	idField                 = ":i="

	// leastStampLen is that of a stamp whose epoch and seq have one digit. No field begins before it.
	leastStampLen = len("1:9f2c41d07ab3:7:5be0c6a1d944:1")

	// ChecksLen is the length of what AppendChecks appends.
	ChecksLen = len(checkField) + checkDigits
)

var idText = base64.RawURLEncoding

// An ID is a caller's id as the header has it, or empty for none.
type ID []byte

// Bytes returns the id as the caller gave it.
func (id ID) Bytes() []byte {
	given, _ := idText.AppendDecode(nil, id)
	return given
}

// Fields are those that a record is given once, when it is produced.
type Fields struct {
	// Time is the writer's clock, from the Unix epoch, or 0 if the writer gave none.
	Time time.Duration
	ID   ID
}

// WallTime returns Time as a date, or the zero Time.
func (f Fields) WallTime() time.Time {
	if f.Time == 0 {
		return time.Time{}
	}
	return time.UnixMicro(f.Time.Microseconds())
}

// FieldsLen returns the length of what AppendFields appends.
func FieldsLen(id []byte) int {
	if len(id) == 0 {
		return len(timeField) + timeDigits
	}
	return len(timeField) + timeDigits + len(idField) + idText.EncodedLen(len(id))
}

// AppendFields appends a time, and the caller's id unless that is empty.
func AppendFields(b []byte, at time.Duration, id []byte) []byte {
	b = appendDigits(append(b, timeField...), uint64(at.Microseconds()), timeDigits)
	if len(id) > 0 {
		b = idText.AppendEncode(append(b, idField...), id)
	}
	return b
}

// Append appends the fields as they were read.
func (f Fields) Append(b []byte) []byte {
	if f.Time != 0 {
		b = AppendFields(b, f.Time, nil)
	}
	if len(f.ID) > 0 {
		b = append(append(b, idField...), f.ID...)
	}
	return b
}

// SetTime overwrites the time in what AppendFields has written.
func SetTime(fields []byte, at time.Duration) { AppendFields(fields[:0], at, nil) }

func appendDigits(b []byte, n uint64, width int) []byte {
	for shift := 5 * (width - 1); shift >= 0; shift -= 5 {
		b = append(b, alphabet[n>>shift&31])
	}
	return b
}

// A Place stands for a topic and a partition.
type Place uint32

// PlaceOf returns that of a partition.
func PlaceOf(topic string, partition int32) Place {
	return Place(crc32.ChecksumIEEE(strconv.AppendInt([]byte(topic+"/"), int64(partition), 10)))
}

// AppendChecks appends the field that ties a stamp to its place and to its record's timestamp. Retry frameworks copy
// headers to other records, which must not pass for duplicates.
func AppendChecks(b []byte, place Place, timestamp time.Time) []byte {
	return appendDigits(append(b, checkField...), uint64(place)<<32|uint64(uint32(timestamp.UnixMilli())), checkDigits)
}

// A Header is what a record says of itself. It is zero for an unstamped one.
type Header struct {
	Stamp stamp.Stamp
	Fields
	// Origin is set for a repaired copy.
	Origin *Origin
}

// Read returns the header of a record that was fetched from a place.
func Read(m *model.Fetched, place Place) Header {
	found := m.Header(stamp.Header)
	if found == nil {
		return Header{}
	}
	h, checks, err := parse(found.Value)
	if err != nil || checks == nil {
		return h
	}
	// A repaired copy has its source's timestamp, which that broker may have set.
	ownTimestamp := h.Origin == nil && !m.AppendTime
	sum, ok := parseDigits(checks, checkDigits)
	if !ok || Place(sum>>32) != place || ownTimestamp && uint32(sum) != uint32(m.Timestamp.UnixMilli()) {
		return Header{}
	}
	return h
}

// Parse reads a header's value, wherever it was found.
func Parse(value []byte) (Header, error) {
	h, _, err := parse(value)
	return h, err
}

func parse(value []byte) (h Header, checks []byte, err error) {
	if h.Stamp, err = stamp.Parse(value); err != nil {
		return h, nil, err
	}
	var repaired bool
	h.Fields, checks, repaired = readFields(value[leastStampLen:])
	if repaired {
		from, _ := OriginOf(value)
		h.Origin = &from
	}
	return h, checks, nil
}

// ReadFields reads what AppendFields has written.
func ReadFields(fields []byte) Fields {
	f, _, _ := readFields(fields)
	return f
}

// readFields passes over the fields that it does not know. A time or an id that does not parse is none.
func readFields(rest []byte) (f Fields, checks []byte, repaired bool) {
	const nameLen = len(timeField)
	for len(rest) > 0 {
		field := rest
		if end := bytes.IndexByte(rest[1:], ':'); end >= 0 {
			field = rest[:end+1]
		}
		rest = rest[len(field):]
		switch name, value := field[:min(nameLen, len(field))], field[min(nameLen, len(field)):]; string(name) {
		case timeField:
			if micros, ok := parseDigits(value, timeDigits); ok && micros < 1<<53 {
				f.Time = time.Duration(micros) * time.Microsecond
			}
		case idField:
			if _, err := idText.AppendDecode(make([]byte, 0, 64), value); err == nil {
				f.ID = value
			}
		case checkField:
			checks = value
		case originField:
			repaired = true
		}
	}
	return f, checks, repaired
}

// digitValues has 255 for what is no digit. A test for letters would be mispredicted at every other digit.
var digitValues = func() (values [256]byte) {
	for c := range values {
		values[c] = byte(strings.IndexByte(alphabet, byte(c)))
	}
	return values
}()

func parseDigits(digits []byte, width int) (n uint64, ok bool) {
	var all byte
	for _, c := range digits {
		n, all = n<<5|uint64(digitValues[c]), all|digitValues[c]
	}
	return n, len(digits) == width && int(all) < len(alphabet)
}
