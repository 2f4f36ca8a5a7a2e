package chaos

import (
	"cmp"
	"slices"
	"sort"
	"testing"
	"time"
)

// A span is a stretch of time, in the terms of event.At.
type span struct{ from, until time.Duration }

func (s span) length() time.Duration { return s.until - s.from }

// widen returns the span with more time before and after it.
func (s span) widen(before, after time.Duration) span { return span{s.from - before, s.until + after} }

func (s span) meets(other span) bool { return s.from <= other.until && other.from <= s.until }

// spans are a set of times. Those that union returns are sorted and apart, which the methods need.
type spans []span

func union(sets ...spans) (joined spans) {
	all := slices.Concat(sets...)
	slices.SortFunc(all, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	for _, s := range all {
		if n := len(joined); n > 0 && s.from <= joined[n-1].until {
			joined[n-1].until = max(joined[n-1].until, s.until)
		} else {
			joined = append(joined, s)
		}
	}
	return joined
}

// within returns the part of the set that lies in a span.
func (set spans) within(s span) (part spans) {
	first := sort.Search(len(set), func(i int) bool { return set[i].until >= s.from })
	for _, next := range set[first:] {
		if next.from > s.until {
			break
		}
		part = append(part, span{max(next.from, s.from), min(next.until, s.until)})
	}
	return part
}

func (set spans) meet(s span) bool { return len(set.within(s)) > 0 }

func (set spans) intersect(other spans) (both spans) {
	for _, s := range other {
		both = append(both, set.within(s)...)
	}
	return both
}

func (set spans) length() (total time.Duration) {
	for _, s := range set {
		total += s.length()
	}
	return total
}

// outside returns how much of the span lies in none of the sets.
func (s span) outside(sets ...spans) time.Duration {
	var parts spans
	for _, set := range sets {
		parts = append(parts, set.within(s)...)
	}
	return s.length() - union(parts).length()
}

func TestTimeInTwoSetsCountsOnce(t *testing.T) {
	one, other := union(spans{{40, 60}, {0, 20}, {10, 15}}), spans{{15, 30}, {90, 200}}
	if got := (span{10, 100}).outside(one, other); got != 40 {
		t.Errorf("%d is outside", got)
	}
	if got := one.intersect(other); !slices.Equal(got, spans{{15, 20}}) {
		t.Errorf("they share %v", got)
	}
}
