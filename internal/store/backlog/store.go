package backlog

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/dualkafka/dualkafka/internal/store/disk"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
)

// chunkBytes is about the size of a chunk. Packing spreads Pebble's cost per key over many small records.
const chunkBytes = 32 << 10

// A Store is the fallback of one writer's directory. Any goroutine may read it; only one at a time may change it.
type Store struct {
	*disk.Store
	dir string

	detours sync.Map // of *detour, by queue

	queues  int                       // those that have entries
	deleted map[outbox.QueueID]uint64 // where each queue's deletions end, since the last Reclaim
	removed bool                      // dead letters have been deleted since then
	holes   []outbox.Hole
	buf     []byte
}

// Open opens the fallback in a writer's directory, and returns what is in it. capacity is its quota.
func Open(dir string, capacity int64) (*Store, outbox.Stored, error) {
	return open(dir, disk.Options{Capacity: capacity})
}

// OpenReadOnly is like Open, but creates and changes nothing.
func OpenReadOnly(dir string) (*Store, outbox.Stored, error) {
	return open(dir, disk.Options{ReadOnly: true})
}

func open(dir string, opts disk.Options) (*Store, outbox.Stored, error) {
	opts.Dir, opts.Format = filepath.Join(dir, "fallback"), format
	db, err := disk.Open(opts)
	if err != nil {
		return nil, outbox.Stored{}, err
	}
	s := &Store{Store: db, dir: opts.Dir, deleted: map[outbox.QueueID]uint64{}}
	stored, err := s.load()
	if err != nil {
		return nil, outbox.Stored{}, errors.Join(s.named(err), db.Close())
	}
	s.queues, s.holes = len(stored.Queues), slices.Clone(stored.Holes)
	return s, stored, nil
}

func (s *Store) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", s.dir, err)
}

// Damaged words damage that was found in what the store gave.
func (s *Store) Damaged(format string, args ...any) error {
	return s.named(fmt.Errorf("%w: %w", disk.ErrDamaged, fmt.Errorf(format, args...)))
}

// Apply writes a commit and syncs it. After an error, Reopen and apply the same commit again: it does no harm if
// the first attempt reached the disk after all.
func (s *Store) Apply(commit *outbox.Commit) error {
	var meta []byte
	if commit.Meta != nil {
		var err error
		if meta, err = json.Marshal(commit.Meta); err != nil {
			return err
		}
	}
	for _, hole := range commit.Holes {
		if !slices.ContainsFunc(s.holes, func(h outbox.Hole) bool { return h.Queue == hole.Queue && h.From == hole.From }) {
			s.holes = append(s.holes, hole)
		}
	}
	slices.SortFunc(s.holes, func(a, b outbox.Hole) int { return cmp.Compare(a.From, b.From) })
	err := s.Commit(func(b disk.Batch) {
		if meta != nil {
			b.Set([]byte{metaPrefix}, meta)
		}
		for name, topic := range commit.Topics {
			b.Set(append([]byte{topicPrefix}, name...), appendTopic(nil, topic))
		}
		for _, hole := range commit.Holes {
			b.Set(holeKey(hole), appendHole(nil, hole))
		}
		for _, letter := range commit.Dead {
			b.Set(deadKey(letter.ID), appendDead(nil, letter))
		}
		for _, id := range commit.Removed {
			b.Delete(deadKey(id))
		}
		for _, update := range commit.Updates {
			s.update(b, update)
		}
	})
	if err != nil {
		return s.named(err)
	}
	s.removed = s.removed || len(commit.Removed) > 0
	for _, update := range commit.Updates {
		if !update.Old.Empty() {
			s.queues--
		}
		if !update.New.Empty() {
			s.queues++
		}
	}
	return nil
}

func (s *Store) update(b disk.Batch, u outbox.Update) {
	q := u.New.QueueID
	// Each deletion starts where the last ended: overlapping ranges would slow every read.
	if !u.Old.Empty() && u.New.Low() > u.Old.Low() {
		s.deleteChunks(b, q, u.Old.Low(), u.New.Low())
		s.deleted[q] = u.New.Low()
	}
	if u.New.Empty() {
		b.Delete(queueKey(statePrefix, q))
		return
	}
	s.buf = appendState(s.buf[:0], u.New)
	b.Set(queueKey(statePrefix, q), s.buf)
	for rest := u.Entries; len(rest) > 0; {
		n := 0
		for size := 0; n < len(rest) && size < chunkBytes; n++ {
			size += len(rest[n].Data)
		}
		s.buf, rest = appendEntries(s.buf[:0], rest[:n]), rest[n:]
		b.Set(chunkKey(q, u.New.End-1-uint64(len(rest))), s.buf)
	}
}

// deleteChunks deletes those that end from one position up to another, but not in a hole.
func (s *Store) deleteChunks(b disk.Batch, q outbox.QueueID, from, to uint64) {
	for _, hole := range s.holes {
		if hole.Queue != q || hole.To <= from || hole.From >= to {
			continue
		}
		if hole.From > from {
			b.DeleteRange(chunkKey(q, from), chunkKey(q, hole.From))
		}
		from = hole.To
	}
	if from < to {
		b.DeleteRange(chunkKey(q, from), chunkKey(q, to))
	}
}

// Empty reports whether no queue has entries.
func (s *Store) Empty() bool { return s.queues == 0 }

// HasGarbage reports whether entries or dead letters have been deleted since the last Reclaim.
func (s *Store) HasGarbage() bool { return len(s.deleted) > 0 || s.removed }

// Reclaim gives back the space of deleted entries.
func (s *Store) Reclaim(ctx context.Context) error {
	defer clear(s.deleted)
	if s.removed {
		s.removed = false
		if err := s.Compact(ctx, deadRange); err != nil {
			return s.named(err)
		}
	}
	if s.Empty() {
		return s.named(s.Compact(ctx, disk.Range{Start: []byte{entryPrefix}, End: []byte{entryPrefix + 1}}))
	}
	var ranges []disk.Range
	for q, end := range s.deleted {
		ranges = append(ranges, disk.Range{Start: chunkKey(q, 0), End: chunkKey(q, end)})
	}
	slices.SortFunc(ranges, func(a, b disk.Range) int { return bytes.Compare(a.Start, b.Start) })
	return s.named(s.Compact(ctx, ranges...))
}
