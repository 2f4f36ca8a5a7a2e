package judge

import (
	"slices"
	"time"
)

// HandedOn is Handed for an application that has yet to finish earlier batches, as a client of the gateway.
func (t *Tenure) HandedOn(batch []Record, gaps []Gap) {
	before := len(t.pending)
	t.hand(batch, gaps)
	t.handedOn = append(t.handedOn, t.pending[before:]...)
}

// FinishedNext notes that it has finished the oldest n of its unfinished records.
func (t *Tenure) FinishedNext(n int) {
	t.Finished(n)
	t.pending = t.pending[n:]
}

// Saved notes that it was told that a cluster has a commit of the first n records that this merge has handed on.
func (t *Tenure) Saved(n int) {
	if n > len(t.handedOn) || slices.ContainsFunc(t.handedOn[:n], func(d *delivery) bool { return d.committedAt == [2]time.Duration{never, never} }) {
		t.j.Fail("P2", "member %d is told that %d records are committed, and no cluster has that commit", t.member, n)
	}
}

// CaughtUp notes that it was told that nothing is left to hand on. So all that was fetched is delivered, or rightly dropped.
func (t *Tenure) CaughtUp() {
	for _, a := range t.waiting {
		dropped := t.j.droppable(a.Stamp) || t.j.terms.LateDrop || t.j.resets > 0 || t.j.runs[a.Run].Directory == NoDirectory
		if a.lanes != [2]bool{} && !t.knows(a.stamped) && !dropped {
			t.j.Fail("P4", "member %d is told that it has caught up, and has not had %v", t.member, a.Stamp)
		}
	}
}
