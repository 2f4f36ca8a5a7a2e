package audit

import (
	"testing"

	"pgregory.net/rapid"
)

func TestSpansGrowWithHolesOnly(t *testing.T) {
	var s spans
	longest := 0
	for seq := uint64(1); seq <= 100_000; seq++ {
		s.add(point{seq: seq})
		s.add(point{seq: seq/2 + 1}) // a second writer's worth of duplicates
		longest = max(longest, len(s.list))
	}
	if longest > 16 || len(s.sorted()) != 1 {
		t.Errorf("%d spans at most, %d at the end", longest, len(s.list))
	}
}

func TestEachWantedSeqIsTakenOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var w wanted
		want := map[uint64]bool{}
		for _, r := range [][2]uint64{{2, 2}, {4, 12}, {15, 17}} {
			w.add(r[0], r[1])
			for seq := r[0]; seq <= r[1]; seq++ {
				want[seq] = true
			}
		}
		for _, seq := range rapid.SliceOfN(rapid.Uint64Range(0, 19), 30, 60).Draw(t, "seqs") {
			if w.take(seq) != want[seq] {
				t.Fatalf("seq %d: want %v", seq, want[seq])
			}
			delete(want, seq)
		}
	})
}
