package disk

import (
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble/v2"
)

// What can be wrong with a directory, beyond the operating system's own errors.
var (
	ErrLocked      = errors.New("in use by another writer")
	ErrNewerFormat = errors.New("written by a newer version of dualkafka")
	ErrDamaged     = errors.New("damaged")
	ErrNoStore     = errors.New("not a writer's directory")
	errClosed      = errors.New("the store is closed")
)

// classify marks Pebble's reports of corruption as ErrDamaged.
func classify(err error) error {
	if err != nil && !errors.Is(err, ErrDamaged) && pebble.IsCorruptionError(err) {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return err
}

// logger keeps Pebble quiet, and turns its request to end the process into a blown fuse.
type logger struct{ fuse *fuse }

func (logger) Infof(string, ...any)  {}
func (logger) Errorf(string, ...any) {}

func (l logger) Fatalf(format string, args ...any) { l.fuse.blow(fmt.Errorf(format, args...)) }
