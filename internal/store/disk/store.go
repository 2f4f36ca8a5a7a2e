package disk

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"strconv"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/dualkafka/dualkafka/internal/base/wake"
)

// compactPatience bounds the wait for a compaction. One that has started then goes on in the background.
const compactPatience = 10 * time.Second

// A Store is an open Pebble database. Any goroutine may read it, but only one at a time may change it.
type Store struct {
	opts    Options
	fs      vfs.FS
	lock    io.Closer
	commits uint64
	// format is that of the content. The first commit raises it to the Options'.
	format int

	compactionFailed wake.Signal

	mu        sync.RWMutex // held for writing only to replace the fields below
	guard     *failStop
	db        *pebble.DB
	scheduler *scheduler
	countFile vfs.File
	// unwritable is why the last Reopen fell back to reading.
	unwritable error
}

// A Batch collects the changes of one commit. Pebble's batches fail only when they are indexed, and this is not.
type Batch struct{ batch *pebble.Batch }

// Set stores a copy of value.
func (b Batch) Set(key, value []byte) { _ = b.batch.Set(key, value, nil) }

// Delete removes one key.
func (b Batch) Delete(key []byte) { _ = b.batch.Delete(key, nil) }

// DeleteRange removes the keys from start up to, but not including, end.
func (b Batch) DeleteRange(start, end []byte) { _ = b.batch.DeleteRange(start, end, nil) }

// use runs op while the database is sound, and fails if it is no longer sound afterwards.
func (s *Store) use(op func() error) error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if err := s.guard.err(); err != nil {
		return err
	}
	err := op()
	if failure := s.guard.err(); failure != nil {
		return failure
	}
	return s.classify(err)
}

// Commit applies the changes atomically. If it returns nil they are synced; otherwise the store needs a Reopen.
func (s *Store) Commit(changes func(Batch)) error {
	return s.use(func() error { return s.commit(changes) })
}

func (s *Store) commit(changes func(Batch)) error {
	if s.countFile == nil {
		return cmp.Or(s.unwritable, pebble.ErrReadOnly)
	}
	batch := Batch{s.db.NewBatch()}
	defer func() { _ = batch.batch.Close() }()
	changes(batch)
	s.commits++
	if s.format < s.opts.Format {
		batch.Set(formatKey, strconv.AppendInt(nil, int64(s.opts.Format), 10))
	}
	batch.Set(commitsKey, binary.AppendUvarint(nil, s.commits))
	if err := batch.batch.Commit(pebble.Sync); err != nil {
		return err
	}
	s.format = s.opts.Format
	return writeCount(s.countFile, s.commits)
}

// Get returns a key's value, or nil.
func (s *Store) Get(key []byte) (value []byte, err error) {
	err = s.use(func() (err error) { value, err = s.get(key); return err })
	return value, err
}

func (s *Store) get(key []byte) ([]byte, error) {
	value, closer, err := s.db.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return bytes.Clone(value), closer.Close()
}

// Scan visits the keys from start up to end, until visit says to stop. The slices last only for the call.
func (s *Store) Scan(start, end []byte, visit func(key, value []byte) (more bool, err error)) error {
	return s.use(func() error {
		iter, err := s.db.NewIter(&pebble.IterOptions{LowerBound: start, UpperBound: end})
		if err != nil {
			return err
		}
		for more := iter.First(); more && err == nil; more = more && iter.Next() {
			var value []byte
			if value, err = iter.ValueAndErr(); err == nil {
				more, err = visit(iter.Key(), value)
			}
		}
		if closeErr := iter.Close(); closeErr != nil {
			return closeErr
		}
		return err
	})
}

// A Range is the keys from Start up to End.
type Range struct{ Start, End []byte }

// Compact gives back the space of deleted ranges, which must be sorted.
func (s *Store) Compact(ctx context.Context, ranges ...Range) error {
	// It would wait for good behind one of Pebble's own compactions that keeps failing.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		defer cancel()
		s.compactionFailed.Wait(ctx, compactPatience)
	}()
	return s.use(func() error {
		for len(ranges) > 0 && !s.scheduler.paused.Load() {
			// Small neighbours share tables, which one compaction for each would rewrite over and over.
			n := 1
			for ; n < len(ranges); n++ {
				if size, err := s.db.EstimateDiskUsage(ranges[0].Start, ranges[n].End); err != nil || int64(size) > 4*s.opts.unit() {
					break
				}
			}
			if err := s.db.Compact(ctx, ranges[0].Start, ranges[n-1].End, false); err != nil {
				return err
			}
			ranges = ranges[n:]
		}
		return nil
	})
}

// Space returns the bytes that the store's files take, and those still free on its volume.
func (s *Store) Space() (used, free int64, err error) {
	err = s.use(func() error {
		volume, err := s.guard.GetDiskUsage(s.opts.Dir)
		if errors.Is(err, vfs.ErrUnsupported) {
			volume.AvailBytes, err = 1<<62, nil
		}
		m := s.db.Metrics()
		leaving := m.Table.Local.ObsoleteSize + m.Table.Local.ZombieSize // being deleted in the background
		used, free = int64(m.DiskSpaceUsage()-leaving), int64(volume.AvailBytes+leaving)
		return err
	})
	return used, free, err
}

// Size adds up the store's files. Unlike Space it needs no help from Pebble, which counts little when it only reads.
func (s *Store) Size() (bytes int64, _ error) {
	names, err := s.fs.List(s.opts.Dir)
	for _, name := range names {
		if info, err := s.fs.Stat(s.fs.PathJoin(s.opts.Dir, name)); err == nil {
			bytes += info.Size()
		}
	}
	return bytes, err
}

// Close unlocks the directory. It leaves nothing in the log, where damage is hardest to tell from a torn write.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lock == nil {
		return nil
	}
	if s.countFile != nil && s.guard.err() == nil {
		s.guard.fail(errors.Join(s.db.Flush(), s.countFile.Sync()))
	}
	s.closePebble()
	err := errors.Join(s.guard.err(), s.lock.Close())
	s.lock = nil
	s.guard.fail(errClosed)
	return err
}
