package disk

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// pebbleFormat is the first whose log tells most damage from a torn tail. Package salvage reads no later one.
const pebbleFormat = pebble.FormatWALSyncChunks

// checkFormat refuses content that is newer than the caller.
func (o Options) checkFormat(stored []byte) error {
	if n, _ := strconv.Atoi(string(stored)); n > o.Format {
		return fmt.Errorf("%w: its format is %d, and this version reads up to %d", ErrNewerFormat, n, o.Format)
	}
	return nil
}

// checkPebbleFormat goes by the name of Pebble's marker, before any file is read. Files of a later format would pass
// for damaged ones, and a salvage would replace them with the little that it understood.
func checkPebbleFormat(fsys vfs.FS, dir string) error {
	names, err := fsys.List(dir)
	for _, name := range names {
		if !strings.HasPrefix(name, "marker.format-version.") {
			continue
		}
		if n, _ := strconv.Atoi(name[strings.LastIndexByte(name, '.')+1:]); n > int(pebbleFormat) {
			return fmt.Errorf("%w: its Pebble format is %d, and this version reads up to %d", ErrNewerFormat, n, int(pebbleFormat))
		}
	}
	return err
}
