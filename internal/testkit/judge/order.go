package judge

import (
	"slices"
	"time"
)

// A reading is what one merge has been shown, and has delivered.
type reading struct {
	arrivals  map[*stamped]*arrival
	waiting   []*arrival // those that it has not delivered
	delivered []*arrival
	handedOn  []*delivery
	// crowdedAt is when its memory was last full, and untimedAt when it was last shown a record with no time.
	crowdedAt, untimedAt time.Duration
}

type arrival struct {
	*stamped
	at     time.Duration
	lanes  [2]bool
	handed bool
	// afterHole says that some lane showed it without the record before it, so that it may be held or late.
	afterHole bool
	// Once it is delivered: when, and since when it or a later record that it had to precede had been waiting.
	deliveredAt, waitedFrom time.Duration
}

// Restarted notes that the member has thrown away what it had fetched.
func (t *Tenure) Restarted() { t.reading, t.pending = reading{arrivals: map[*stamped]*arrival{}}, nil }

// Placed notes that it has thrown away what it had fetched of one cluster.
func (t *Tenure) Placed(cluster int) {
	for _, a := range t.waiting {
		a.lanes[cluster] = false
	}
}

// Crowded notes that a lane has as many records waiting, or held, as it may.
func (t *Tenure) Crowded() { t.crowdedAt = t.j.now() }

// Fetched notes that a cluster has shown the member a record.
func (t *Tenure) Fetched(cluster int, stamp Stamp) {
	s := t.j.stamped[stamp]
	if !t.j.runs[s.Run].Timed {
		t.untimedAt = t.j.now()
	}
	if t.knows(s) {
		return
	}
	a := t.arrivals[s]
	if a == nil {
		a = &arrival{stamped: s, at: t.j.now(), deliveredAt: never}
		t.arrivals[s], t.waiting = a, append(t.waiting, a)
	}
	a.lanes[cluster] = true
	switch before := t.j.stamped[Stamp{s.Run, s.Partition, s.Seq - 1}]; {
	case s.Seq == 1:
		a.afterHole = t.j.runs[s.Run].parent != NoRun
	case before == nil:
		a.afterHole = true
	case !t.knows(before):
		b := t.arrivals[before]
		a.afterHole = a.afterHole || b == nil || !b.lanes[cluster] || b.afterHole
	}
}

func (t *Tenure) knows(s *stamped) bool {
	return t.known.finished.Bit(s.index) == 1 || slices.ContainsFunc(t.pending, func(d *delivery) bool { return d.stamped == s })
}

// judgeOrder holds a record to P8, as the cause of those that the same merge has delivered.
func (t *Tenure) judgeOrder(s *stamped, late bool) {
	j, cause := t.j, t.arrivals[s]
	if cause == nil || !j.terms.Ordered || !j.runs[s.Run].Timed {
		return
	}
	cause.deliveredAt, cause.waitedFrom = j.now(), cause.at
	t.waiting = slices.DeleteFunc(t.waiting, func(a *arrival) bool { return a == cause })
	for _, a := range t.waiting {
		if a.record.at > s.record.at {
			cause.waitedFrom = min(cause.waitedFrom, a.at)
		}
	}
	j.count(ordered)
	if len(s.record.stamps) == 1 && !s.moved() {
		for _, effect := range t.delivered {
			if s.record.confirmed != [2]bool{} && s.record.settledAt < effect.record.at {
				t.judgeInversion(cause, effect, late)
			}
		}
	}
	t.delivered = append(t.delivered, cause)
}

func (t *Tenure) judgeInversion(cause, effect *arrival, late bool) {
	j := t.j
	inPlace := func(c int) bool { return cause.record.confirmed[c] && !cause.displaced[c] }
	switch waited := effect.deliveredAt >= effect.waitedFrom+j.terms.OrderWait; {
	case late || cause.afterHole:
		j.count(invertedHeld)
	case !inPlace(0) && !inPlace(1), cause.skipped, cause.record.predatesReset:
		j.count(invertedGone)
	case t.crowdedAt >= effect.waitedFrom:
		j.count(invertedFull)
	case waited && cause.at >= effect.waitedFrom+j.terms.OrderWait:
		j.count(invertedSlow)
	case waited && t.untimedAt >= effect.waitedFrom:
		j.count(invertedUntimed)
	default:
		j.Fail("P8", "member %d delivers %v, which had its receipt at %v, after %v, which was produced at %v",
			t.member, cause.Stamp, cause.record.settledAt, effect.Stamp, effect.record.at)
	}
}
