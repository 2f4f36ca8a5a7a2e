package disk

import (
	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// recyclingCapacity is the least quota that has room for recycled logs. Pebble writes over old logs because those
// sync faster, but it keeps up to four, each as large as it has ever been, for as long as the store is open. A log
// grows by whole commits of several MiB, however small the memtable.
const recyclingCapacity = 256 << 20

// A deleter is a cleaner that gets every obsolete log. Pebble has no option against recycling, but leaves the logs
// to a cleaner that needs their contents, which only its own ArchiveCleaner can claim. FileType is internal to Pebble,
// and can be named only by inference.
type deleter[FileType any] struct {
	pebble.ArchiveCleaner
	remove func(vfs.FS, FileType, string) error
}

func withoutRecycling[FileType any](remove func(vfs.FS, FileType, string) error) deleter[FileType] {
	return deleter[FileType]{remove: remove}
}

func (d deleter[FileType]) Clean(fsys vfs.FS, kind FileType, path string) error {
	return d.remove(fsys, kind, path)
}

// String is what Pebble writes in its OPTIONS file.
func (deleter[FileType]) String() string { return pebble.DeleteCleaner{}.String() }
