package sim

import (
	"fmt"
	"strings"

	"github.com/dualkafka/dualkafka/internal/read/lanes"
	"github.com/dualkafka/dualkafka/internal/read/ownership"
	"github.com/dualkafka/dualkafka/internal/testkit/judge"
)

// A Tally counts how often each fault, rule and limit was reached.
type Tally map[string]int

const (
	tallyRecords     = "records"
	refusedUnstamped = "writer: refused before it was stamped"
	resumeNone       = "resume: no checkpoint"
	resumeOne        = "resume: one checkpoint"
	resumeTwo        = "resume: two that differ"
	resumePlain      = "resume: an offset without a checkpoint"
	resumeNews       = "resume: news on a cluster that came back"
	resumeTrimmed    = "resume: retention has passed the offset"
	groupLost        = "group: partition lost to a rival"
	groupSwapped     = "group: a member with the clusters swapped"
	groupHeldUp      = "group: polls of a commit that waits behind a join"
	resumeWentBack   = "resume: the log went back"
	memoryEvicted    = "memory: fetched records given back"
	memoryPaused     = "memory: a lane waits for room"
	handlerRetried   = "handler: a record retried"
	handlerSkipped   = "handler: a record skipped"
	pipelineDeep     = "gateway: a batch follows one that is unfinished"
	pipelineRecalled = "gateway: a recall with records unfinished"
	groupOutbid      = "group: an ended claim outbid"
)

var ruleNames = [lanes.Rules]string{
	lanes.InOrder:     "merge: delivered at mark + 1",
	lanes.Duplicate:   "merge: dropped at or below the mark",
	lanes.Late:        "merge: delivered late, in an open gap",
	lanes.LateDropped: "merge: dropped in an open gap",
	lanes.OlderEpoch:  "merge: flagged late for its epoch",
	lanes.CopyDropped: "merge: repaired copy dropped by its source",
	lanes.Unstamped:   "merge: unstamped record delivered",
	lanes.Scanned:     "merge: scanned below a plain offset",
	lanes.Held:        "merge: held",
	lanes.HoleFilled:  "merge: hold ended: the hole is filled",
	lanes.LanesPassed: "merge: hold ended: each lane has passed",
	lanes.TimedOut:    "merge: hold ended: GapTimeout",
	lanes.OlderFirst:  "merge: hold ended: a later epoch is due",
	lanes.MemoryFull:  "merge: hold ended: memory is full",
	lanes.QuietHead:   "merge: missing head unreported",
	lanes.WaitOver:    "merge: wait ended: OrderWait",
	lanes.WaitCut:     "merge: wait ended: memory is full",
	lanes.Sorted:      "merge: delivered ahead of its place in the lane",
	lanes.RepeatedID:  "merge: dropped for its id",
}

// rows lists all that a large set of seeds must reach.
func rows() []string {
	names := []string{tallyRecords}
	for _, f := range faults {
		names = append(names, f.name)
	}
	names = append(append(names, faultSteady, faultRetry, refusedUnstamped), ruleNames[:]...)
	names = append(names, resumeNone, resumeOne, resumeTwo, resumePlain, resumeNews, resumeTrimmed, resumeWentBack)
	names = append(names, groupLost, groupOutbid, groupSwapped, groupHeldUp, handlerRetried, handlerSkipped, memoryEvicted, memoryPaused)
	names = append(names, pipelineDeep, pipelineRecalled)
	for _, cause := range []ownership.Cause{ownership.MemberJoined, ownership.MemberLeft, ownership.Failover, ownership.Failback, ownership.SessionLost} {
		names = append(names, "group: "+string(cause))
	}
	return names
}

// Add adds another's counts.
func (t Tally) Add(other Tally) {
	for name, n := range other {
		t[name] += n
	}
}

// Missed returns what was never reached.
func (t Tally) Missed() (names []string) {
	for _, name := range rows() {
		if t[name] == 0 {
			names = append(names, name)
		}
	}
	return names
}

// String returns a table.
func (t Tally) String() string {
	var b strings.Builder
	for _, name := range rows() {
		fmt.Fprintf(&b, "%10d  %s\n", t[name], name)
	}
	for _, note := range judge.Notes {
		fmt.Fprintf(&b, "%10d  %s\n", t[string(note)], note)
	}
	return b.String()
}
