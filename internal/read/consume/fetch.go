package consume

import (
	"time"

	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/read/lanes"
)

// sleepTime is how long a process must have been stopped to have missed a cluster's whole outage.
const sleepTime = 5 * time.Second

// A fetchState is the state of a lane's fetch, as the package comment draws it.
type fetchState int

const (
	unplaced fetchState = iota
	fetching
	halted   // the log may have been restored or replaced, and an offset then means nothing
	wentBack // halted, and the log has shown that it is not the one that was read
)

// A fetch is the fetching of one lane.
type fetch struct {
	state    fetchState
	haltedAt lanes.Time
	id       uint64 // raised at each start and stop, so that what was fetched before is ignored
	cursor   int64  // the offset that it is to show next
	fetched  int64  // the offset after the last record pushed
	recall   int64  // how many offsets below that are yet to be shown again, for their ids

	start, end     int64 // the log's bounds, as last heard
	stopAt         int64 // its end when the lane was placed
	endBehind      bool  // the end last heard is below what was fetched
	witnessTrimmed bool  // it began past its witness, which retention had taken

	paused    bool // for room, whatever its state
	resumedAt lanes.Time
	nextCost  int // of the record at fetched, if that was thrown away and none is left before it

	// fetchErr came while the lane had records to fetch, and none has come since.
	fetchErr error
	failedAt lanes.Time
}

func (f *fetch) placed() bool   { return f.state != unplaced }
func (f *fetch) isHalted() bool { return f.state == halted || f.state == wentBack }

// Fetched is one answer to a lane's fetch.
type Fetched[P any] struct {
	ID      uint64
	Records []lanes.Record[P]
	// Start and End are the log's bounds if known, or negative. AtEnd says that nothing lies between the records and End.
	Start, End int64
	AtEnd      bool
}

// Push takes what was fetched, unless that fetch has been replaced or has to halt.
func (p *Partition[P]) Push(c int, r Fetched[P], now lanes.Time) (taken bool) {
	l := &p.lanes[c]
	p.haltUnsure(now)
	if l.id != r.ID {
		return false
	}
	l.end, l.fetchErr = max(r.End, 0), nil
	if r.Start >= 0 {
		l.start = r.Start
	}
	if l.witnessTrimmed && l.start < p.resume.Lanes[c].Witness.Next {
		p.fetch(c) // what retention had taken is there again
		return false
	}
	if r.AtEnd {
		l.stopAt = min(l.stopAt, r.End)
	}
	// The end in a new leader's fetches can lag. The one that it lists, which a lookup asks for, never goes back.
	l.endBehind = r.AtEnd && r.End < l.fetched
	if l.endBehind {
		r.AtEnd = false
		p.lookUpAgain(c, now)
	}
	if !p.continues(c, r) {
		p.Halt(c, now)
		l.state = wentBack
		return false
	}
	records, end := p.advance(c, r), r.End
	if l.fetched != end {
		end = -1
	}
	if p.cfg.UntilEnd && l.fetched > l.stopAt {
		for len(records) > 0 && records[len(records)-1].Offset >= l.stopAt {
			records = records[:len(records)-1]
		}
		end = l.stopAt
	}
	before := p.merge.Buffered(c)
	p.merge.Push(c, records, end, now)
	if len(records) > 0 {
		p.meanCost = (p.merge.Buffered(c) - before) / len(records)
	}
	if len(records) > 0 || end >= 0 {
		l.nextCost = 0
	}
	p.settle(now)
	return true
}

// continues reports whether an answer can be of the log that was read: it never steps back, does not pass the witness
// without showing it, and has no record at the offsets after it that had none, or only a damaged one.
func (p *Partition[P]) continues(c int, r Fetched[P]) bool {
	l, witness := &p.lanes[c], p.resume.Lanes[c].Witness
	cursor := l.cursor
	awaited := func() bool { return max(cursor, l.start) < witness.Next }
	for i := range r.Records {
		switch record := &r.Records[i]; {
		case record.Offset < cursor,
			awaited() && record.Offset+1 >= witness.Next && witnessOf(record) != witness,
			0 < witness.Next && witness.Next <= record.Offset && record.Offset < l.fetched:
			return false
		default:
			cursor = record.Offset + 1
		}
	}
	return !r.AtEnd || r.End >= cursor && !awaited()
}

func witnessOf[P any](r *lanes.Record[P]) checkpoint.Witness {
	return checkpoint.WitnessOf(r.Offset, r.Fingerprint)
}

// advance moves the fetch past its answer, and returns the records that are new.
func (p *Partition[P]) advance(c int, r Fetched[P]) []lanes.Record[P] {
	l, known := &p.lanes[c], 0
	skipTo := func(offset int64) {
		if below := min(offset, l.start); l.fetched < below {
			p.shell.Trimmed(c, l.fetched, below-1)
		}
	}
	for i := range r.Records {
		if offset := r.Records[i].Offset; offset < l.fetched {
			known++
		} else {
			skipTo(offset)
			l.fetched = offset + 1
		}
	}
	if n := len(r.Records); n > 0 {
		last := witnessOf(&r.Records[n-1])
		l.cursor, l.empty = last.Next, false
		if last.Next > p.resume.Lanes[c].Witness.Next {
			p.resume.Lanes[c].Witness, l.witnessTrimmed = last, false
		}
	}
	if r.AtEnd {
		skipTo(r.End)
		l.cursor, l.fetched = r.End, r.End
	}
	l.recall = min(l.recall, l.fetched-l.cursor)
	p.merge.Recall(c, r.Records[:known])
	return r.Records[known:]
}

// Halt says that a fetch has lost its cluster.
func (p *Partition[P]) Halt(c int, now lanes.Time) {
	if l := &p.lanes[c]; l.state == fetching {
		l.state, l.haltedAt = halted, now
		p.setFetch(c, StopFetching)
	}
}

// haltUnsure halts the fetches whose logs may have changed unseen.
func (p *Partition[P]) haltUnsure(now lanes.Time) {
	slept := now-p.watchedAt > sleepTime
	p.watchedAt = now
	for c := range p.lanes {
		if slept || p.lanes[c].placed() && !p.sameLog(c) {
			p.Halt(c, now)
		}
	}
}

func (p *Partition[P]) sameLog(c int) bool {
	view := p.shell.View(c)
	return view.Reachable && view.Same(p.resume.Lanes[c].Identity)
}

func (p *Partition[P]) haltCanEnd(c int) bool {
	return p.lanes[c].isHalted() && p.shell.View(c).Since >= p.lanes[c].haltedAt && p.sameLog(c)
}

// endHalts ends the halts that can end. A log that went back is read again: the marks drop what was delivered.
func (p *Partition[P]) endHalts(now lanes.Time) {
	for c := range p.lanes {
		l := &p.lanes[c]
		if !p.haltCanEnd(c) {
			continue
		}
		if l.state == wentBack {
			p.resume.Lanes[c] = p.snapshot(p.done()).Lanes[c]
			p.shell.Notify(WentBack, c)
			p.resume.Lanes[c] = p.resume.Lanes[c].Over(l.start)
			l.fetched, l.recall = p.merge.Place(c, p.resume.Lanes[c], 0), 0
		}
		p.offer(c)
	}
}

// offer has a lane fetched as soon as the Budget has room for it.
func (p *Partition[P]) offer(c int) {
	l := &p.lanes[c]
	l.state, l.paused, l.cursor, l.fetchErr = fetching, true, -1, nil
	p.setFetch(c, StopFetching)
}

// fetch has a lane fetched from where it has got to, or from its witness if that is sooner. A lane without one takes
// the record before for it.
func (p *Partition[P]) fetch(c int) {
	l, witness := &p.lanes[c], p.resume.Lanes[c].Witness
	l.state, l.paused, l.cursor = fetching, false, l.fetched
	l.witnessTrimmed = 0 < witness.Next && witness.Next <= l.start
	if witness.Next > l.start {
		l.cursor = min(l.fetched, witness.Next-1, max(l.fetched-l.recall, l.start))
	} else if l.fetched > l.start {
		l.cursor--
	}
	p.setFetch(c, l.cursor)
}

func (p *Partition[P]) setFetch(c int, offset int64) {
	p.lanes[c].id++
	p.shell.Fetch(c, p.lanes[c].id, offset)
}
