package judge

import (
	"math"
	"slices"
	"time"
)

const never = time.Duration(math.MaxInt64 / 2)

// A Trouble is a kind of fault that some limit speaks of. Several can be asked for at once.
type Trouble int

// The first six are a cluster's, Disk is a directory's, and the rest are the group's.
const (
	// Outage: down, frozen or being replaced.
	Outage Trouble = 1 << iota
	Slow
	// Unsteady: it refuses records or loses answers, or a writer cannot reach it.
	Unsteady
	// Hidden: a member cannot reach it.
	Hidden
	// Trimmed: retention or damage has taken records from its logs.
	Trimmed
	// Restored: its logs and commits have gone back.
	Restored
	// Disk: failing, or at its quota.
	Disk
	// Stopped: a member's process is.
	Stopped
	// Churn: a member joins, leaves or dies.
	Churn

	anywhere = -1
)

type trouble struct {
	kind        Trouble
	where       int
	from, until time.Duration
}

// Troubled notes a fault that begins now, in a cluster or a directory.
func (j *Judge) Troubled(kind Trouble, where int, lasts time.Duration) {
	now := j.now()
	for i := range j.troubles {
		if t := &j.troubles[i]; t.kind == kind && t.where == where && t.until >= now {
			t.until = max(t.until, now+lasts)
			return
		}
	}
	j.troubles = append(j.troubles, trouble{kind, where, now, now + lasts})
}

func (j *Judge) troubled(kinds Trouble, where int, from, until time.Duration) bool {
	return slices.ContainsFunc(j.troubles, func(t trouble) bool {
		return t.kind&kinds != 0 && (where == anywhere || where == t.where) && t.from <= until && from <= t.until
	})
}

// settling is how long a group may feel a fault after its end: docs/groups.md gives a cluster that is back a session
// and 5 s.
func (j *Judge) settling() time.Duration { return j.terms.Session + 5*time.Second }

func (j *Judge) lately(kinds Trouble, where int) bool {
	return j.troubled(kinds, where, j.now()-j.settling(), j.now())
}

// failedInTurn reports whether both clusters were down or slow within that time, or one that was had died before the group got
// over the other's outage. It may then come back with a claim that the other never saw.
func (j *Judge) failedInTurn(from, until time.Duration) bool {
	return slices.ContainsFunc(j.troubles, func(t trouble) bool {
		return t.kind&(Outage|Slow) != 0 && t.from <= until && from <= t.until &&
			j.troubled(Outage|Slow, 1-t.where, min(from, t.from-j.settling()), until)
	})
}
