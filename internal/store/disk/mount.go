package disk

import (
	"path/filepath"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
)

var mounts sync.Map // directory → vfs.FS

// Mount puts the stores directly under dir on another file system. It lets tests give the whole writer a disk
// that fills, fails or loses power, without a Pebble type in its options.
func Mount(dir string, fsys vfs.FS) (unmount func()) {
	mounts.Store(dir, fsys)
	return func() { mounts.Delete(dir) }
}

func fsOf(storeDir string) (fsys vfs.FS, mounted bool) {
	if fsys, ok := mounts.Load(filepath.Dir(storeDir)); ok {
		return fsys.(vfs.FS), true
	}
	return vfs.Default, false
}
