package disk

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/dualkafka/dualkafka/internal/store/salvage"
)

// A store's replacement is built beside it, and the two change places by two renames. Nothing opens the store while
// the replacement's directory exists: between the renames a writer would start an empty one.
const (
	replacementSuffix = ".new"
	originalSuffix    = ".damaged-"
	maxOriginals      = 1000
)

// ErrReplacing is the damage of a store whose salvage has not finished.
var ErrReplacing = fmt.Errorf("%w: a salvage is under way, or was interrupted", ErrDamaged)

func exists(fsys vfs.FS, path string) (bool, error) {
	_, err := fsys.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

func checkNotReplacing(dir string) error {
	fsys, _ := fsOf(dir)
	found, err := exists(fsys, dir+replacementSuffix)
	if found {
		return ErrReplacing
	}
	if errors.Is(err, syscall.ENOTDIR) {
		return nil // opening the store says so, of a path that the user knows
	}
	return err
}

// A Raw is what can be read of a store without Pebble's help. It holds the store's lock until Close.
type Raw struct {
	*salvage.Reader
	// Dir is where the files are now, and KeptAs is where Replace leaves them.
	Dir, KeptAs string

	opts   Options
	fs     vfs.FS
	locked *Store
}

// OpenRaw reads every log and table of a store, damaged or not, and changes nothing.
func OpenRaw(ctx context.Context, opts Options) (*Raw, error) {
	r := &Raw{opts: opts, Dir: opts.Dir}
	r.fs, _ = fsOf(opts.Dir)
	err := r.locate()
	if err == nil {
		r.locked = &Store{opts: Options{Dir: r.Dir, ReadOnly: true}}
		if err = r.locked.lockDir(); err == nil {
			if err = r.read(ctx); err != nil {
				_ = r.Close()
			}
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", opts.Dir, err)
	}
	return r, nil
}

// locate finds the store's files, which an interrupted Replace may have moved already.
func (r *Raw) locate() error {
	inPlace, err := exists(r.fs, r.opts.Dir)
	for n := 1; n <= maxOriginals && err == nil; n++ {
		name := r.opts.Dir + originalSuffix + strconv.Itoa(n)
		var taken bool
		if taken, err = exists(r.fs, name); !taken {
			r.KeptAs = name
			if r.Dir != r.opts.Dir {
				r.KeptAs = r.Dir
			}
			return err
		}
		if !inPlace && checkNotReplacing(r.opts.Dir) != nil {
			r.Dir = name
		}
	}
	return errors.Join(err, fmt.Errorf("%d damaged stores are kept beside it; remove some", maxOriginals))
}

func (r *Raw) read(ctx context.Context) error {
	if err := checkPebbleFormat(r.fs, r.Dir); err != nil {
		return err
	}
	synced, _ := readCount(r.fs, r.Dir) // one that cannot be read proves nothing
	var err error
	if r.Reader, err = salvage.Read(ctx, salvage.Options{FS: r.fs, Dir: r.Dir, CommitKey: commitsKey, Synced: synced}); err != nil {
		return err
	}
	return r.Scan(formatKey, append(slices.Clone(formatKey), 0), func(_, value []byte) (bool, error) {
		return false, r.opts.checkFormat(value)
	})
}

// Replace puts a new store, which fill writes, in the place of the old, and keeps that as KeptAs. If it is
// interrupted, the store opens as it did before or not at all, and Replace can be run again.
func (r *Raw) Replace(fill func(*Store) error) error {
	opts := r.opts
	opts.Dir += replacementSuffix
	opts.ReadOnly = false
	parent := r.fs.PathDir(opts.Dir)
	if r.Dir != r.opts.Dir {
		// While the original is away, only the replacement's directory keeps writers out.
		if err := r.move(r.Dir, r.opts.Dir); err != nil {
			return err
		}
		r.Moved(r.opts.Dir)
	}
	if err := r.fs.RemoveAll(opts.Dir); err != nil {
		return err
	}
	store, err := Open(opts)
	if err == nil {
		err = errors.Join(fill(store), store.Close())
	}
	if err != nil {
		return errors.Join(err, r.fs.RemoveAll(opts.Dir), syncDir(r.fs, parent))
	}
	if err := r.move(r.opts.Dir, r.KeptAs); err != nil {
		return err
	}
	return r.move(opts.Dir, r.opts.Dir)
}

func (r *Raw) move(from, to string) error {
	if err := r.fs.Rename(from, to); err != nil {
		return err
	}
	return syncDir(r.fs, r.fs.PathDir(to))
}

// Close unlocks the store.
func (r *Raw) Close() error { return r.locked.lock.Close() }
