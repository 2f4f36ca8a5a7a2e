package chaos

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dualkafka/dualkafka/internal/testkit/judge"
)

type count int

const (
	countAccepted count = iota
	countAcknowledged
	countCopies
	countCommits
	countAssigned
	countDelivered
	countLate
	countGaps
	countRepeats
	countExcusable
)

var countNames = [...]string{
	"records produced", "records acknowledged", "copies in the two logs", "commits", "partitions assigned", "deliveries",
	"deliveries flagged late", "gaps reported", "repeats", "deliveries whose repeat a crash or a harsh fault could have excused",
}

// A summary is the figures of a run.
type summary struct {
	began, lasted time.Duration
	faults        map[string]int
	counts        [len(countNames)]int
	notes         map[judge.Note]int

	timeline *timeline
	waits    map[waitKind][]wait
}

func newSummary(l *timeline) *summary {
	return &summary{faults: map[string]int{}, notes: map[judge.Note]int{}, timeline: l, waits: l.waits()}
}

func (s *summary) excusablePercent() float64 {
	return 100 * float64(s.counts[countExcusable]) / float64(max(s.counts[countDelivered], 1))
}

func (s *summary) only(kind waitKind, match func(wait) bool) []wait {
	return slices.DeleteFunc(slices.Clone(s.waits[kind]), func(w wait) bool { return !match(w) })
}

// held returns the waits that had a deadline throughout.
func (s *summary) held(kind waitKind) []wait {
	return s.only(kind, func(w wait) bool { return w.held })
}

func (s *summary) String() string {
	var b strings.Builder
	row := func(n any, name string) { fmt.Fprintf(&b, "%10v  %s\n", n, name) }
	for _, kind := range slices.Sorted(maps.Keys(s.faults)) {
		row(s.faults[kind], "fault: "+kind)
	}
	for c, name := range countNames {
		row(s.counts[c], name)
	}
	row(fmt.Sprintf("%.1f%%", s.excusablePercent()), "of the deliveries, that is")
	for _, note := range judge.Notes {
		if n := s.notes[note]; n > 0 {
			row(n, string(note))
		}
	}
	l := s.timeline
	row(l.stalled.length().Round(time.Millisecond), "of stalls of the machine")
	for c, slow := range l.slow {
		lost := slow.length() - slow.intersect(union(l.outages[c], l.unjudged)).length()
		row(lost.Round(time.Millisecond), fmt.Sprintf("of slow round trips to cluster %c, while it was up", 'a'+c))
	}
	for _, kind := range waitKinds {
		held := s.held(kind)
		bare := s.only(kind, func(w wait) bool { return w.held && w.limit == promptly })
		row(len(held), fmt.Sprintf("P5 %s: held to a deadline, of %d; %s", kind, len(s.waits[kind]), spread(held)))
		if len(bare) > 0 {
			row(len(bare), fmt.Sprintf("P5 %s: held to %v; %s", kind, promptly, spread(bare)))
		}
		if late := s.only(kind, wait.late); len(late) > 0 {
			row(len(late), fmt.Sprintf("P5 %s: LATE", kind))
		}
	}

	b.WriteString("\nnearest to their limits, or furthest past them:\n")
	for _, kind := range waitKinds {
		s.list(&b, s.waits[kind], func(w wait) float64 { return float64(w.counted) / float64(w.limit) })
	}
	b.WriteString("\nthe slowest, with or without a deadline, of the writer that is never ended:\n")
	for _, kind := range []waitKind{forReceipt, forDelivery} {
		s.list(&b, s.only(kind, func(w wait) bool { return cast[w.trip.role].immortal }), func(w wait) float64 { return float64(w.length()) })
	}
	return b.String()
}

// list explains the few waits that score highest. Of those that overlap it takes one, since they share a cause.
func (s *summary) list(b *strings.Builder, waits []wait, score func(wait) float64) {
	const few = 3
	var listed []wait
	for _, w := range slices.SortedFunc(slices.Values(waits), func(a, b wait) int { return cmp.Compare(score(b), score(a)) }) {
		if len(listed) < few && !slices.ContainsFunc(listed, func(other wait) bool { return other.meets(w.widen(time.Second, time.Second)) }) {
			listed = append(listed, w)
			fmt.Fprintf(b, "  %s\n", s.timeline.explain(w))
		}
	}
}

// spread gives the whole lengths, with nothing taken out.
func spread(waits []wait) string {
	if len(waits) == 0 {
		return "none"
	}
	slices.SortFunc(waits, func(a, b wait) int { return cmp.Compare(a.length(), b.length()) })
	at := func(percent int) time.Duration {
		return waits[(len(waits)-1)*percent/100].length().Round(time.Millisecond)
	}
	return fmt.Sprintf("median %v, 90%% %v, 99%% %v, longest %v", at(50), at(90), at(99), at(100))
}
