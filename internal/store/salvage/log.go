package salvage

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/batchrepr"

	"github.com/dualkafka/dualkafka/internal/codec/wire"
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

// readChange returns the change that b starts with, and what follows it. Pebble's own decoder is for bytes that have
// passed a checksum: on others it reads past their end.
func readChange(b []byte) (c change, rest []byte, ok bool) {
	if len(b) == 0 {
		return change{}, nil, false
	}
	r := wire.NewReader(b[1:])
	c.kind = pebble.InternalKeyKind(b[0])
	switch c.kind {
	case pebble.InternalKeyKindSet, pebble.InternalKeyKindRangeDelete:
		c.key, c.value = r.Fixed(r.Uvarint()), r.Fixed(r.Uvarint())
	case pebble.InternalKeyKindDelete:
		c.key = r.Fixed(r.Uvarint())
	default:
		return change{}, nil, false
	}
	rest = r.Rest()
	return c, rest, r.Close() == nil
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
	unread := rec.data[batchrepr.HeaderLen:]
	for {
		next, rest, ok := readChange(unread)
		if !ok {
			break
		}
		start, end := len(rec.data)-len(unread), len(rec.data)-len(rest)
		last, unread = next, rest
		suspect := slices.ContainsFunc(rec.suspect, func(s stretch) bool { return s.start < end && start < s.end })
		if !suspect && (rec.whole() || last.kind == pebble.InternalKeyKindSet) {
			c.changes = append(c.changes, last)
		}
		if len(rec.suspect) == 0 || end <= rec.suspect[0].start {
			beforeDamage = len(c.changes)
		}
	}
	// The changes after the damage were found by lengths that no checksum covers. Those were right if they lead
	// exactly to the change that ends every commit.
	if len(unread) > 0 || !bytes.Equal(last.key, commitKey) {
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
		c, rest, ok := readChange(tail[pos:])
		if !ok {
			continue
		}
		if after := chain[len(tail)-len(rest)]; after > 0 || len(rest) == 0 && bytes.Equal(c.key, commitKey) {
			chain[pos] = after + 1
			if chain[pos] > chain[start] {
				start = pos
			}
		}
	}
	for c, rest, ok := readChange(tail[start:]); ok; c, rest, ok = readChange(rest) {
		if c.kind == pebble.InternalKeyKindSet && len(c.key) > 0 {
			sets = append(sets, c)
		}
	}
	return sets
}
