package judge

import "slices"

// Named notes that a record has an id: that of an earlier one, or its own.
func (j *Judge) Named(number, after int) {
	r, first := j.records[number], j.records[after]
	if first.twins == nil {
		first.twins = &[]*record{}
	}
	r.twins = first.twins
	*r.twins = append(*r.twins, r)
}

// twin reports whether another stamp of the partition has the same id, and matches.
func (s *stamped) twin(matches func(*stamped) bool) bool {
	return s.record.twins != nil && slices.ContainsFunc(*s.record.twins, func(r *record) bool {
		return slices.ContainsFunc(r.stamps, func(other *stamped) bool {
			return other != s && other.Partition == s.Partition && matches(other)
		})
	})
}

// droppable reports whether a record may have been dropped for its id.
func (j *Judge) droppable(stamp Stamp) bool {
	s := j.stamped[stamp]
	return s != nil && s.twin(func(other *stamped) bool { return len(other.deliveries) > 0 })
}

// judgeID requires an id to be delivered once, but for what the window is stated to lose.
func (t *Tenure) judgeID(s *stamped, gaps []Gap) {
	j := t.j
	s.twin(func(first *stamped) bool {
		if !t.knows(first) {
			return false
		}
		// The window is rebuilt from the log, so the first must be there to be read again before the second.
		readable := func(c int) bool {
			return s.landedAt[c] == never || first.landedAt[c] < s.landedAt[c] && !first.displaced[c]
		}
		sameMerge := t.arrivals[first] != nil && t.arrivals[first].handed
		switch {
		case slices.ContainsFunc(gaps, func(g Gap) bool { return g.Run == s.Run && g.Last == s.Seq-1 }):
			j.count(idAfterGap)
		case sameMerge, j.terms.RecallsAll && j.resets == 0 && !j.terms.LateDrop && readable(0) && readable(1):
			j.Fail("P2", "member %d delivers %v, and %v had the same id", t.member, s.Stamp, first.Stamp)
		default:
			j.count(idForgotten)
		}
		return true
	})
	if a := t.arrivals[s]; a != nil {
		a.handed = true
	}
}
