package backlog

import (
	"bytes"
	"fmt"

	"github.com/dualkafka/dualkafka/internal/store/disk"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
)

var deadRange = disk.Range{Start: []byte{deadPrefix}, End: []byte{deadPrefix + 1}}

// deadOverhead is about what a dead letter takes in memory, or in a reply, beyond its record.
const deadOverhead = 256

// DeadLettersAfter returns about maxBytes of the dead letters whose IDs follow one given. It is empty at the end.
func (s *Store) DeadLettersAfter(id uint64, maxBytes int) (letters []outbox.DeadLetter, err error) {
	err = s.Scan(append(deadKey(id), 0), deadRange.End, func(key, value []byte) (bool, error) {
		letter, err := decodeDead(key, bytes.Clone(value))
		if err != nil {
			return false, fmt.Errorf("%w: key %q: %w", disk.ErrDamaged, key, err)
		}
		letters, maxBytes = append(letters, letter), maxBytes-len(value)-deadOverhead
		return maxBytes > 0, nil
	})
	if len(letters) > 0 {
		return letters, nil // any error will be met again when its turn comes
	}
	return nil, s.named(err)
}

// FindDeadLetters looks up the first of some IDs, until it has about maxBytes, and says how many it looked up. It
// passes over one that is not there or is repeated.
func (s *Store) FindDeadLetters(ids []uint64, maxBytes int) (letters []outbox.DeadLetter, seen int, _ error) {
	found := map[uint64]bool{}
	for ; seen < len(ids) && maxBytes > 0; seen++ {
		id := ids[seen]
		value, err := s.Get(deadKey(id))
		if err != nil {
			return nil, 0, s.named(err)
		}
		maxBytes -= len(value) + deadOverhead
		if value == nil || found[id] {
			continue
		}
		letter, err := decodeDead(deadKey(id), value)
		if err != nil {
			return nil, 0, s.Damaged("dead letter %d: %w", id, err)
		}
		letters, found[id] = append(letters, letter), true
	}
	return letters, seen, nil
}
