package wreck

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/batchrepr"
)

// A commit is one record of a log.
type commit struct {
	// number is 0 if only part of it can be read.
	number  uint64
	changes []change
}

// A change's value is the end of its range, if it deletes one.
type change struct {
	kind       pebble.InternalKeyKind
	key, value []byte
}

type log struct {
	number  uint64
	commits []commit
	skipped []stretch
	end     int
}

func (d directory) readLog(number uint64, commitKey []byte) (log, error) {
	file, err := d.read(logName(number))
	if err != nil {
		return log{}, err
	}
	r := readRecords(file, number)
	l := log{number: number, skipped: r.skipped, end: r.end}
	for _, rec := range r.records {
		if len(rec.data) > batchrepr.HeaderLen {
			l.commits = append(l.commits, decodeCommit(rec, commitKey))
		}
	}
	return l, nil
}

// decodeCommit returns what a record holds. From a damaged one it takes only the sets: its deletions may depend on
// sets that are lost.
func decodeCommit(rec record, commitKey []byte) (c commit) {
	var last change
	beforeDamage := 0
	reader := batchrepr.Read(rec.data)
	for {
		start := len(rec.data) - len(reader)
		kind, key, value, ok, err := reader.Next()
		if !ok || err != nil {
			break
		}
		end := len(rec.data) - len(reader)
		last = change{kind, key, value}
		suspect := slices.ContainsFunc(rec.suspect, func(s stretch) bool { return s.start < end && start < s.end })
		if !suspect && (rec.whole() || kind == pebble.InternalKeyKindSet) {
			c.changes = append(c.changes, last)
		}
		if len(rec.suspect) == 0 || end <= rec.suspect[0].start {
			beforeDamage = len(c.changes)
		}
	}
	// The changes after the damage were found by lengths that no checksum covers. Those were right if they lead
	// exactly to the change that ends every commit.
	if len(reader) > 0 || !bytes.Equal(last.key, commitKey) {
		c.changes = c.changes[:beforeDamage]
		if n := len(rec.suspect); n > 0 && !rec.cut {
			c.changes = append(c.changes, lastSets(rec.data[rec.suspect[n-1].end:], commitKey)...)
		}
	} else if rec.whole() {
		c.number, _ = binary.Uvarint(last.value)
	}
	return c
}

// lastSets returns the sets in the end of a commit, which may start in the middle of a change. It takes the longest
// chain of changes that leads exactly to the last. By chance its first may be none, but a piece of a value.
func lastSets(tail, commitKey []byte) (sets []change) {
	chain, start := map[int]int{}, len(tail) // how many changes lead from a position to the end
	for pos := len(tail) - 1; pos >= 0; pos-- {
		switch pebble.InternalKeyKind(tail[pos]) {
		case pebble.InternalKeyKindSet, pebble.InternalKeyKindDelete, pebble.InternalKeyKindRangeDelete:
		default:
			continue
		}
		reader := batchrepr.Reader(tail[pos:])
		_, key, _, ok, _ := reader.Next()
		if rest := chain[len(tail)-len(reader)]; ok && (rest > 0 || len(reader) == 0 && bytes.Equal(key, commitKey)) {
			if chain[pos] = rest + 1; chain[pos] > chain[start] {
				start = pos
			}
		}
	}
	reader := batchrepr.Reader(tail[start:])
	for range chain[start] {
		if kind, key, value, _, _ := reader.Next(); kind == pebble.InternalKeyKindSet && len(key) > 0 {
			sets = append(sets, change{kind, key, value})
		}
	}
	return sets
}
