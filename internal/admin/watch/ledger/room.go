package ledger

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// LeastRoom is the least that a Ledger can work in.
const LeastRoom = 64

// A stream is what is known of one.
type stream struct {
	key stamp.Stamp // with no seq
	// seen has the seqs that either cluster has shown, and singles those that only that cluster has.
	seen    spans
	singles [2]runs
	// opening is the first seq that each log has from the writer itself, since its horizon; or 0.
	opening [2]uint64
	// arrived is the last record that each log has from the writer itself.
	arrived [2]arrival
	used    uint64 // the book's clock, at its last record
}

type arrival struct {
	seq  uint64
	time int64
	at   time.Duration
}

func (st *stream) even() bool { return len(st.singles[0])+len(st.singles[1]) == 0 }

func (st *stream) entries() int { return 1 + len(st.seen) + len(st.singles[0]) + len(st.singles[1]) }

func keyOf(s stamp.Stamp) stamp.Stamp {
	s.Seq = 0
	return s
}

// A book has the streams, and counts what they take.
type book struct {
	streams map[stamp.Stamp]*stream
	// uneven are those with singles. A round's work is with these alone.
	uneven  map[*stream]struct{}
	entries int
	runs    [2]int
	clock   uint64
}

func newBook() book { return book{streams: map[stamp.Stamp]*stream{}, uneven: map[*stream]struct{}{}} }

// use returns a stamp's stream, which is then the last to be forgotten.
func (b *book) use(s stamp.Stamp) *stream {
	st := b.streams[keyOf(s)]
	if st == nil {
		st = &stream{key: keyOf(s)}
		b.streams[st.key] = st
		b.entries++
	}
	b.clock++
	st.used = b.clock
	return st
}

// edit must be around every change to a stream's lists.
func (b *book) edit(st *stream, change func()) {
	entries, inA, inB, wasEven := st.entries(), len(st.singles[0]), len(st.singles[1]), st.even()
	change()
	b.entries += st.entries() - entries
	b.runs[0] += len(st.singles[0]) - inA
	b.runs[1] += len(st.singles[1]) - inB
	switch even := st.even(); {
	case even && !wasEven:
		delete(b.uneven, st)
	case wasEven && !even:
		b.uneven[st] = struct{}{}
	}
}

// byUse returns the streams, from the one that has been idle longest.
func (b *book) byUse() []*stream {
	return slices.SortedFunc(maps.Values(b.streams), func(x, y *stream) int { return cmp.Compare(x.used, y.used) })
}

// ahead reports whether cluster c's reading should wait. Singles pile up when one log is read further than the other,
// and only reading the other tells which are true.
func (l *Ledger) ahead(c int) bool {
	other := &l.sides[1-c]
	return l.runs[c] > max(l.runs[1-c], l.Room/8) && (other.state == down || other.asOf < l.sides[c].goal.at)
}

// makeRoom frees a quarter of a Ledger that is full, by the steps that cost least. The first two can only make a
// resend pass for a single.
func (l *Ledger) makeRoom() {
	if l.entries <= l.Room {
		return
	}
	streams := l.byUse()
	for _, free := range []func(*stream){l.forgetEven, l.forgetGaps, l.forgetAbandoned, l.giveUp} {
		for _, st := range streams {
			if l.entries <= l.Room*3/4 {
				return
			}
			if l.streams[st.key] != nil {
				free(st)
			}
		}
	}
}

func (l *Ledger) forgetEven(st *stream) {
	if st.even() {
		delete(l.streams, st.key)
		l.entries -= st.entries()
	}
}

func (l *Ledger) forgetGaps(st *stream) {
	l.edit(st, func() { st.seen = slices.Clone(st.seen[max(len(st.seen)-1, 0):]) })
}

func (l *Ledger) forgetAbandoned(st *stream) {
	l.edit(st, func() {
		for c := range st.singles {
			st.singles[c] = slices.Clone(slices.DeleteFunc(st.singles[c], func(r run) bool { return r.abandoned }))
		}
	})
}

func (l *Ledger) giveUp(st *stream) {
	for c, list := range st.singles {
		var records uint64
		for _, r := range list {
			records += r.size()
		}
		if records > 0 {
			l.config.OnGiveUp(1-c, Memory, records)
		}
	}
	l.edit(st, func() { st.singles = [2]runs{} })
}
