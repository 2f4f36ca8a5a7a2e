package disk

import (
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

// damagePause is how long there are no compactions after one has met damage. Pebble would try it again at once, and
// spend a core on that for as long as the damage is there.
const damagePause = 5 * time.Minute

// A scheduler is Pebble's own, with that pause.
type scheduler struct {
	pebble.CompactionScheduler
	pausedUntil atomic.Pointer[time.Time]
}

func newScheduler() *scheduler {
	// The usual one starts a goroutine that a failed Open never stops. All that does is to notice changes of the
	// concurrency limit, and the end of a pause can wait for the next flush.
	return &scheduler{CompactionScheduler: pebble.NewConcurrencyLimitSchedulerWithNoPeriodicGrantingForTest()}
}

func (s *scheduler) pause() { s.pausedUntil.Store(new(time.Now().Add(damagePause))) }

func (s *scheduler) paused() bool {
	until := s.pausedUntil.Load()
	return until != nil && time.Now().Before(*until)
}

func (s *scheduler) Register(goroutines int, db pebble.DBForCompaction) {
	s.CompactionScheduler.Register(goroutines, pausable{db, s})
}

type pausable struct {
	pebble.DBForCompaction
	scheduler *scheduler
}

func (p pausable) GetAllowedWithoutPermission() int {
	if p.scheduler.paused() {
		return 0
	}
	return p.DBForCompaction.GetAllowedWithoutPermission()
}
