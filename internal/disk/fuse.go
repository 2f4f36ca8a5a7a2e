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

// A fuse is a file system whose writes never fail: after the first that does, they all go nowhere.
type fuse struct {
	vfs.FS
	cause atomic.Pointer[error]
}

func (f *fuse) blow(err error) {
	if err != nil {
		f.cause.CompareAndSwap(nil, &err)
	}
}

func (f *fuse) err() error {
	if cause := f.cause.Load(); cause != nil {
		return *cause
	}
	return nil
}

func (f *fuse) write(op func() error) error {
	if f.err() == nil {
		f.blow(op())
	}
	return nil
}

func (f *fuse) create(op func() (vfs.File, error)) (vfs.File, error) {
	if f.err() == nil {
		file, err := op()
		if err == nil {
			return &fusedFile{file, f}, nil
		}
		f.blow(err)
	}
	return &fusedFile{void(), f}, nil
}

// void returns an empty file that is on no disk.
func void() vfs.File {
	file, _ := vfs.NewMem().Create("void", vfs.WriteCategoryUnspecified)
	return file
}

func (f *fuse) Create(name string, c vfs.DiskWriteCategory) (vfs.File, error) {
	if strings.HasPrefix(f.PathBase(name), "marker.") {
		// A marker names the current manifest, and Pebble syncs the two names together. On a file system that
		// does not keep them in order, a power loss could leave the marker alone.
		_ = f.write(func() error { return syncDir(f.FS, f.PathDir(name)) })
	}
	return f.create(func() (vfs.File, error) { return f.FS.Create(name, c) })
}

func (f *fuse) OpenReadWrite(name string, c vfs.DiskWriteCategory, opts ...vfs.OpenOption) (vfs.File, error) {
	return f.create(func() (vfs.File, error) { return f.FS.OpenReadWrite(name, c, opts...) })
}

func (f *fuse) ReuseForWrite(oldname, newname string, c vfs.DiskWriteCategory) (vfs.File, error) {
	return f.create(func() (vfs.File, error) { return f.FS.ReuseForWrite(oldname, newname, c) })
}

// OpenDir is among the writes because Pebble opens a directory only to sync it.
func (f *fuse) OpenDir(name string) (vfs.File, error) {
	return f.create(func() (vfs.File, error) { return f.FS.OpenDir(name) })
}

func (f *fuse) Link(oldname, newname string) error {
	return f.write(func() error { return f.FS.Link(oldname, newname) })
}

func (f *fuse) Rename(oldname, newname string) error {
	return f.write(func() error { return f.FS.Rename(oldname, newname) })
}

func (f *fuse) MkdirAll(dir string, perm os.FileMode) error {
	return f.write(func() error { return f.FS.MkdirAll(dir, perm) })
}

func (f *fuse) RemoveAll(name string) error {
	return f.write(func() error { return f.FS.RemoveAll(name) })
}

func (f *fuse) Remove(name string) error {
	return f.write(func() error {
		if err := f.FS.Remove(name); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
}

// List is among the writes because Pebble calls it after Open has started compactions, and on an error tears the
// store down under them.
func (f *fuse) List(dir string) ([]string, error) {
	names, err := f.FS.List(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	f.blow(err)
	return names, nil
}

// Lock takes none: the Store holds the directory's lock itself, across reopens.
func (f *fuse) Lock(string) (io.Closer, error) { return io.NopCloser(nil), nil }

func (f *fuse) Unwrap() vfs.FS { return f.FS }

type fusedFile struct {
	vfs.File
	fuse *fuse
}

func (f *fusedFile) Write(p []byte) (int, error) {
	return len(p), f.fuse.write(func() error { _, err := f.File.Write(p); return err })
}

func (f *fusedFile) WriteAt(p []byte, offset int64) (int, error) {
	return len(p), f.fuse.write(func() error { _, err := f.File.WriteAt(p, offset); return err })
}

// Preallocate is only a hint, and some file systems refuse it.
func (f *fusedFile) Preallocate(offset, length int64) error {
	if f.fuse.err() == nil {
		_ = f.File.Preallocate(offset, length)
	}
	return nil
}

// Stat is called on a log that is being reused, where an error is a panic.
func (f *fusedFile) Stat() (vfs.FileInfo, error) {
	info, err := f.File.Stat()
	if f.fuse.blow(err); err != nil {
		return void().Stat()
	}
	return info, nil
}

func (f *fusedFile) Sync() error { return f.fuse.write(f.File.Sync) }

func (f *fusedFile) SyncData() error { return f.fuse.write(f.File.SyncData) }

func (f *fusedFile) SyncTo(length int64) (fullSync bool, _ error) {
	err := f.fuse.write(func() (err error) { fullSync, err = f.File.SyncTo(length); return err })
	return fullSync, err
}

func (f *fusedFile) Close() error {
	f.fuse.blow(f.File.Close())
	return nil
}
