package histogram

import (
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestEachDurationIsCountedUnderTheFirstBoundThatHoldsIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var h Histogram
		var seconds float64
		want := make([]uint64, len(bounds)+1)
		for _, near := range rapid.SliceOf(rapid.SampledFrom(append(bounds[:], 0))).Draw(t, "near") {
			d := near + time.Duration(rapid.IntRange(-1, 1).Draw(t, "off"))
			h.Add(d)
			i, _ := slices.BinarySearch(bounds[:], d)
			want[i]++
			seconds += max(d, 0).Seconds()
		}
		if got := h.Snapshot(); !slices.Equal(got.Counts, want) || math.Abs(got.Seconds-seconds) > 1e-6 {
			t.Fatalf("got %v, want %v and %v s", got, want, seconds)
		}
	})
}

func BenchmarkAdd(b *testing.B) {
	var h Histogram
	for i := range b.N {
		h.Add(time.Duration(i%1000) * 10 * time.Microsecond)
	}
}
