package salvage

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/batchrepr"
)

var commitKey = []byte("\x00commits")

// encodedCommit is written by Pebble, and has each kind of change, with lengths of one byte and of two.
func encodedCommit(number uint64) ([]byte, []change) {
	changes := []change{
		{pebble.InternalKeyKindSet, []byte("first"), bytes.Repeat([]byte("v"), 200)},
		{pebble.InternalKeyKindDelete, []byte("gone"), nil},
		{pebble.InternalKeyKindRangeDelete, []byte("from"), []byte("to")},
		{pebble.InternalKeyKindSet, []byte("second"), []byte("value")},
		{pebble.InternalKeyKindSet, commitKey, binary.AppendUvarint(nil, number)},
	}
	var batch pebble.Batch
	for _, c := range changes {
		switch c.kind {
		case pebble.InternalKeyKindSet:
			_ = batch.Set(c.key, c.value, nil)
		case pebble.InternalKeyKindDelete:
			_ = batch.Delete(c.key, nil)
		default:
			_ = batch.DeleteRange(c.key, c.value, nil)
		}
	}
	return slices.Clip(batch.Repr()), changes
}

func (c change) equal(other change) bool {
	return c.kind == other.kind && bytes.Equal(c.key, other.key) && bytes.Equal(c.value, other.value)
}

func TestACommitThatIsCutAnywhereGivesOnlyItsFirstSets(t *testing.T) {
	data, changes := encodedCommit(7)
	if c := decodeCommit(record{data: data}, commitKey); c.number != 7 || !slices.EqualFunc(c.changes, changes, change.equal) {
		t.Fatalf("the whole commit reads as %+v", c)
	}
	sets := slices.DeleteFunc(changes, func(c change) bool { return c.kind != pebble.InternalKeyKindSet })
	for end := batchrepr.HeaderLen + 1; end < len(data); end++ {
		c := decodeCommit(record{data: data[:end:end], cut: true}, commitKey)
		if c.number != 0 || !slices.EqualFunc(c.changes, sets[:len(c.changes)], change.equal) || end == len(data)-1 && len(c.changes) != 2 {
			t.Errorf("cut at %d, it reads as %+v", end, c)
		}
	}
}

// A commit ends in its number, whose last byte can look like the start of a change.
func TestACommitWithABadStartGivesItsLastSetsWhateverItsNumber(t *testing.T) {
	for number := uint64(1); number < 3000; number++ {
		data, changes := encodedCommit(number)
		bad := stretch{batchrepr.HeaderLen, batchrepr.HeaderLen + 20}
		copy(data[bad.start:bad.end], bytes.Repeat([]byte{0xff}, 20))
		c := decodeCommit(record{data: data, suspect: []stretch{bad}}, commitKey)
		if c.number != 0 || !slices.EqualFunc(c.changes, changes[3:], change.equal) {
			t.Fatalf("commit %d reads as %+v", number, c)
		}
	}
}

// FuzzCommit gives the decoder what a torn or damaged log can: any bytes, any part of them suspect.
func FuzzCommit(f *testing.F) {
	data, _ := encodedCommit(1)
	f.Add(data, uint16(20), uint16(30), false)
	f.Fuzz(func(t *testing.T, data []byte, start, length uint16, cut bool) {
		if len(data) <= batchrepr.HeaderLen {
			return
		}
		rec := record{data: slices.Clip(data), cut: cut}
		if end := int(start) + int(length); length > 0 && end <= len(data) {
			rec.suspect = []stretch{{int(start), end}}
		}
		c := decodeCommit(rec, commitKey)
		deletes := slices.ContainsFunc(c.changes, func(c change) bool { return c.kind != pebble.InternalKeyKindSet })
		if !rec.whole() && (c.number != 0 || deletes) {
			t.Errorf("a damaged commit reads as %+v", c)
		}
	})
}
