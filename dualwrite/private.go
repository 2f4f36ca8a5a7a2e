package dualwrite

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/dualkafka/dualkafka/internal/base/problems"
	"github.com/dualkafka/dualkafka/internal/store/control"
)

// storeName matches the two stores, the originals that a salvage keeps beside them, and a gateway's folder.
var storeName = regexp.MustCompile(`^(fallback|sequencer|gateway)(\.damaged-\d+)?$`)

// makePrivate closes to other users a directory that was made by hand, or restored with other modes. The stores are
// always closed, and hold all the records. The directory around them is left as it is if it is also in other use, or
// is not this user's to change, as a mount point often is not.
func makePrivate(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	var exposed problems.List
	shared := false
	for _, entry := range entries {
		switch name := entry.Name(); {
		case storeName.MatchString(name):
			exposed.Add(closeToOthers(filepath.Join(dir, name)))
		case name != control.SocketName && name != "lost+found":
			shared = true
		}
	}
	if !shared {
		_ = closeToOthers(dir)
	}
	return exposed.Err()
}

func closeToOthers(dir string) error {
	const others fs.FileMode = 0o077
	info, err := os.Stat(dir)
	// The sticky bit marks a directory that is meant to be shared.
	if err != nil || info.Mode()&others == 0 || info.Mode()&fs.ModeSticky != 0 {
		return err
	}
	return os.Chmod(dir, info.Mode()&^others)
}
