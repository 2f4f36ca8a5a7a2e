package dualwrite

import (
	"fmt"

	"github.com/dualkafka/dualkafka/internal/write/outbox"
)

// compactionRoom is the most of the quota that is kept free for Pebble to work in.
const compactionRoom = 128 << 20

// measure returns the bytes that may still be written, and which limit sets that.
func (s *spiller) measure() (room int64, byQuota, ok bool) {
	var used, free int64
	if !s.persist(func() (err error) { used, free, err = s.store.Space(); return err }) {
		return 0, false, false
	}
	var keeps bool // dead letters or holes
	s.locked(func(o *outbox.Outbox, _ outbox.Time) { s.used, keeps = used, o.HasDeadLetters() || len(o.Holes()) > 0 })
	// A compaction writes its new tables before it deletes the old.
	quota := s.w.opts.MaxDisk - min(s.w.opts.MaxDisk/4, compactionRoom) - used
	if s.store.Empty() && !s.store.HasGarbage() && !keeps {
		quota = max(quota, s.w.opts.MaxDisk/2) // Pebble's own files must not use up a small quota for good
	}
	room = min(quota, free-freeSpaceFloor)
	s.locked(func(*outbox.Outbox, outbox.Time) { s.left = max(room, 0) })
	return room, quota < free-freeSpaceFloor, true
}

// room returns the bytes that the next commit may spill. At a limit it first takes back the space of deleted
// entries, then has the outbox give up some that the other cluster holds, which the next round takes back.
func (s *spiller) room() (room int64, ok bool) {
	room, byQuota, ok := s.measure()
	var wanted bool
	s.locked(func(o *outbox.Outbox, now outbox.Time) {
		wanted = o.WantsDisk(now) || s.store.Empty() && o.HasDeadLetters()
	})
	short := ok && wanted && room <= 0
	if short && s.store.HasGarbage() {
		s.reclaim()
		room, byQuota, ok = s.measure()
		// Without a margin, every commit from now on would need a compaction first.
		short = ok && room < min(s.w.opts.MaxDisk/32, freeSpaceFloor/4)
	}
	s.w.step(func(o *outbox.Outbox, now outbox.Time) {
		full := short && !o.GiveUpDisk(now) && room <= 0
		switch {
		case !full:
			s.fullErr = nil
		case byQuota:
			s.fullErr = fmt.Errorf("the fallback has reached MaxDisk (%d bytes)", s.w.opts.MaxDisk)
		default:
			s.fullErr = fmt.Errorf("the volume of %s has less than %d MiB free", s.w.opts.Dir, freeSpaceFloor>>20)
		}
		o.SetDiskUsable(!full)
	})
	return max(room, 0), ok
}

// reclaim ignores failure: if the disk is at fault, the next measure or commit finds out.
func (s *spiller) reclaim() { _ = s.store.Reclaim(s.ctx) }

func (s *spiller) reclaimIfEmpty() {
	if s.store.Empty() && s.store.HasGarbage() {
		s.reclaim()
		s.measure()
	}
}
