package audit

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// A state is how a cluster stands to a record.
type state uint8

const (
	held state = iota
	trimmed
	lacking
)

// A stretch is consecutive seqs that are alike in each cluster.
type stretch struct {
	first, last uint64
	states      [2]state
}

func (s stretch) size() uint64 { return s.last - s.first + 1 }

// onlyIn reports whether cluster c has records that the other should have too.
func (s stretch) onlyIn(c int) bool { return s.states[c] == held && s.states[1-c] == lacking }

func (s stretch) missing() bool { return s.states == [2]state{lacking, lacking} }

// A stream is the two clusters' shares side by side.
type stream struct {
	key        stamp.Stamp
	spans      [2][]span
	floor, top uint64    // the seqs to compare
	trimmedTo  [2]uint64 // the highest seq that each cluster may have had and trimmed
	// includeTrimmed makes a hole of what one cluster has trimmed and the other still has.
	includeTrimmed bool
}

// streams returns the streams of a sealed ledger that have records to compare, oldest first.
func (l *ledger) streams(includeTrimmed bool) []stream {
	var streams []stream
	for key, top := range l.tops {
		s := stream{key: key, top: top, includeTrimmed: includeTrimmed}
		var shares [2]*share
		for c := range shares {
			shares[c] = l.sides[c].shares[key]
			if shares[c] == nil {
				shares[c] = &share{}
			}
			s.spans[c] = shares[c].sorted()
		}
		s.floor = l.floor(s, shares)
		if s.floor == 0 {
			continue
		}
		for c := range shares {
			s.trimmedTo[c] = trimmedTo(l.sides[c].horizon, s, c, shares)
		}
		streams = append(streams, s)
	}
	slices.SortFunc(streams, func(a, b stream) int {
		return cmp.Or(cmp.Compare(a.timeBefore(a.floor), b.timeBefore(b.floor)), a.key.Compare(b.key))
	})
	return streams
}

// floor returns the first seq of a stream that is recent enough to compare, or zero if none is. A record has the
// same timestamp in both clusters, so both were read from that seq on, unless the brokers set the timestamps.
func (l *ledger) floor(s stream, shares [2]*share) uint64 {
	a, b := shares[0].recent, shares[1].recent
	floor := max(a, b)
	if a != 0 && b != 0 && !l.sides[0].brokerTime && !l.sides[1].brokerTime {
		floor = min(a, b)
	}
	whole := !l.sides[0].skipped && !l.sides[1].skipped
	for _, list := range s.spans {
		whole = whole && (len(list) == 0 || list[0].first.time >= l.since)
	}
	if whole {
		return 1
	}
	return floor
}

// trimmedTo returns the highest seq that cluster c may have lost to retention. That takes the start of a log, so it
// stops short of the stream's first record there, and of the first that the other cluster shows to be newer than the
// horizon.
func trimmedTo(h horizon, s stream, c int, shares [2]*share) uint64 {
	if !h.trimmed {
		return 0
	}
	limit, old := uint64(math.MaxUint64), shares[1-c].old
	if opening := shares[c].opening; opening != 0 {
		limit, old = opening-1, shares[1-c].nearlyOld
	}
	if streamOf(h.stamp) == s.key {
		old = max(old, h.stamp.Seq-1)
	}
	if others := s.spans[1-c]; old < math.MaxUint64 {
		if i := reaching(others, old+1); i < len(others) {
			limit = min(limit, max(old, others[i].first.seq-1))
		}
	}
	return limit
}

// stretches walks the stream from its floor to its top. It passes over what neither cluster has and either may have
// trimmed.
func (s stream) stretches() iter.Seq[stretch] {
	return func(yield func(stretch) bool) {
		rest := s.spans
		for at := s.floor; ; {
			here := stretch{first: at, last: s.top}
			for c := range rest {
				for len(rest[c]) > 0 && rest[c][0].last.seq < at {
					rest[c] = rest[c][1:]
				}
				if len(rest[c]) > 0 && rest[c][0].first.seq <= at {
					here.last = min(here.last, rest[c][0].last.seq)
					continue
				}
				here.states[c] = lacking
				if len(rest[c]) > 0 {
					here.last = min(here.last, rest[c][0].first.seq-1)
				}
				if at <= s.trimmedTo[c] {
					here.states[c], here.last = trimmed, min(here.last, s.trimmedTo[c])
				}
			}
			somewhere := slices.Contains(here.states[:], held)
			if c := slices.Index(here.states[:], trimmed); c >= 0 && somewhere && s.includeTrimmed {
				here.states[c] = lacking
			}
			if (somewhere || here.missing()) && !yield(here) || here.last == s.top {
				return
			}
			at = here.last + 1
		}
	}
}

// around returns the nearest points at or below seq and at or above it. Where there is none, it is the other.
func (s stream) around(seq uint64) (below, above point) {
	for _, list := range s.spans {
		i := reaching(list, seq)
		for _, near := range list[max(i-1, 0):min(i+1, len(list))] {
			for _, p := range []point{near.first, near.last} {
				if p.seq <= seq && p.seq > below.seq {
					below = p
				}
				if p.seq >= seq && (above.seq == 0 || p.seq < above.seq) {
					above = p
				}
			}
		}
	}
	return cmp.Or(below, above), cmp.Or(above, below)
}

func (s stream) timeBefore(seq uint64) int64 {
	below, _ := s.around(seq)
	return below.time
}

func (s stream) timeAfter(seq uint64) int64 {
	_, above := s.around(seq)
	return above.time
}
