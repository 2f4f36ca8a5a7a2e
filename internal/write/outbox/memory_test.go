package outbox

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestAFifoKeepsItsItemsAndNothingElse(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var f fifo[int]
		var want []int
		last := 0
		for range 50 {
			for range rapid.IntRange(0, 40).Draw(t, "pushed") {
				last++
				f.push(last)
				want = append(want, last)
			}
			n := rapid.IntRange(0, len(want)).Draw(t, "dropped")
			f.drop(n)
			want = want[n:]
			if rapid.Bool().Draw(t, "shrunk") {
				f.shrink()
				if len(f.array) > 4*len(want)+16 {
					t.Fatalf("%d items keep an array of %d", len(want), len(f.array))
				}
			}
			kept := slices.DeleteFunc(slices.Clone(f.array), func(item int) bool { return item == 0 })
			if !slices.Equal(f.items, want) || !slices.Equal(kept, want) {
				t.Fatalf("got %v in %v, want %v", f.items, f.array, want)
			}
		}
	})
}
