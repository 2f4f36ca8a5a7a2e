package disk

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// A failStop is a file system whose writes never fail: after the first that does, they all go nowhere.
type failStop struct {
	vfs.FS
	cause atomic.Pointer[error]
}

func (f *failStop) fail(err error) {
	if err != nil {
		f.cause.CompareAndSwap(nil, &err)
	}
}

func (f *failStop) err() error {
	if cause := f.cause.Load(); cause != nil {
		return *cause
	}
	return nil
}

func (f *failStop) write(op func() error) error {
	if f.err() == nil {
		f.fail(op())
	}
	return nil
}

func (f *failStop) create(op func() (vfs.File, error)) (vfs.File, error) {
	if f.err() == nil {
		file, err := op()
		if err == nil {
			return &failStopFile{file, f}, nil
		}
		f.fail(err)
	}
	return &failStopFile{void(), f}, nil
}

// void returns an empty file that is on no disk.
func void() vfs.File {
	file, _ := vfs.NewMem().Create("void", vfs.WriteCategoryUnspecified)
	return file
}

func (f *failStop) Create(name string, c vfs.DiskWriteCategory) (vfs.File, error) {
	if strings.HasPrefix(f.PathBase(name), "marker.") {
		// A marker names the current manifest, and Pebble syncs the two names together. On a file system that
		// does not keep them in order, a power loss could leave the marker alone.
		_ = f.write(func() error { return syncDir(f.FS, f.PathDir(name)) })
	}
	return f.create(func() (vfs.File, error) { return f.FS.Create(name, c) })
}

func (f *failStop) OpenReadWrite(name string, c vfs.DiskWriteCategory, opts ...vfs.OpenOption) (vfs.File, error) {
	return f.create(func() (vfs.File, error) { return f.FS.OpenReadWrite(name, c, opts...) })
}

func (f *failStop) ReuseForWrite(oldname, newname string, c vfs.DiskWriteCategory) (vfs.File, error) {
	return f.create(func() (vfs.File, error) { return f.FS.ReuseForWrite(oldname, newname, c) })
}

// OpenDir is among the writes because Pebble opens a directory only to sync it.
func (f *failStop) OpenDir(name string) (vfs.File, error) {
	return f.create(func() (vfs.File, error) { return f.FS.OpenDir(name) })
}

func (f *failStop) Link(oldname, newname string) error {
	return f.write(func() error { return f.FS.Link(oldname, newname) })
}

func (f *failStop) Rename(oldname, newname string) error {
	return f.write(func() error { return f.FS.Rename(oldname, newname) })
}

func (f *failStop) MkdirAll(dir string, perm os.FileMode) error {
	return f.write(func() error { return f.FS.MkdirAll(dir, perm) })
}

func (f *failStop) RemoveAll(name string) error {
	return f.write(func() error { return f.FS.RemoveAll(name) })
}

func (f *failStop) Remove(name string) error {
	return f.write(func() error {
		if err := f.FS.Remove(name); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
}

// List is among the writes because Pebble calls it after Open has started compactions, and on an error tears the
// store down under them.
func (f *failStop) List(dir string) ([]string, error) {
	names, err := f.FS.List(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	f.fail(err)
	return names, nil
}

// Lock takes none: the Store holds the directory's lock itself, across reopens.
func (f *failStop) Lock(string) (io.Closer, error) { return io.NopCloser(nil), nil }

func (f *failStop) Unwrap() vfs.FS { return f.FS }

type failStopFile struct {
	vfs.File
	guard *failStop
}

func (f *failStopFile) Write(p []byte) (int, error) {
	return len(p), f.guard.write(func() error { _, err := f.File.Write(p); return err })
}

func (f *failStopFile) WriteAt(p []byte, offset int64) (int, error) {
	return len(p), f.guard.write(func() error { _, err := f.File.WriteAt(p, offset); return err })
}

// Preallocate is only a hint, and some file systems refuse it.
func (f *failStopFile) Preallocate(offset, length int64) error {
	if f.guard.err() == nil {
		_ = f.File.Preallocate(offset, length)
	}
	return nil
}

// Stat is called on a log that is being reused, where an error is a panic.
func (f *failStopFile) Stat() (vfs.FileInfo, error) {
	info, err := f.File.Stat()
	f.guard.fail(err)
	if err != nil {
		return void().Stat()
	}
	return info, nil
}

func (f *failStopFile) Sync() error { return f.guard.write(f.File.Sync) }

func (f *failStopFile) SyncData() error { return f.guard.write(f.File.SyncData) }

func (f *failStopFile) SyncTo(length int64) (fullSync bool, _ error) {
	err := f.guard.write(func() (err error) { fullSync, err = f.File.SyncTo(length); return err })
	return fullSync, err
}

func (f *failStopFile) Close() error {
	f.guard.fail(f.File.Close())
	return nil
}
