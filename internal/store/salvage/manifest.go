package salvage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dualkafka/dualkafka/internal/codec/wire"
)

// The tags of a manifest's edits that a store can hold.
const (
	tagComparer     = 1
	tagFirstLog     = 2
	tagNextFile     = 3
	tagLastSeq      = 4
	tagDeletedTable = 6
	tagPreviousLog  = 9
	tagTable        = 100
	tagTableExtras  = 103
	extrasEnd       = 1
)

// A manifest says which files count. If its later edits are lost, what it calls obsolete still is.
type manifest struct {
	name string
	// The commits of the logs below firstLog are all in tables. No log need have that very number.
	firstLog uint64
	tables   map[uint64]listing // those in use
	obsolete map[uint64]bool
	// problem is set if edits were lost. torn says only that it ends badly, as a crash can leave it.
	problem string
	torn    bool
}

// A listing is what the manifest says of a table.
type listing struct {
	size        int64
	first, last []byte
	lastSeq     uint64
}

// keys starts before the table's first key, and ends after its last. That of a table that is not listed is open.
func (l listing) keys() keyRange {
	if len(l.first) == 0 {
		return keyRange{}
	}
	return keyRange{l.first[:len(l.first)-1], append(slices.Clone(l.last), 0)}
}

// readKey drops the sequence number and kind that Pebble's own keys end in.
func readKey(r *wire.Reader) []byte {
	const trailerBytes = 8
	key := r.Fixed(r.Uvarint())
	return key[:max(len(key)-trailerBytes, 0)]
}

func (d directory) readManifest() (manifest, error) {
	m := manifest{name: "MANIFEST", tables: map[uint64]listing{}, obsolete: map[uint64]bool{}}
	var marker string
	for _, name := range d.names {
		if strings.HasPrefix(name, "marker.manifest.") {
			marker = max(marker, name)
		}
	}
	if marker == "" {
		m.name, m.problem = "marker.manifest", "is missing"
		return m, nil
	}
	m.name = marker[strings.LastIndexByte(marker, '.')+1:]
	if !d.has(m.name) {
		m.problem = "is missing"
		return m, nil
	}
	file, err := d.read(m.name)
	if err != nil {
		return m, err
	}
	r := readRecords(file, 0)
	m.torn = r.end < len(file)
	if len(r.skipped) > 0 {
		m.problem = fmt.Sprintf("cannot be read at byte %d", r.skipped[0].start)
	} else if len(r.records) == 0 {
		m.problem = "has no entry that can be read"
	}
	for _, edit := range r.records {
		m.torn = !edit.whole() || !m.apply(edit.data) || m.torn
	}
	return m, nil
}

// apply reports whether it understood all of the edit.
func (m *manifest) apply(edit []byte) bool {
	for r := wire.NewReader(edit); ; {
		// An edit deletes before it adds, so a table that only changes its level stays in use.
		switch tag := r.Uvarint(); tag {
		case 0: // the reader has run out
			return true
		case tagComparer:
			r.Fixed(r.Uvarint())
		case tagFirstLog:
			m.firstLog = r.Uvarint()
		case tagNextFile, tagLastSeq, tagPreviousLog:
			r.Uvarint()
		case tagDeletedTable:
			_, number := r.Uvarint(), r.Uvarint()
			delete(m.tables, number)
			m.obsolete[number] = true
		case tagTable, tagTableExtras:
			_, number, size := r.Uvarint(), r.Uvarint(), r.Uvarint()
			first, last, _, lastSeq := readKey(&r), readKey(&r), r.Uvarint(), r.Uvarint()
			m.tables[number] = listing{int64(size), first, last, lastSeq}
			delete(m.obsolete, number)
			for tag == tagTableExtras && r.Uvarint() > extrasEnd {
				r.Fixed(r.Uvarint())
			}
		default:
			return false
		}
	}
}
