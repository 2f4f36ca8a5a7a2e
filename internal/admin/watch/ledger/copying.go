package ledger

import (
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

const (
	// maxCopies bounds the copies of a record that a cluster confirms and then cannot show.
	maxCopies = 3
	// maxDoublings bounds the pause after jobs that fail, which starts at Settle.
	maxDoublings = 5
)

// A job is the copying to one cluster. There is one at a time.
type job struct {
	window       Extent
	began, ended time.Duration
	failures     int // in a row
}

// An Outcome is how a job ended.
type Outcome uint8

// The outcomes.
const (
	// Done says that the whole extent was read, and that each record taken was confirmed or refused.
	Done Outcome = iota
	// DoneButDamaged is the same, but some offsets could not be read.
	DoneButDamaged
	// Failed says that any copy may or may not arrive.
	Failed
)

// Failing reports whether the last job for cluster c failed.
func (l *Ledger) Failing(c int) bool { return l.jobs[c].failures > 0 }

// Due returns the offsets of the other cluster that have records to copy to c. Unless there are none, that begins a job.
func (l *Ledger) Due(c int, now time.Duration) Extent {
	s, j := &l.sides[c], &l.jobs[c]
	var pause time.Duration
	if j.failures > 0 {
		pause = l.config.Settle << min(j.failures-1, maxDoublings)
	}
	if s.state != up || s.absent || l.sides[1-c].state != up || !l.settled(c, s.since) || s.asOf <= j.ended+pause {
		return Extent{}
	}
	ripe := l.ripe(c)
	var window Extent
	for _, r := range ripe {
		window.include(*r)
	}
	window.End = min(window.End, window.Start+l.config.Window)
	for _, r := range ripe {
		r.due = r.from < window.End
	}
	j.window, j.began = window, now
	return window
}

// settled reports whether cluster c has been read as it was Settle after a moment.
func (l *Ledger) settled(c int, moment time.Duration) bool {
	return l.sides[c].asOf-moment >= l.config.Settle
}

// ripe returns the runs that cluster c is not going to get by itself.
func (l *Ledger) ripe(c int) (ripe []*run) {
	var busy map[stamp.ID][]*stream
	for st := range l.uneven {
		for i := range st.singles[1-c] {
			r := &st.singles[1-c][i]
			if r.abandoned || !l.settled(c, r.noticed) || l.sides[c].horizon.doubts(*r) {
				continue
			}
			if busy == nil {
				busy = l.busy(c)
			}
			switch {
			case slices.ContainsFunc(busy[st.key.Producer], func(b *stream) bool { return b.nears(c, st, r) }):
			case r.copies >= maxCopies:
				r.abandoned = true
				l.config.OnGiveUp(c, Damage, r.size())
			default:
				ripe = append(ripe, r)
			}
		}
	}
	return ripe
}

// busy returns, by writer, the streams that have lately arrived in cluster c.
func (l *Ledger) busy(c int) map[stamp.ID][]*stream {
	busy := map[stamp.ID][]*stream{}
	for key, st := range l.streams {
		if last := st.arrived[c]; last.seq != 0 && !l.settled(c, last.at) {
			busy[key.Producer] = append(busy[key.Producer], st)
		}
	}
	return busy
}

// nears reports whether a stream's last arrival in cluster c comes before a run of the same writer. A writer sends in
// order, an earlier epoch first, so it never goes back to a hole that it has passed. The times tell an earlier epoch's
// backlog from a copy of the directory that lives on.
func (st *stream) nears(c int, of *stream, r *run) bool {
	if st == of {
		return st.arrived[c].seq < r.first
	}
	return st.key.Epoch < of.key.Epoch && st.arrived[c].time <= r.oldest
}

// Take is given each record of a job's extent in turn, and reports whether to copy it to cluster c.
func (l *Ledger) Take(c int, r Record) bool {
	st := l.streams[keyOf(r.Stamp)]
	if st == nil {
		return false
	}
	i, found := st.singles[1-c].find(r.Stamp.Seq)
	if !found {
		return false
	}
	in := &st.singles[1-c][i]
	if st.arrived[c].at > l.jobs[c].began && st.nears(c, st, in) {
		in.due, in.taken = false, 0 // Its writer is back.
	}
	if !in.due || r.Stamp.Seq <= in.taken {
		return false
	}
	in.taken, in.takenAt = r.Stamp.Seq, r.Offset
	return true
}

// Refused says that cluster c will never take a record. It still counts as a single.
func (l *Ledger) Refused(c int, r Record) {
	st := l.streams[keyOf(r.Stamp)]
	if st == nil {
		return
	}
	l.edit(st, func() {
		list, seq := &st.singles[1-c], r.Stamp.Seq
		if !list.remove(r) {
			return
		}
		l.config.OnGiveUp(c, Refusal, 1)
		refused := run{span: span{seq, seq}, from: r.Offset, to: r.Offset, oldest: r.Time, abandoned: true}
		if i, _ := list.find(seq); i > 0 && (*list)[i-1].meets(refused) {
			(*list)[i-1].join(refused)
		} else {
			*list = slices.Insert(*list, i, refused)
		}
	})
	l.makeRoom()
}

// Finish ends the job for cluster c. No other begins until c has been read as it is now.
func (l *Ledger) Finish(c int, outcome Outcome, now time.Duration) {
	j := &l.jobs[c]
	j.ended = now
	j.failures++
	if outcome != Failed {
		j.failures = 0
	}
	var missed uint64
	for st := range l.uneven {
		var kept runs
		for _, r := range st.singles[1-c] {
			due, taken := r.due, r.taken
			r.due, r.taken = false, 0
			if !due || outcome == Failed {
				kept = append(kept, r)
				continue
			}
			if taken >= r.first {
				sent := r
				sent.last, sent.to, sent.copies, sent.noticed = min(r.last, taken), min(r.to, r.takenAt), r.copies+1, now
				if _, left := sent.startAt(sent.from); left {
					kept = append(kept, sent)
				}
				if taken >= r.last {
					continue
				}
				r = r.after(taken)
			}
			// What was not found in the window has been trimmed since, or is damaged.
			dropped, left := r.startAt(j.window.End)
			missed += dropped
			if left {
				kept = append(kept, r)
			}
		}
		l.edit(st, func() { st.singles[1-c] = kept })
	}
	if missed > 0 && outcome == DoneButDamaged {
		l.config.OnGiveUp(c, Damage, missed)
	}
	l.makeRoom()
}
