package disk

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

var ownKeys = Range{[]byte{0}, []byte{1}}

// newStore has its own keys in level 0, in one table, which is too few for Pebble to compact unasked.
func newStore(t *testing.T) *Store {
	t.Cleanup(Mount(t.Name(), vfs.NewMem()))
	s, err := Open(Options{Dir: t.Name() + "/store"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func mustCompact(t *testing.T, s *Store) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := s.db.Compact(ctx, ownKeys.Start, ownKeys.End, false); err != nil {
		t.Fatal(err)
	}
	if n := s.db.Metrics().Compact.Count; n == 0 {
		t.Error("there was nothing to compact")
	}
}

func TestACompactionMayBeCancelledWhileItWaitsForItsTurn(t *testing.T) {
	s := newStore(t)
	granted, other := s.scheduler.TrySchedule()
	if !granted {
		t.Fatal("a new store is already compacting")
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if err := s.Compact(cancelled, ownKeys); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	other.Done()
	mustCompact(t, s)
}

func TestCompactionsGoOnAfterAPause(t *testing.T) {
	s := newStore(t)
	s.scheduler.pause(time.Hour)
	if granted, turn := s.scheduler.TrySchedule(); granted {
		turn.Done()
		t.Error("a compaction may start during the pause")
	}
	s.scheduler.pause(200 * time.Millisecond)
	mustCompact(t, s)
}
