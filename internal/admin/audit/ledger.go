package audit

import (
	"math"
	"time"

	"github.com/dualkafka/dualkafka/internal/codec/header"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

const (
	// interleaving is how far the order of different writers' records in a log may stray from that of their timestamps.
	interleaving = int64(time.Minute / time.Millisecond)
	// What a span and a stream cost in memory, roughly, with their spare capacity.
	spanBytes, streamBytes = 64, 256

	noTime = math.MinInt64
)

// A horizon is where a log begins that has been trimmed: at its oldest record that is not a repaired copy, since a
// copy is older than its place in the log. The zero horizon is that of a log that still has its first offset.
type horizon struct {
	trimmed bool
	time    int64
	stamp   stamp.Stamp
}

// A ledger is what is known of one partition. Its two sides may be added to at the same time.
type ledger struct {
	place header.Place
	since int64 // noTime for all
	sides [2]side
	// tops has the last seq of each stream, once the ledger is sealed.
	tops map[stamp.Stamp]uint64
}

// A side is one cluster's part of a ledger.
type side struct {
	horizon horizon
	// skipped says that older records were left unread.
	skipped    bool
	brokerTime bool
	shares     map[stamp.Stamp]*share
	damage     damageCount

	stamped, unstamped, repaired uint64
}

// A share is what one cluster has of one stream.
type share struct {
	spans
	// opening is the seq of the first record in the log that is not a repaired copy.
	opening uint64
	// recent is the lowest seq with a timestamp from since on.
	recent uint64
	// old is the highest seq with a timestamp up to the other cluster's horizon, and nearlyOld up to just after it.
	old, nearlyOld uint64
}

func newLedger(place header.Place, since int64) *ledger {
	l := &ledger{place: place, since: since}
	for c := range l.sides {
		l.sides[c].shares = map[stamp.Stamp]*share{}
	}
	return l
}

// add notes a record of cluster c, in the order of its log. It returns by how many bytes the ledger grew.
func (l *ledger) add(c int, r record) (grown int) {
	side, key, seq := &l.sides[c], streamOf(r.stamp), r.stamp.Seq
	sealed := l.tops != nil
	if r.stamp.IsZero() {
		if !sealed && r.time >= l.since {
			side.unstamped++
		}
		return 0
	}
	if sealed && seq > l.tops[key] {
		return 0
	}
	s := side.shares[key]
	if s == nil {
		s, grown = &share{}, streamBytes
		side.shares[key] = s
	}
	before := len(s.list)
	s.add(point{seq, r.time})

	side.stamped++
	side.brokerTime = side.brokerTime || r.brokerTime
	if r.repaired {
		side.repaired++
		side.damage.mend()
	} else if s.opening == 0 {
		s.opening = seq
	}
	// The time at which a copy was appended says nothing of the record's age.
	if dated := !r.repaired || !r.brokerTime; dated && r.time >= l.since && (s.recent == 0 || seq < s.recent) {
		s.recent = seq
	}
	if h := l.sides[1-c].horizon; h.trimmed {
		if r.time <= h.time {
			s.old = max(s.old, seq)
		}
		if r.time-interleaving <= h.time {
			s.nearlyOld = max(s.nearlyOld, seq)
		}
	}
	return grown + (len(s.list)-before)*spanBytes
}

// damage notes offsets of cluster c that cannot be read, in the order of its log.
func (l *ledger) damage(c int, d Damage) {
	if l.tops == nil {
		l.sides[c].damage.add(d)
	}
}

// seal fixes the end of each stream. Records that are added later can only fill holes.
func (l *ledger) seal() {
	l.tops = map[stamp.Stamp]uint64{}
	for _, side := range l.sides {
		for key, s := range side.shares {
			list := s.sorted()
			l.tops[key] = max(l.tops[key], list[len(list)-1].last.seq)
		}
	}
}
