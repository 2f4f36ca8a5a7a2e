package backlog

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/dualkafka/dualkafka/internal/disk"
	"github.com/dualkafka/dualkafka/internal/outbox"
)

var deadRange = disk.Range{Start: []byte{deadPrefix}, End: []byte{deadPrefix + 1}}

// deadOverhead is about what a dead letter takes in memory, or in a reply, beyond its record.
const deadOverhead = 256

// scanDead visits the dead letters from a key on, each with the bytes that it is stored in.
func (s *Store) scanDead(from []byte, visit func(letter outbox.DeadLetter, size int) (more bool)) error {
	return s.named(s.Scan(from, deadRange.End, func(key, value []byte) (bool, error) {
		letter, err := decodeDead(key, bytes.Clone(value))
		if err != nil {
			return false, fmt.Errorf("%w: key %q: %w", disk.ErrDamaged, key, err)
		}
		return visit(letter, len(value)), nil
	}))
}

// DeadLetters visits the dead letters, oldest first, until visit says to stop.
func (s *Store) DeadLetters(visit func(outbox.DeadLetter) (more bool)) error {
	return s.scanDead(deadRange.Start, func(letter outbox.DeadLetter, _ int) bool { return visit(letter) })
}

// DeadLettersAfter returns about maxBytes of the dead letters whose IDs follow one given. It is empty at the end.
func (s *Store) DeadLettersAfter(id uint64, maxBytes int) (letters []outbox.DeadLetter, err error) {
	err = s.scanDead(append(deadKey(id), 0), func(letter outbox.DeadLetter, size int) bool {
		letters, maxBytes = append(letters, letter), maxBytes-size-deadOverhead
		return maxBytes > 0
	})
	if len(letters) > 0 {
		return letters, nil // any error will be met again when its turn comes
	}
	return nil, err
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
		if maxBytes -= len(value) + deadOverhead; value == nil || found[id] {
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

// Purge deletes dead letters in one commit, gives back their space, and counts those that were there. stored is what
// Open returned, and is kept up to date.
func (s *Store) Purge(ctx context.Context, stored *outbox.Stored, ids []uint64) (found int, _ error) {
	var present []uint64
	for _, id := range ids {
		value, err := s.Get(deadKey(id))
		if err != nil {
			return 0, s.named(err)
		}
		if value != nil {
			present = append(present, id)
		}
	}
	if err := s.removeDead(&stored.Meta, present, nil); err != nil {
		return 0, err
	}
	// They are gone whatever comes of this, and a later compaction does the same.
	_ = s.Compact(ctx, deadRange)
	return len(present), nil
}

// Retry moves the first of the dead letters, about maxBytes of them, to the end of their partitions' aside queues
// in one commit, and returns how many it looked up and how many were there. stored is as for Purge.
func (s *Store) Retry(stored *outbox.Stored, ids []uint64, maxBytes int) (seen, found int, _ error) {
	letters, seen, err := s.FindDeadLetters(ids, maxBytes)
	if err != nil {
		return 0, 0, err
	}
	var present []uint64
	updates := map[int]*outbox.Update{} // by index in stored.Queues
	for _, letter := range letters {
		q := outbox.QueueID{Topic: letter.Topic, Partition: letter.Partition, Kind: outbox.Aside}
		i := slices.IndexFunc(stored.Queues, func(state outbox.State) bool { return state.QueueID == q })
		if i < 0 {
			i, stored.Queues = len(stored.Queues), append(stored.Queues, outbox.State{QueueID: q})
		}
		if updates[i] == nil {
			updates[i] = &outbox.Update{Old: stored.Queues[i]}
		}
		stored.Queues[i].End++
		updates[i].New, updates[i].Entries = stored.Queues[i], append(updates[i].Entries, letter.Entry)
		present = append(present, letter.ID)
	}
	s.queues = len(stored.Queues)
	return seen, len(present), s.removeDead(&stored.Meta, present, updates)
}

func (s *Store) removeDead(meta *outbox.Meta, ids []uint64, updates map[int]*outbox.Update) error {
	meta.DeadLetters -= min(uint64(len(ids)), meta.DeadLetters)
	text, err := json.Marshal(meta)
	if err != nil {
		return err
	}
	return s.named(s.Commit(func(b disk.Batch) {
		b.Set([]byte{metaPrefix}, text)
		for _, id := range ids {
			b.Delete(deadKey(id))
		}
		for _, u := range updates {
			s.update(b, *u)
		}
	}))
}
