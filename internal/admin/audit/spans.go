package audit

import (
	"cmp"
	"slices"
)

// A point is a record's seq and its timestamp, in Unix ms.
type point struct {
	seq  uint64
	time int64
}

// A span is consecutive records of a stream.
type span struct{ first, last point }

// spans is a set of records. One that is out of order is appended like any other, and the list is put in order when
// it has doubled, so that filling a million holes does not move the rest a million times.
type spans struct {
	list []span
	tidy int // the length of the list when it was last in order
}

func (s *spans) add(p point) {
	const leastUntidy = 8
	if n := len(s.list); n > 0 && s.list[n-1].last.seq == p.seq-1 {
		s.list[n-1].last = p
		return
	}
	s.list = append(s.list, span{p, p})
	if len(s.list) > 2*s.tidy+leastUntidy {
		s.sorted()
	}
}

// sorted returns the spans in order, with a hole between each and the next.
func (s *spans) sorted() []span {
	slices.SortFunc(s.list, func(a, b span) int { return cmp.Compare(a.first.seq, b.first.seq) })
	joined := s.list[:0]
	for _, next := range s.list {
		if n := len(joined); n == 0 || joined[n-1].last.seq < next.first.seq-1 {
			joined = append(joined, next)
		} else if joined[n-1].last.seq < next.last.seq {
			joined[n-1].last = next.last
		}
	}
	s.list, s.tidy = joined, len(joined)
	return joined
}

// reaching returns the index of the first of the sorted spans that ends at seq or later.
func reaching(sorted []span, seq uint64) int {
	i, _ := slices.BinarySearchFunc(sorted, seq, func(s span, seq uint64) int { return cmp.Compare(s.last.seq, seq) })
	return i
}

// wanted is a set of seqs from which each is taken once. Each range has its own list of what is left of it, so that
// taking from its middle moves no other.
type wanted struct {
	ranges []span
	left   [][]span
}

// add takes ranges in rising order.
func (w *wanted) add(first, last uint64) {
	s := span{point{seq: first}, point{seq: last}}
	w.ranges, w.left = append(w.ranges, s), append(w.left, []span{s})
}

// take removes seq, and reports whether it was there.
func (w *wanted) take(seq uint64) bool {
	r := reaching(w.ranges, seq)
	if r == len(w.ranges) {
		return false
	}
	left := w.left[r]
	i := reaching(left, seq)
	if i == len(left) || left[i].first.seq > seq {
		return false
	}
	switch s := &left[i]; {
	case s.first.seq == s.last.seq:
		w.left[r] = slices.Delete(left, i, i+1)
	case s.first.seq == seq:
		s.first.seq++
	case s.last.seq == seq:
		s.last.seq--
	default:
		after := span{point{seq: seq + 1}, s.last}
		s.last.seq = seq - 1
		w.left[r] = slices.Insert(left, i+1, after)
	}
	return true
}
