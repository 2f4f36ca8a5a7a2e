package disk

import (
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble/v2"

	"github.com/dualkafka/dualkafka/internal/store/salvage"
)

// What can be wrong with a directory, beyond the operating system's own errors.
var (
	ErrLocked      = errors.New("in use by another writer")
	ErrNewerFormat = errors.New("written by a newer version of dualkafka")
	ErrDamaged     = errors.New("damaged (dualctl fallback salvage rescues what is readable)")
	ErrNoStore     = errors.New("not a writer's directory")
	errClosed      = errors.New("the store is closed")
)

// classify marks Pebble's reports of corruption as ErrDamaged, and names the file.
func (s *Store) classify(err error) error {
	if err == nil || errors.Is(err, ErrDamaged) || !pebble.IsCorruptionError(err) {
		return err
	}
	if info := pebble.ExtractDataCorruptionInfo(err); info != nil {
		return fmt.Errorf("%w: %s: %w", ErrDamaged, s.fs.PathBase(info.Path), info.Details)
	}
	if outline, unread := s.readOutline(0); unread == nil {
		return fmt.Errorf("%w: %s: %w", ErrDamaged, outline.Suspects(), err)
	}
	return fmt.Errorf("%w: %w", ErrDamaged, err)
}

// checkOutline finds the damage that Pebble would take for a torn write, or would not call corruption. A store
// that has made no commit is exempt: a crash while it was created can have left any of its files out.
func (s *Store) checkOutline(synced uint64) error {
	outline, err := s.readOutline(synced)
	if err != nil || len(outline.Faults) == 0 || synced == 0 && !outline.HasTables() {
		return err
	}
	return fmt.Errorf("%w: %s", ErrDamaged, outline.Faults[0])
}

func (s *Store) readOutline(synced uint64) (salvage.Outline, error) {
	return salvage.ReadOutline(salvage.Options{FS: s.fs, Dir: s.opts.Dir, CommitKey: commitsKey, Synced: synced})
}

// logger keeps Pebble quiet, and turns its request to end the process into a failure of the file system.
type logger struct{ guard *failStop }

func (logger) Infof(string, ...any)  {}
func (logger) Errorf(string, ...any) {}

func (l logger) Fatalf(format string, args ...any) { l.guard.fail(fmt.Errorf(format, args...)) }
