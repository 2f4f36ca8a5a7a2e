package ledger

import (
	"hash/fnv"
	"time"
)

// A Log is a partition in one cluster, as that has just described it.
type Log struct {
	// ID changes when the cluster is replaced, or the topic made again.
	ID string
	// Absent says that the cluster has no such partition. That counts as an empty one which takes no copies.
	Absent bool
	Extent
	// Clock is the time in Unix ms. Expiry is that up to which retention may have taken records, or NoTime.
	Clock, Expiry int64
}

// A side is how far one log has been read.
type side struct {
	// These are saved.
	id      uint64
	next    int64
	witness witness
	horizon horizon

	state state
	mode  mode
	// warned says that OnEarlyTrim has been called for the horizon.
	warned bool
	// These are of its last Log.
	absent             bool
	end, clock, expiry int64
	// since is when it returned, and asOf the latest moment whose records have all been read.
	since, asOf time.Duration
	// goal is the earliest end that has yet to be reached. It stays while later ones are asked for.
	goal goal
}

type goal struct {
	set bool
	end int64
	at  time.Duration
}

type state uint8

const (
	down state = iota
	returned
	up
)

// A mode says what the records of the round under way are.
type mode uint8

const (
	idle mode = iota // not wanted: much has changed since Begin
	checking
	reading
	rereading
)

// A witness is the last record that was read. The zero witness is none.
type witness struct {
	next  int64 // its offset plus 1
	print uint32
}

func witnessOf(r Record) witness {
	const odd = 0x9e3779b97f4a7c15
	return witness{r.Offset + 1, uint32(((uint64(r.Stamp.Run)*odd+r.Stamp.Seq)*odd + uint64(r.Time)) * odd >> 32)}
}

// Down says that cluster c's log cannot be read for now.
func (l *Ledger) Down(c int) { l.sides[c].state, l.sides[c].mode = down, idle }

// Begin starts a round of cluster c, and returns the offsets to read. asked is a time before the log's end was asked for.
func (l *Ledger) Begin(c int, log Log, asked time.Duration) Extent {
	s := &l.sides[c]
	s.mode = idle
	if asked < l.resumed {
		return Extent{} // Another process may have saved a place that this end is too old to show.
	}
	l.meet(c, log, asked)
	l.tidy(c, log.Start)
	if !s.goal.set {
		s.goal = goal{true, log.End, asked}
	}
	if s.witness.next == 0 {
		s.state = up
	}
	l.reach(c)

	h := &l.sides[1-c].horizon
	h.reviewed(log.Start)
	switch {
	case h.stage == reviewing:
		s.mode = rereading
		return h.review
	case s.state == up && (s.next == log.End || l.ahead(c)):
		return Extent{}
	case s.witness.next == 0:
		s.mode = reading
		return Extent{s.next, log.End}
	default:
		s.mode = checking
		return Extent{s.witness.next - 1, log.End}
	}
}

// meet compares a log with the one that was being read.
func (l *Ledger) meet(c int, log Log, now time.Duration) {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(log.ID))
	s, id := &l.sides[c], hash.Sum64()
	if s.id != id && s.next > 0 || log.End < s.next {
		l.void(c)
	}
	if s.id != id || s.state == down {
		s.state, s.since, s.goal = returned, now, goal{}
		l.jobs[c].failures = min(l.jobs[c].failures, 1)
	}
	s.id, s.absent, s.end, s.clock, s.expiry = id, log.Absent, log.End, log.Clock, log.Expiry
	if log.Start > s.next {
		l.skip(c, log.Start)
	}
	if log.Start >= s.witness.next {
		s.witness = witness{}
	}
}

// void forgets everything. Nothing tells which of the records that were matched the log of cluster c still has.
func (l *Ledger) void(c int) {
	l.sides, l.book = [2]side{{id: l.sides[0].id}, {id: l.sides[1].id}}, newBook()
	l.config.OnVoid(c)
}

// tidy drops the singles of cluster c that retention has taken, and joins the runs that would be due together.
func (l *Ledger) tidy(c int, start int64) {
	other := &l.sides[1-c]
	together := func(r, next run) bool {
		noticed := max(r.noticed, next.noticed)
		return !r.due && !next.due && (r.abandoned || !r.closed && (other.state == down || other.asOf-noticed >= l.config.Settle))
	}
	for st := range l.uneven {
		l.edit(st, func() {
			kept := st.singles[c][:0]
			for _, r := range st.singles[c] {
				if _, left := r.startAt(start); left {
					kept = append(kept, r)
				}
			}
			st.singles[c] = kept.joined(together)
		})
	}
}

// Add takes the round's next record. It reports whether more are wanted.
func (l *Ledger) Add(c int, r Record, now time.Duration) (more bool) {
	switch s := &l.sides[c]; s.mode {
	case checking:
		if witnessOf(r) != s.witness {
			l.void(c)
			return false
		}
		s.state, s.mode = up, reading
	case reading:
		if r.Offset >= s.next {
			l.note(c, r, now)
		}
		if l.ahead(c) {
			s.mode = idle
		}
	case rereading:
		l.review(c, r)
	}
	return l.sides[c].mode != idle
}

func (l *Ledger) note(c int, r Record, now time.Duration) {
	s := &l.sides[c]
	s.next, s.witness = r.Offset+1, witnessOf(r)
	if s.horizon.stage == seeking && !r.Repaired {
		s.horizon = horizon{stage: found, time: min(r.Time, s.clock)}
	}
	if r.Stamp.IsZero() {
		return
	}
	st := l.use(r.Stamp)
	if !r.Repaired {
		st.arrived[c] = arrival{r.Stamp.Seq, r.Time, now}
		if st.opening[c] == 0 {
			st.opening[c] = r.Stamp.Seq
		}
	}
	l.edit(st, func() {
		fresh, matched := st.seen.add(r.Stamp.Seq), st.singles[1-c].remove(r)
		if fresh && !matched && !l.trimmed(1-c, r, st) {
			st.singles[c].add(r, now, l.config.Settle/4)
		}
	})
	l.makeRoom()
}

// Damaged says that the round's next offsets cannot be read. Their records then show as singles of the other cluster.
func (l *Ledger) Damaged(c int) {
	s := &l.sides[c]
	if s.mode != checking && s.mode != reading {
		return
	}
	s.state, s.mode, s.witness = up, reading, witness{}
	if s.horizon.stage == seeking {
		s.horizon = horizon{} // With the next record as the horizon, these would pass for trimmed.
	}
}

// Passed says that the round has given all that lies below an offset.
func (l *Ledger) Passed(c int, offset int64) {
	switch s := &l.sides[c]; s.mode {
	case checking:
		l.void(c) // The witness's offset has no record.
	case reading:
		s.next = max(s.next, offset)
		l.reach(c)
	case rereading:
		l.sides[1-c].horizon.reviewed(offset)
	}
}

func (l *Ledger) reach(c int) {
	if s := &l.sides[c]; s.state == up && s.goal.set && s.next >= s.goal.end {
		s.asOf, s.goal.set = s.goal.at, false
		l.startReview(c)
	}
}
