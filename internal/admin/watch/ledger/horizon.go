package ledger

import "time"

// interleaving is how far the order of different writers' records in a log may stray from that of their times, in ms.
const interleaving = int64(time.Minute / time.Millisecond)

// A horizon tells which of the other cluster's records may have been in a part of this log that retention took before it
// was read. The rule is the audit's. A log that was read without a break needs none.
type horizon struct {
	stage stage
	// time is that of the first record after that part, repaired copies apart.
	time int64
	// review is what is left to read again of the other log.
	review Extent
}

type stage uint8

const (
	none      stage = iota
	seeking         // the first record has yet to come
	found           // the log is being read to its end, which shows where each stream goes on
	reviewing       // the singles that were noted until then are being read again, for their times
	fixed
)

// covers reports whether the log may have had a record. opening is where the record's stream goes on in it.
func (h *horizon) covers(r Record, opening uint64) bool {
	switch {
	case h.stage < found:
		return false
	case opening == 0:
		return r.Time <= h.time
	default:
		return r.Stamp.Seq < opening && r.Time <= h.time+interleaving
	}
}

// trimmed is covers for the log of cluster c. Nothing tells records that were deleted early from those that a log missed while
// it was empty, so that case is reported.
func (l *Ledger) trimmed(c int, r Record, st *stream) bool {
	s := &l.sides[c]
	covered := s.horizon.covers(r, st.opening[c])
	expiryKnown := s.clock != 0 && s.expiry != NoTime
	if covered && expiryKnown && r.Time > s.expiry && !s.warned {
		s.warned = true
		l.config.OnEarlyTrim(c)
	}
	return covered
}

// doubts reports whether the horizon may yet turn out to cover some of a run.
func (h *horizon) doubts(r run) bool {
	return h.stage == seeking || (h.stage == found || h.stage == reviewing) && r.oldest <= h.time+interleaving
}

// skip is for cluster c's log, when it starts past the offset that it has been read to.
func (l *Ledger) skip(c int, start int64) {
	s := &l.sides[c]
	s.next, s.horizon, s.warned = start, horizon{stage: seeking}, false
	if other := &l.sides[1-c]; other.mode == rereading {
		other.mode = idle
	}
	for _, st := range l.streams {
		st.opening[c] = 0
	}
}

// startReview is for cluster c's log, when it has been read to its end.
func (l *Ledger) startReview(c int) {
	h := &l.sides[c].horizon
	switch h.stage {
	case seeking:
		h.time = l.sides[c].expiry
	case found:
	default:
		return
	}
	h.stage = reviewing
	for st := range l.uneven {
		for _, r := range st.singles[1-c] {
			if h.doubts(r) {
				h.review.include(r)
			}
		}
	}
	h.reviewed(h.review.Start)
}

// reviewed notes that the other log has been read again up to an offset.
func (h *horizon) reviewed(offset int64) {
	h.review.Start = max(h.review.Start, offset)
	if h.stage == reviewing && h.review.Empty() {
		h.stage = fixed
	}
}

// review takes a record of cluster c that is read again.
func (l *Ledger) review(c int, r Record) {
	if st := l.streams[keyOf(r.Stamp)]; st != nil && l.trimmed(1-c, r, st) {
		l.edit(st, func() { st.singles[c].remove(r) })
		l.makeRoom()
	}
}
