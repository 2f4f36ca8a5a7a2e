package judge

import (
	"maps"
	"math/big"
	"slices"
	"time"
)

// Knowledge is the set of stamps that a checkpoint ought to cover: those that its writer has finished, and those of
// the checkpoints that it read. The simulator keeps it beside each commit. It is never changed.
type Knowledge struct {
	generation uint64
	finished   *big.Int
	fronts     fronts
}

func noKnowledge(generation uint64) Knowledge { return Knowledge{generation, new(big.Int), fronts{}} }

// Unseen stands for a checkpoint that a real member has read. See [Tenure.Claims].
func Unseen() Knowledge { return noKnowledge(0) }

func (k Knowledge) add(s *stamped) {
	k.finished.SetBit(k.finished, s.index, 1)
	k.fronts.add(s)
}

// fronts sums up a set of one partition's stamps, for each run.
type fronts map[int]front

type front struct {
	highest uint64
	newest  *stamped // by the order of acceptance, which the seqs only ought to follow
}

// add leaves a record that was routed again out of the order: it counts as produced when that happened.
func (f fronts) add(s *stamped) {
	if s.moved() {
		f.advance(s.Run, front{highest: s.Seq})
	} else {
		f.advance(s.Run, front{s.Seq, s})
	}
}

func (f fronts) advance(run int, to front) {
	was := f[run]
	if to.newest == nil || was.newest != nil && was.newest.record.number > to.newest.record.number {
		to.newest = was.newest
	}
	f[run] = front{max(was.highest, to.highest), to.newest}
}

// A Tenure is one member's time with one partition.
type Tenure struct {
	j        *Judge
	member   int
	began    time.Duration
	servedAt time.Duration // when it handed over its first batch
	fresh    bool          // it found no checkpoint
	known    Knowledge
	pending  []*delivery
	batches  []batchTime
	reading
}

// A batchTime is when the handler had a batch.
type batchTime struct{ from, until time.Duration }

// handling returns how long the handler was busy between two times.
func (t *Tenure) handling(from, until time.Duration) (busy time.Duration) {
	for _, b := range t.batches {
		busy += max(min(b.until, until)-max(b.from, from), 0)
	}
	return busy
}

type delivery struct {
	*stamped
	by         *Tenure
	generation uint64
	at         time.Duration
	finished   bool
	// committedAt is when each cluster first took a commit that covers it.
	committedAt [2]time.Duration
}

// Resumed notes that a member goes on, in a generation, from the commits that it has read.
func (j *Judge) Resumed(member int, generation uint64, read ...Knowledge) *Tenure {
	t := &Tenure{j: j, member: member, began: j.now(), servedAt: never, known: noKnowledge(0)}
	t.fresh = !slices.ContainsFunc(read, func(k Knowledge) bool { return k.finished != nil })
	t.Read(generation, read...)
	t.Restarted()
	return t
}

// Read notes that the member has taken in more commits, and is now in that generation.
func (t *Tenure) Read(generation uint64, read ...Knowledge) {
	if generation != t.known.generation {
		t.known = noKnowledge(generation)
	}
	if generation != 0 && t.j.resets == 0 {
		t.j.Fail("P2", "member %d is in generation %d, and there was no reset", t.member, generation)
	}
	for _, k := range read {
		if k.finished != nil && k.generation == generation {
			t.known.finished.Or(t.known.finished, k.finished)
			for run, front := range k.fronts {
				t.known.fronts.advance(run, front)
			}
		}
	}
}

// Claims is Read for a real member, whose reading cannot be seen: it says that it knows a stamp to be delivered. It is
// believed only if some handler has finished that record, so a false claim shows as a hole.
func (t *Tenure) Claims(stamp Stamp) {
	if s := t.j.stamped[stamp]; s != nil && slices.ContainsFunc(s.deliveries, func(d *delivery) bool { return d.finished }) {
		t.known.add(s)
	}
}

// Knowledge returns what a checkpoint made now ought to cover.
func (t *Tenure) Knowledge() Knowledge {
	return Knowledge{t.known.generation, new(big.Int).Set(t.known.finished), maps.Clone(t.known.fronts)}
}

// Committed notes that a cluster has taken a commit.
func (j *Judge) Committed(cluster int, k Knowledge) {
	j.commit(cluster, func(d *delivery) bool { return d.generation == k.generation && k.finished.Bit(d.index) == 1 })
}

// CommittedStamps is Committed for a real commit, of a group that was never reset.
func (j *Judge) CommittedStamps(cluster int, covers func(Stamp) bool) {
	j.commit(cluster, func(d *delivery) bool { return covers(d.Stamp) })
}

func (j *Judge) commit(cluster int, covers func(*delivery) bool) {
	j.uncommitted[cluster] = slices.DeleteFunc(j.uncommitted[cluster], func(d *delivery) bool {
		if covers(d) {
			d.committedAt[cluster] = j.now()
		}
		return d.committedAt[cluster] != never
	})
}

// Killed notes a member's crash.
func (j *Judge) Killed(member int) { j.killed[member] = true }

// A Record is one of a batch.
type Record struct {
	Stamp
	Late bool
}

// A Gap is the stamps of a stream from this one up to the seq Last.
type Gap struct {
	Stamp
	Last uint64
}

// Handed notes that the handler was called.
func (t *Tenure) Handed(batch []Record, gaps []Gap) {
	t.pending, t.batches = nil, append(t.batches, batchTime{from: t.j.now()})
	t.hand(batch, gaps)
}

func (t *Tenure) hand(batch []Record, gaps []Gap) {
	seen := maps.Clone(t.known.fronts)
	for _, d := range t.pending {
		seen.add(d.stamped)
	}
	t.servedAt = min(t.servedAt, t.j.now())
	for _, r := range batch {
		s := t.j.stamped[r.Stamp]
		if s == nil {
			t.j.Fail("P1", "member %d delivers %v, which is in no log", t.member, r.Stamp)
			continue
		}
		t.judgeOnce(s)
		t.judgeID(s, gaps)
		t.judgePlace(s, r.Late, seen, gaps)
		t.judgeOrder(s, r.Late)
		d := &delivery{stamped: s, by: t, generation: t.known.generation, at: t.j.now(), committedAt: [2]time.Duration{never, never}}
		s.deliveries, t.pending = append(s.deliveries, d), append(t.pending, d)
		for c := range t.j.terms.Clusters {
			t.j.uncommitted[c] = append(t.j.uncommitted[c], d)
		}
		seen.add(s)
	}
}

// Finished notes that the handler has finished the first n records of its batch.
func (t *Tenure) Finished(n int) {
	if len(t.batches) > 0 {
		t.batches[len(t.batches)-1].until = t.j.now()
	}
	for _, d := range t.pending[:n] {
		d.finished = true
		t.known.add(d.stamped)
	}
}

// judgeOnce holds a record to P2.
func (t *Tenure) judgeOnce(s *stamped) {
	j := t.j
	if len(s.deliveries) > 0 && j.runs[s.Run].Directory == NoDirectory && j.troubled(Restored|Trimmed, s.only(), 0, j.now()) {
		j.count(againUnstamped)
		return
	}
	if t.knows(s) {
		j.Fail("P2", "member %d repeats %v, which it or a checkpoint that it read had delivered", t.member, s.Stamp)
	}
	for _, earlier := range s.deliveries {
		t.judgeRepeat(earlier)
	}
}

// judgeRepeat asks why the member did not know of an earlier delivery.
func (t *Tenure) judgeRepeat(d *delivery) {
	j, now := t.j, t.j.now()
	from := min(d.at, t.began) - j.settling()
	if t.began < d.at { // two owners at once: only what happened since the later began can explain it
		from = max(t.began, d.by.began) - j.settling()
	}
	inReach := func(c int) bool {
		return d.committedAt[c] < t.began && !j.troubled(Outage|Hidden, c, d.committedAt[c], now)
	}
	switch killed := j.killed[d.by.member]; {
	case d.generation != t.known.generation:
		j.count(againReset)
	case killed && d.at < t.began && !inReach(0) && !inReach(1):
		j.count(againCrash)
	case !d.finished && d.at < t.began:
		j.count(againUnfinished)
	case j.troubled(Hidden|Stopped, anywhere, from, now):
		j.count(againSplit)
	case j.failedInTurn(from, now):
		j.count(againBoth)
	default:
		j.Fail("P2", "member %d repeats %v, which member %d delivered at %v", t.member, d.Stamp, d.by.member, d.at)
	}
}

// Lenient reports whether the faults of the moment could excuse a repeat between two members that are both alive.
func (j *Judge) Lenient() bool {
	return j.lately(Hidden|Stopped, anywhere) || j.failedInTurn(j.now()-j.settling(), j.now())
}

// judgePlace holds a record to P3 and P4, given the stamps that came before it.
func (t *Tenure) judgePlace(s *stamped, late bool, seen fronts, gaps []Gap) {
	j := t.j
	highest, overtaker := seen[s.Run].highest, s
	for run := s.Run; run < len(j.runs); run++ {
		if other := seen[run].newest; other != nil && other.record.number > overtaker.record.number && j.descends(run, s.Run) {
			overtaker = other
		}
	}
	if !late && overtaker != s && !s.moved() {
		j.Fail("P3", "member %d delivers %v after %v, and not flagged late", t.member, s.Stamp, overtaker.Stamp)
	}
	// What was dropped for its id is no hole, and neither is a head that went unreported before it.
	before := func(seq uint64) Stamp { return Stamp{s.Run, s.Partition, seq - 1} }
	follows := func(seq uint64) bool {
		for ; seq > highest+1 && j.droppable(before(seq)); seq-- {
			if highest == 0 {
				return true
			}
		}
		return seq <= highest+1
	}
	reported := func(g Gap) bool {
		return g.Run == s.Run && g.Last == s.Seq-1 && (g.Seq > highest && follows(g.Seq) || t.known.generation != 0)
	}
	switch {
	case follows(s.Seq) || slices.ContainsFunc(gaps, reported):
	case highest == 0 && (t.fresh || t.known.generation != 0), j.skippedFrom(Stamp{s.Run, s.Partition, highest + 1}) && j.droppable(before(s.Seq)), j.skippedFrom(before(s.Seq)):
		j.count(quietHead)
	default:
		j.Fail("P4", "member %d delivers %v after seq %d, and reports no gap", t.member, s.Stamp, highest)
	}
}

// skippedFrom reports whether a reset went past this record or a later one of its stream.
func (j *Judge) skippedFrom(from Stamp) bool {
	return slices.ContainsFunc(j.all, func(s *stamped) bool { return s.skipped && s.from(from) })
}

func (s *stamped) from(first Stamp) bool {
	return s.Run == first.Run && s.Partition == first.Partition && s.Seq >= first.Seq
}
