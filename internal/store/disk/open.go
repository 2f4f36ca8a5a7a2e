package disk

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/dualkafka/dualkafka/internal/base/wake"
)

// The store's own keys. Those of its user must not start with a zero byte.
var (
	formatKey  = []byte("\x00format")
	commitsKey = []byte("\x00commits")
)

// Options say where a store is and what it holds.
type Options struct {
	Dir string
	// Format is the newest version of the store's content that the caller understands.
	Format int
	// ReadOnly opens an existing store and changes nothing in it.
	ReadOnly bool
	// Capacity is about the most that the store will hold. Pebble's logs and tables are sized from it, so that
	// they stay a small part of a small quota. Zero is for a store that has no quota, and gets the smallest.
	Capacity int64
}

// unit is the size of a memtable, from which the other sizes follow.
func (o Options) unit() int64 { return min(max(o.Capacity/32, 128<<10), 8<<20) }

// Open locks the directory and opens the store in it, creating both unless it is ReadOnly.
func Open(opts Options) (*Store, error) {
	s := &Store{opts: opts, compactionFailed: wake.New()}
	err := checkNotReplacing(opts.Dir)
	if err == nil {
		err = s.lockDir()
	}
	if err == nil {
		if err = s.attempt(opts.ReadOnly); err != nil {
			_ = s.lock.Close()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", opts.Dir, err)
	}
	return s, nil
}

func (s *Store) lockDir() (err error) {
	fsys, mounted := fsOf(s.opts.Dir)
	s.fs = fsys
	if s.opts.ReadOnly {
		if _, err = fsys.Stat(s.opts.Dir); errors.Is(err, fs.ErrNotExist) {
			return ErrNoStore
		}
	} else {
		err = makeDir(fsys, s.opts.Dir)
	}
	if err == nil && !mounted {
		// Within one process Pebble knows a lock only by its path, so every name must become the same one.
		if s.opts.Dir, err = filepath.Abs(s.opts.Dir); err == nil {
			s.opts.Dir, err = filepath.EvalSymlinks(s.opts.Dir)
		}
	}
	if err != nil {
		return err
	}
	s.lock, err = fsys.Lock(fsys.PathJoin(s.opts.Dir, "LOCK"))
	if err != nil && isHeld(err) {
		return ErrLocked
	}
	return err
}

// isHeld tells a lock that is taken from a lock file that cannot be made. Both can be EACCES, but only the second
// comes with a path.
func isHeld(err error) bool {
	if _, ok := errors.AsType[*fs.PathError](err); ok {
		return false
	}
	return errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EACCES) || strings.Contains(err.Error(), "lock held")
}

// makeDir creates dir and its parents, private to their owner, and syncs each name into its parent: also one that
// exists, since the attempt that created it may have failed before its sync.
func makeDir(fsys vfs.FS, dir string) error {
	if err := fsys.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for parent := fsys.PathDir(dir); parent != dir; dir, parent = parent, fsys.PathDir(parent) {
		// A parent that we cannot read, or that is on a volume that cannot be synced, is none that we created.
		switch err := syncDir(fsys, parent); {
		case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EINVAL), errors.Is(err, syscall.EROFS), errors.Is(err, errors.ErrUnsupported):
			return nil
		case err != nil:
			return err
		}
	}
	return nil
}

func syncDir(fsys vfs.FS, dir string) error {
	file, err := fsys.OpenDir(dir)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// Reopen recovers from a failure by opening the files anew, as after a crash. A commit that failed may or may not
// be in the store. If the disk still cannot be written, the store is left open for reading: a full disk must not
// stop the replay of what is on it.
func (s *Store) Reopen() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unwritable = s.attempt(s.opts.ReadOnly)
	if s.unwritable != nil {
		_ = s.attempt(true) // if it fails too, its file system tells the readers
	}
	return s.unwritable
}

func (s *Store) attempt(readOnly bool) error {
	s.closePebble()
	s.guard = &failStop{FS: s.fs}
	err := s.openPebble(readOnly)
	if failure := s.guard.err(); failure != nil {
		err = failure // whatever Pebble said follows from this
	}
	if err != nil {
		s.guard.fail(s.classify(err))
		s.closePebble()
	}
	return s.guard.err()
}

func (s *Store) openPebble(readOnly bool) error {
	if err := checkPebbleFormat(s.guard, s.opts.Dir); err != nil {
		return err
	}
	synced, err := readCount(s.guard, s.opts.Dir)
	if err == nil {
		err = s.checkOutline(synced)
	}
	if err != nil {
		return err
	}
	// Opening for writing replaces the log with what could be read of it. Look first, and keep the evidence.
	s.db, err = pebble.Open(s.opts.Dir, s.pebbleOptions(true))
	switch {
	case err == nil:
		err = s.check(synced)
	case !errors.Is(err, pebble.ErrDBDoesNotExist):
	case synced > 0:
		err = fmt.Errorf("%w: its manifest is missing", ErrDamaged)
	case readOnly:
		err = ErrNoStore
	default:
		s.commits, s.format, err = 0, 0, nil
	}
	if err != nil || readOnly {
		return err
	}
	s.closePebble()
	if s.db, err = pebble.Open(s.opts.Dir, s.pebbleOptions(false)); err != nil {
		return err
	}
	s.countFile, err = s.guard.OpenReadWrite(s.guard.PathJoin(s.opts.Dir, countName), vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	if s.commits > 0 {
		return writeCount(s.countFile, s.commits) // Pebble has synced them all, and a power loss may have left the count behind
	}
	if err := s.commit(func(Batch) {}); err != nil {
		return err
	}
	// A new store's first log has an old layout, in which damage passes for a torn write. Move on to the second.
	return s.db.Flush()
}

func (s *Store) check(synced uint64) error {
	format, err := s.get(formatKey)
	if err != nil {
		return err
	}
	if err := s.opts.checkFormat(format); err != nil {
		return err
	}
	s.format, _ = strconv.Atoi(string(format))
	commits, err := s.get(commitsKey)
	if err != nil {
		return err
	}
	s.commits, _ = binary.Uvarint(commits)
	if s.commits < synced {
		return fmt.Errorf("%w: only %d of %d synced commits can be read from its log (%s)",
			ErrDamaged, s.commits, synced, strings.Join(s.logNames(), ", "))
	}
	return nil
}

func (s *Store) logNames() (logs []string) {
	names, _ := s.guard.List(s.opts.Dir)
	for _, name := range names {
		if strings.HasSuffix(name, ".log") {
			logs = append(logs, name)
		}
	}
	if logs == nil {
		return []string{"no .log file is left"}
	}
	return logs
}

func (s *Store) pebbleOptions(readOnly bool) *pebble.Options {
	guard, scheduler := s.guard, newScheduler()
	s.scheduler = scheduler
	unit := s.opts.unit()
	opts := &pebble.Options{
		FS:                 guard,
		ReadOnly:           readOnly,
		FormatMajorVersion: pebbleFormat,
		Logger:             logger{guard},
		EventListener: &pebble.EventListener{
			// The default ends the process. The read that met the damage fails by itself.
			DataCorruption: func(pebble.DataCorruptionInfo) {},
			// Pebble retries a failed compaction at once, for as long as it fails.
			BackgroundError: func(err error) {
				if pebble.IsCorruptionError(err) {
					scheduler.pause(damagePause)
				}
				s.compactionFailed.Ring()
				time.Sleep(10 * time.Millisecond)
			},
		},
		MemTableSize:        uint64(unit),
		LBaseMaxBytes:       4 * unit,
		CacheSize:           3 * unit, // mostly for the memtables: a replay reads each block once
		MaxOpenFiles:        256,
		MaxManifestFileSize: unit,
		// Stalling for a compaction that cannot succeed would hang a commit for good.
		L0StopWritesThreshold: 1 << 20,
		// Deleted entries give their space back only once the deletion is flushed.
		FlushDelayDeleteRange: 5 * time.Second,
	}
	opts.Experimental.CompactionScheduler = scheduler
	if 0 < s.opts.Capacity && s.opts.Capacity < recyclingCapacity {
		opts.Cleaner = withoutRecycling(pebble.DeleteCleaner{}.Clean)
	}
	for level := range opts.TargetFileSizes {
		opts.TargetFileSizes[level] = unit / 2
	}
	return opts
}

func (s *Store) closePebble() {
	if s.countFile != nil {
		_ = s.countFile.Close() // the file system keeps the error
		s.countFile = nil
	}
	if s.db != nil {
		s.guard.fail(s.db.Close())
		s.db = nil
		s.scheduler.pauseEnd.Stop()
	}
}
