// Package histogram counts durations in fixed buckets, cheaply enough to do so for every record.
package histogram

import (
	"slices"
	"time"
)

// bounds reach from a broker in the same rack to an outage of hours.
var bounds = [...]time.Duration{
	time.Millisecond, 2500 * time.Microsecond, 5 * time.Millisecond, 10 * time.Millisecond, 25 * time.Millisecond, 50 * time.Millisecond,
	100 * time.Millisecond, 250 * time.Millisecond, 500 * time.Millisecond, time.Second, 2500 * time.Millisecond, 5 * time.Second,
	10 * time.Second, 30 * time.Second, time.Minute, 5 * time.Minute, 30 * time.Minute, 3 * time.Hour,
}

// A Histogram has no lock. The zero Histogram is empty.
type Histogram struct {
	counts [len(bounds) + 1]uint64
	// nanoseconds is no integer: a million records a second, of 10 ms each, would overflow one in ten days.
	nanoseconds float64
	last        int // the bucket of the last duration
}

// Add counts a duration. A negative one, from two clocks that disagree, counts as 0.
func (h *Histogram) Add(d time.Duration) {
	// The records of a batch are about as old as each other, so the search seldom takes a step.
	i := h.last
	for i > 0 && d <= bounds[i-1] {
		i--
	}
	for i < len(bounds) && d > bounds[i] {
		i++
	}
	h.counts[i]++
	h.nanoseconds += float64(max(d, 0))
	h.last = i
}

// A Snapshot converts to the Histogram of a writer's or a consumer's Status.
type Snapshot struct {
	Bounds  []time.Duration
	Counts  []uint64
	Seconds float64
}

// Snapshot shares nothing with the Histogram.
func (h *Histogram) Snapshot() Snapshot {
	return Snapshot{slices.Clone(bounds[:]), slices.Clone(h.counts[:]), h.nanoseconds / float64(time.Second)}
}
