package backlog

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/dualkafka/dualkafka/internal/disk"
	"github.com/dualkafka/dualkafka/internal/outbox"
)

// Purge deletes dead letters in one commit, and gives back their space. Each must be in the store. stored is what
// Open returned, and is kept up to date.
func (s *Store) Purge(ctx context.Context, stored *outbox.Stored, ids []uint64) error {
	if len(ids) == 0 {
		return nil
	}
	if err := s.removeDead(&stored.Meta, ids, nil); err != nil {
		return err
	}
	// They are gone whatever comes of this, and a later compaction does the same.
	_ = s.Compact(ctx, disk.Range{Start: []byte{deadPrefix}, End: []byte{deadPrefix + 1}})
	return nil
}

// Retry moves the first of the dead letters, about maxBytes of them, to the end of their partitions' aside queues
// in one commit, and returns how many. stored is what Open returned, and is kept up to date.
func (s *Store) Retry(stored *outbox.Stored, ids []uint64, maxBytes int) (n int, _ error) {
	updates := map[int]*outbox.Update{} // by index in stored.Queues
	for size := 0; n < len(ids) && size < maxBytes; n++ {
		key := deadKey(ids[n])
		value, err := s.Get(key)
		if err != nil {
			return 0, s.named(err)
		}
		letter, err := decodeDead(key, value)
		if err != nil {
			return 0, s.Damaged("dead letter %d: %w", ids[n], err)
		}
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
		size += len(value)
	}
	s.queues = len(stored.Queues)
	return n, s.removeDead(&stored.Meta, ids[:n], updates)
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
