package disk

import (
	"fmt"
	"strings"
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
	paused   atomic.Bool
	pauseEnd *time.Timer
}

func newScheduler() *scheduler {
	// The usual one starts a goroutine that a failed Open never stops. All that does is to notice changes of the
	// concurrency limit, and the only change is the end of a pause.
	s := &scheduler{CompactionScheduler: pebble.NewConcurrencyLimitSchedulerWithNoPeriodicGrantingForTest()}
	s.pauseEnd = time.AfterFunc(damagePause, s.resume)
	s.pauseEnd.Stop()
	return s
}

func (s *scheduler) pause(d time.Duration) {
	s.paused.Store(true)
	s.pauseEnd.Reset(d)
}

// resume takes a turn and gives it back, since a compaction that was told to wait starts only when another ends.
func (s *scheduler) resume() {
	s.paused.Store(false)
	if granted, turn := s.TrySchedule(); granted {
		turn.Done()
	}
}

func (s *scheduler) Register(goroutines int, db pebble.DBForCompaction) {
	s.CompactionScheduler.Register(goroutines, scheduled{db, s})
}

// scheduled is the database as Pebble's scheduler sees it.
type scheduled struct {
	pebble.DBForCompaction
	scheduler *scheduler
}

func (db scheduled) GetAllowedWithoutPermission() int {
	if db.scheduler.paused.Load() {
		return 0
	}
	return db.DBForCompaction.GetAllowedWithoutPermission()
}

// Schedule gets round a fault in Pebble 2.1. It remembers which compaction is next, also if that one is a call of
// Compact that has since been cancelled, and then panics in a goroutine of its own. By then it has forgotten the
// compaction and changed nothing else, so it is asked again.
func (db scheduled) Schedule(turn pebble.CompactionGrantHandle) (accepted bool) {
	defer func() {
		switch cause := recover(); {
		case cause == nil:
		case strings.Contains(fmt.Sprint(cause), "did not find manual compaction"):
			accepted = db.Schedule(turn)
		default:
			panic(cause)
		}
	}()
	return db.DBForCompaction.Schedule(turn)
}
