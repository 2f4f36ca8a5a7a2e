package judge

import (
	"slices"
	"time"
)

// A stamped is a record under one stamp. A record seldom has two.
type stamped struct {
	Stamp
	index  int
	record *record

	copies    int              // in the logs now
	landedAt  [2]time.Duration // the first time
	displaced [2]bool          // the log has lost a copy
	skipped   bool

	deliveries []*delivery
}

// only returns the cluster of a record that is in one.
func (s *stamped) only() int { return slices.Index(s.landedAt[:], s.firstLanded()) }

// A Source says how a record came into a log.
type Source int

// The sources. Only a writer's live queue keeps an order.
const (
	Live Source = iota
	Aside
	Repair
)

// Landed notes that a cluster has appended a record. Its incarnation rises when it or its topic is replaced.
func (j *Judge) Landed(cluster, incarnation, number int, stamp Stamp, source Source) {
	r, s := j.records[number], j.stamped[stamp]
	if s == nil {
		s = &stamped{Stamp: stamp, index: len(j.all), record: r, landedAt: [2]time.Duration{never, never}}
		j.stamped[stamp], j.all, r.stamps = s, append(j.all, s), append(r.stamps, s)
		j.judgeStamp(s)
	}
	if s.record != r {
		j.Fail("P1", "records %d and %d share the stamp %v", s.record.number, number, stamp)
	}
	w, log := j.runs[stamp.Run], logID{cluster, incarnation, stamp.Partition}
	// A request cannot be recalled, so a record that was routed again may yet land under its old stamp.
	outdated := r.stamps[len(r.stamps)-1] != s
	if source == Live && s.landedAt[cluster] == never && r.refusedBy == [2]bool{} && !outdated {
		// What was given up or spooled may still be on its way, or be sent after all by the next run.
		if stamp.Seq < w.highest[log] && !w.Spools && !w.cloned && j.givenUpSince(stamp.Run) == 0 {
			j.Fail("P6", "cluster %c got %v after seq %d", 'a'+cluster, stamp, w.highest[log])
		}
		w.highest[log] = max(w.highest[log], stamp.Seq)
	}
	s.copies++
	r.owedAgainBy[cluster] = nil
	s.landedAt[cluster], r.landed[cluster] = min(s.landedAt[cluster], j.now()), true
}

// Destroyed notes that a log has lost one copy of a record, to retention or with its cluster.
func (j *Judge) Destroyed(cluster int, stamp Stamp) {
	s := j.stamped[stamp]
	s.copies, s.displaced[cluster] = s.copies-1, true
}

// Revived notes that a backup has brought a copy back.
func (j *Judge) Revived(stamp Stamp) { j.stamped[stamp].copies++ }

// Reset notes that the group was moved by hand, past the records given.
func (j *Judge) Reset(skipped []Stamp) {
	j.resets++
	for _, stamp := range skipped {
		j.stamped[stamp].skipped = true
	}
}

// SkippedByTime notes a reset to the latest record that a cluster missed, so that its lane is placed by the time.
func (j *Judge) SkippedByTime() {
	for _, r := range j.records {
		r.predatesReset = true
	}
}

// Rewound notes that a generation began with a reset to the earliest record.
func (j *Judge) Rewound(generation uint64) { j.replays[generation] = true }
