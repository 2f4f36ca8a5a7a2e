package judge

import (
	"time"
)

const (
	// promptly is how soon a healthy cluster gives a receipt. It is below SpillAfter, so that a writer which waits
	// for the other cluster is found out.
	promptly = 700 * time.Millisecond
	// catchUp is how long a cluster or a disk that is back may be busy with the backlog.
	catchUp = 5 * time.Second
)

// An Ack is an ack level.
type Ack int

// The ack levels.
const (
	First Ack = iota
	Cluster
	All
)

// NoDirectory is that of a plain producer, whose records have no stamp.
const NoDirectory = -1

// A Writer is how a directory is run.
type Writer struct {
	Directory int
	Ack       Ack
	// Spills says that its strategy uses the disk, and Spools that it sends overdue records late.
	Spills, Spools bool
	// Timed says that its records carry its clock.
	Timed bool
}

// NoRun is the parent of a directory's first run.
const NoRun = -1

type run struct {
	Writer
	parent  int
	givenUp int  // or counted as lost
	cloned  bool // a copy was made of the directory during or after it
	highest map[logID]uint64
}

type logID struct{ cluster, incarnation, partition int }

type record struct {
	number, run int
	at          time.Duration
	refusedBy   [2]bool
	stamps      []*stamped
	home        int  // the highest partition that it has been meant for
	asks        bool // for that partition
	owedAgainBy [2]*run

	stored, dead  int // in how many directories
	landed        [2]bool
	unspilled     bool // at a crash, within the limit
	predatesReset bool
	cloned        bool // it was in a directory that was copied, and had no stamp yet

	settledAt    time.Duration
	acknowledged bool
	confirmed    [2]bool // the clusters that its receipt names

	twins *[]*record // those with its id, or nil
}

// Opened notes a run of a writer, whose directory was last opened by the run parent, and returns its number.
func (j *Judge) Opened(w Writer, parent int) int {
	j.runs = append(j.runs, &run{Writer: w, parent: parent, highest: map[logID]uint64{}})
	return len(j.runs) - 1
}

// descends reports whether run is the ancestor, or a later run of its directory or of a copy of that.
func (j *Judge) descends(run, ancestor int) bool {
	for run > ancestor {
		run = j.runs[run].parent
	}
	return run == ancestor
}

// Accepted notes the next record. They are numbered from 0.
func (j *Judge) Accepted(run int, refusedBy [2]bool) {
	j.records = append(j.records, &record{number: len(j.records), run: run, at: j.now(), refusedBy: refusedBy, settledAt: never})
}

// Stored notes that a directory has gained (1) or lost (-1) a synced copy of a record.
func (j *Judge) Stored(number, change int) { j.records[number].stored += change }

// Buried is like Stored, for a dead letter.
func (j *Judge) Buried(number, change int) {
	r := j.records[number]
	r.dead += change
	if !r.refusedBy[0] || !r.refusedBy[j.terms.Clusters-1] {
		j.Fail("P1", "record %d is a dead letter, though a cluster would take it", number)
	}
}

// Synced follows the calls of Stored and Buried for one commit, and is given the records that it deleted.
func (j *Judge) Synced(deleted []int) {
	for _, number := range deleted {
		if r := j.records[number]; r.acknowledged && r.stored+r.dead == 0 && r.landed == [2]bool{} {
			j.Fail("P1", "record %d was acknowledged, and its only copy is deleted", number)
		}
	}
}

// Cloned notes a copy of the directory that a run opened last, with the records in it that have no stamp.
func (j *Judge) Cloned(run int, unstamped []int) {
	for ; run != NoRun; run = j.runs[run].parent {
		j.runs[run].cloned = true
	}
	for _, number := range unstamped {
		j.records[number].cloned = true
	}
}

// A Receipt says where a record is. One with an error says nothing.
type Receipt struct {
	Failed bool
	// NoPlace says that the error is of an unknown topic or partition.
	NoPlace   bool
	InCluster [2]bool
	OnDisk    bool
}

// Settled notes a record's receipt.
func (j *Judge) Settled(number int, receipt Receipt) {
	r := j.records[number]
	if r.settledAt != never {
		j.Fail("P1", "record %d has two receipts", number)
	}
	if receipt.NoPlace {
		j.count(noPlace)
		if !j.lacked(r.home, r.at, false) {
			j.Fail("P5", "record %d has an error for its topic or partition, which a cluster has", number)
		}
	}
	r.settledAt, r.acknowledged = j.now(), !receipt.Failed
	if receipt.Failed {
		return
	}
	a, b, disk := receipt.InCluster[0], receipt.InCluster[1], receipt.OnDisk
	r.confirmed = receipt.InCluster
	if a && !r.landed[0] || b && !r.landed[1] || disk && r.stored == 0 {
		j.Fail("P1", "the receipt of record %d names a copy that does not exist: %+v", number, receipt)
	}
	second := a && b || disk || j.terms.Clusters == 1 || r.refusedBy != [2]bool{}
	if enough := [...]bool{First: a || b || disk, Cluster: a || b, All: (a || b) && second}; !enough[j.runs[r.run].Ack] {
		j.Fail("P1", "the receipt of record %d is short of its ack level: %+v", number, receipt)
	}
}

// GaveUp notes that a run has counted copies as given up.
func (j *Judge) GaveUp(run, copies int) {
	r := j.runs[run]
	r.givenUp += copies
	if copies > 0 && r.Spills && !j.troubled(Disk, r.Directory, j.now()-catchUp, j.now()) {
		j.Fail("P6", "run %d gave up %d records with room on its disk", run, copies)
	}
}

// CountedLost notes that a run has counted records as lost with the only cluster that had them.
func (j *Judge) CountedLost(run, records int) {
	j.runs[run].givenUp += records
	if records > 0 && !j.troubled(Outage, anywhere, 0, j.now()) {
		j.Fail("P1", "run %d counts %d records as lost, and no cluster has lost any", run, records)
	}
}

// Ended notes the end of a run, by a crash or else by Close.
func (j *Judge) Ended(run int, crashed bool) {
	w, now, spilling := j.runs[run], j.now(), promptly
	if j.terms.Untimed {
		spilling = catchUp
	}
	for _, r := range j.records {
		for c, by := range r.owedAgainBy {
			if by == w && crashed { // the next run may hear of it too late
				r.owedAgainBy[c] = nil
			}
		}
		if r.run != run {
			continue
		}
		if r.settledAt == never && !crashed {
			j.Fail("drain", "record %d has no receipt at the end of Close", r.number)
		}
		young := now-r.at < j.terms.SpillAfter+spilling || j.troubled(Disk, w.Directory, r.at, now)
		r.unspilled = crashed && w.Ack != All && (young || !w.Spills)
		r.settledAt = min(r.settledAt, now)
	}
}

// judgeReceipt holds a record to P5.
func (j *Judge) judgeReceipt(r *record) {
	w, from, until := j.runs[r.run], r.at-catchUp, r.settledAt
	steady := func(c int) bool { return !j.troubled(Outage|Slow|Unsteady, c, from, until) }
	takes := func(c int) bool { return steady(c) && !r.refusedBy[c] && !j.lacks(c, r.home, r.at, until, false) }
	last := j.terms.Clusters - 1
	var limit time.Duration
	switch inReach := takes(0) || takes(1); {
	case j.terms.Untimed, j.troubled(Disk, w.Directory, from, until):
		return
	case inReach && w.Ack != All, r.refusedBy[0] && r.refusedBy[last] && steady(0) && steady(last) && !j.lacked(r.home, r.at, false):
		limit = promptly
	case inReach:
		limit = j.terms.SpillAfter + promptly
	case w.Ack != First || !w.Spills:
		return
	case j.lacked(r.home, r.at, false) && (r.asks || len(r.stamps) == 0 || j.lacked(0, r.at, false)): // it may have waited for its error
		limit = grace + hindsight + j.terms.SpillAfter
	default:
		limit = j.terms.SpillAfter + promptly
	}
	j.count(timedReceipt)
	if until-r.at > limit {
		j.Fail("P5", "record %d, accepted at %v, waited %v for its receipt", r.number, r.at, until-r.at)
	}
}

// judgeCopies holds the acknowledged records to P6.
func (j *Judge) judgeCopies() {
	short := make([]int, len(j.runs))
	for _, r := range j.records {
		for c := range j.terms.Clusters {
			switch {
			case !r.acknowledged || r.landed[c] && r.owedAgainBy[c] == nil:
			case r.refusedBy[c]:
				j.count(shortRefused)
			case r.unspilled:
				j.count(shortCrash)
			default:
				j.count(shortGivenUp)
				short[r.run]++
				if short[r.run] > j.givenUpSince(r.run) {
					j.Fail("P6", "cluster %c was never sent record %d, and it was not counted as given up", 'a'+c, r.number)
				}
			}
		}
	}
}

func (j *Judge) givenUpSince(run int) (copies int) {
	for later, r := range j.runs {
		if j.descends(later, run) {
			copies += r.givenUp
		}
	}
	return copies
}
