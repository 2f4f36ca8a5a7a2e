package checkpoint

import (
	"cmp"
	"slices"
)

// A Range is the seqs from First to Last, both included.
type Range struct{ First, Last uint64 }

// Gaps are the seqs below a mark that were not delivered, as sorted ranges that do not overlap.
type Gaps []Range

// Valid reports whether the gaps are as described, for a stream with this mark.
func (g Gaps) Valid(mark uint64) bool {
	var end uint64
	for _, r := range g {
		if r.First <= end || r.Last < r.First {
			return false
		}
		end = r.Last
	}
	return end <= mark
}

// find returns the first range that does not end before seq.
func (g Gaps) find(seq uint64) int {
	i, _ := slices.BinarySearchFunc(g, seq, func(r Range, seq uint64) int { return cmp.Compare(r.Last, seq) })
	return i
}

// Fill takes seq out of the gaps, and reports whether it was in one.
func (g *Gaps) Fill(seq uint64) bool {
	i := g.find(seq)
	if i == len(*g) || (*g)[i].First > seq {
		return false
	}
	switch r := &(*g)[i]; {
	case r.First == r.Last:
		*g = slices.Delete(*g, i, i+1)
	case seq == r.First:
		r.First++
	case seq == r.Last:
		r.Last--
	default:
		rest := Range{seq + 1, r.Last}
		r.Last = seq - 1
		*g = slices.Insert(*g, i+1, rest)
	}
	return true
}

// Reopen undoes a Fill.
func (g *Gaps) Reopen(seq uint64) {
	if i := g.find(seq); i == len(*g) || (*g)[i].First > seq {
		*g = slices.Insert(*g, i, Range{seq, seq})
	}
}

// Cut drops whatever is above seq.
func (g *Gaps) Cut(seq uint64) {
	i := g.find(seq)
	if i < len(*g) && (*g)[i].First <= seq {
		(*g)[i].Last = seq
		i++
	}
	*g = (*g)[:i]
}

// Joined returns at most limit gaps that cover all of g, by joining the closest. The delivered records between two
// that were joined may be delivered again.
func (g Gaps) Joined(limit int) Gaps {
	if len(g) <= limit {
		return g
	}
	starts := make([]int, len(g)-1) // the gaps that may start a joined one, those after the widest distance first
	for i := range starts {
		starts[i] = i + 1
	}
	slices.SortStableFunc(starts, func(i, j int) int { return cmp.Compare(g[j].First-g[j-1].Last, g[i].First-g[i-1].Last) })
	starts = append(starts[:limit-1], len(g))
	slices.Sort(starts)
	joined, first := make(Gaps, 0, limit), 0
	for _, next := range starts {
		joined, first = append(joined, Range{g[first].First, g[next-1].Last}), next
	}
	return joined
}

// intersect returns the seqs that are in both.
func (g Gaps) intersect(h Gaps) (both Gaps) {
	for len(g) > 0 && len(h) > 0 {
		if r := (Range{max(g[0].First, h[0].First), min(g[0].Last, h[0].Last)}); r.First <= r.Last {
			both = append(both, r)
		}
		if g[0].Last < h[0].Last {
			g = g[1:]
		} else {
			h = h[1:]
		}
	}
	return both
}
