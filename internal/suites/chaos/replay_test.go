package chaos

import (
	"cmp"
	"path/filepath"
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/testkit/judge"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

const journalSuffix = ".journal"

// readHistory returns the events of a run's journals, one process after another.
func readHistory(dir string) (history []event, err error) {
	paths, err := filepath.Glob(filepath.Join(dir, "*"+journalSuffix))
	for _, path := range paths {
		if _, err := readJournal(path, 0, func(e event) { history = append(history, e) }); err != nil {
			return nil, err
		}
	}
	return history, err
}

// A replay tells a history to the judge, in the judge's terms.
type replay struct {
	*judge.Judge
	*summary
	at time.Duration
	// harshSince and harshUntil bound the latest harsh stretch.
	harshSince, harshUntil time.Duration

	runs    map[stamp.ID][]int // by producer, for each epoch
	writers map[int]*opened    // by process
	givenUp map[stamp.ID]uint64
	records map[recordID]*record
	stamped map[judge.Stamp]recordID
	tenures map[holding]*tenure
	served  [partitions]bool
	exposed [partitions][]*exposure
}

type record struct {
	number    int
	delivered bool
	landed    [2]bool
	// safeAt is when both clusters had a commit of it.
	safeAt time.Duration
}

type holding struct {
	process   int
	partition int32
}

type tenure struct {
	*judge.Tenure
	claimed map[checkpoint.StreamID]checkpoint.Stream
}

// judgeHistory returns the first broken promise, if any.
func judgeHistory(history []event) (*summary, *judge.Breach) {
	sorted := slices.SortedStableFunc(slices.Values(history), func(a, b event) int { return cmp.Compare(a.At, b.At) })
	r := &replay{
		summary: newSummary(newTimeline(sorted)), runs: map[stamp.ID][]int{}, writers: map[int]*opened{}, givenUp: map[stamp.ID]uint64{},
		records: map[recordID]*record{}, stamped: map[judge.Stamp]recordID{}, tenures: map[holding]*tenure{},
	}
	r.began = sorted[0].At
	terms := judge.Terms{Clusters: 2, Session: session, GapTimeout: gapTimeout, SpillAfter: spillAfter, Untimed: true}
	r.Judge = judge.New(terms, func() time.Duration { return r.at - r.began }, func(n judge.Note) { r.notes[n]++ })

	// When a record landed is not known, so the judge hears of all the records and both logs first.
	for _, e := range history {
		r.at = e.At
		r.introduce(e)
	}
	for _, e := range sorted {
		r.at = e.At
		if r.Breach() == nil {
			r.tell(e)
		}
	}
	if r.Breach() == nil {
		r.End(make([]uint64, partitions))
	}
	r.lasted = r.at - r.began
	for _, kind := range waitKinds {
		if late := r.only(kind, wait.late); len(late) > 0 {
			r.at = late[0].until
			r.Fail("P5", "%s", r.timeline.explain(late[0]))
		}
	}
	return r.summary, r.Breach()
}

func (r *replay) introduce(e event) {
	switch {
	case e.Opened != nil:
		r.open(e.Process, e.Opened)
	case e.Accepted != nil:
		r.records[*e.Accepted] = &record{number: len(r.records)}
		r.Accepted(r.runOf(e.Process), [2]bool{})
		r.counts[countAccepted]++
	case e.Landed != nil:
		name, rec := r.nameOf(e.Landed.Stamp, e.Partition), r.records[e.Landed.ID]
		if rec == nil || name.Run == judge.NoRun {
			r.Fail("P1", "no writer produced %+v", *e.Landed)
			return
		}
		r.stamped[name], rec.landed[e.Landed.Cluster] = e.Landed.ID, true
		r.Landed(e.Landed.Cluster, 0, rec.number, name, judge.Live)
		r.counts[countCopies]++
	}
}

// open also notes the runs before this one that were killed before they could tell of themselves.
func (r *replay) open(process int, o *opened) {
	role, runs := cast[o.Role], r.runs[o.Producer]
	if o.Epoch <= uint64(len(runs)) {
		r.Fail("P3", "%s has opened epoch %d again", role.name, o.Epoch)
	}
	w := judge.Writer{
		Directory: o.Role,
		Ack:       map[dualwrite.Ack]judge.Ack{dualwrite.AckFirst: judge.First, dualwrite.AckCluster: judge.Cluster, dualwrite.AckAll: judge.All}[role.ack],
		Spills:    role.strategy != dualwrite.Block, Spools: role.strategy == dualwrite.Spool,
	}
	for uint64(len(runs)) < o.Epoch {
		parent := judge.NoRun
		if len(runs) > 0 {
			parent = runs[len(runs)-1]
		}
		runs = append(runs, r.Opened(w, parent))
	}
	r.runs[o.Producer], r.writers[process] = runs, o
}

func (r *replay) runOf(process int) int {
	o := r.writers[process]
	return r.runs[o.Producer][o.Epoch-1]
}

func (r *replay) nameOf(s stamp.Stamp, partition int32) judge.Stamp {
	name := judge.Stamp{Run: judge.NoRun, Partition: int(partition), Seq: s.Seq}
	if runs := r.runs[s.Producer]; s.Epoch-1 < uint64(len(runs)) {
		name.Run = runs[s.Epoch-1]
	}
	return name
}

func (r *replay) tell(e event) {
	writer := r.writers[e.Process]
	switch {
	case e.Receipt != nil:
		r.settle(e)
	case e.Assigned != nil:
		r.assign(e)
	case e.Batch != nil:
		r.hand(e)
	case e.Commit != nil:
		r.commit(e)
	case e.Fault != nil:
		r.trouble(*e.Fault)
	case e.Harsh != nil:
		r.beginHarsh(*e.Harsh)
	case e.Report != nil && writer != nil:
		r.Bounded("a writer's memory", e.Report.Memory, e.Report.MaxMemory)
		r.GaveUp(r.runOf(e.Process), int(e.Report.GivenUp-min(r.givenUp[writer.Producer], e.Report.GivenUp)))
		r.givenUp[writer.Producer] = e.Report.GivenUp
	case e.Ended != nil && writer != nil:
		r.Ended(r.runOf(e.Process), e.Ended.Crashed)
	case e.Ended != nil && e.Ended.Crashed:
		r.Killed(e.Process)
	}
}

func (r *replay) settle(e event) {
	got, rec := e.Receipt, r.records[e.Receipt.ID]
	if got.Vague { // So it is held to having reached a cluster in the end.
		got = &receipt{ID: got.ID, Failed: got.Failed, InA: rec.landed[0], InB: rec.landed[1]}
	}
	if got.OnDisk {
		r.Stored(rec.number, 1) // A disk cannot be seen from here. The record must come off it, though, whatever is killed.
	}
	r.Settled(rec.number, judge.Receipt{Failed: got.Failed, InCluster: [2]bool{got.InA, got.InB}, OnDisk: got.OnDisk})
	if got.Failed {
		return
	}
	if id, landed := r.stamped[r.nameOf(got.Stamp, e.Partition)]; landed && id != got.ID {
		r.Fail("P1", "the receipt of record %v has the stamp of %v", got.ID, id)
	}
	r.counts[countAcknowledged]++
}

func (r *replay) assign(e event) {
	var read []judge.Knowledge
	if r.served[e.Partition] {
		read = append(read, judge.Unseen())
	}
	r.tenures[holding{e.Process, e.Partition}] = &tenure{r.Resumed(e.Process, 0, read...), map[checkpoint.StreamID]checkpoint.Stream{}}
	r.counts[countAssigned]++
}

func (r *replay) hand(e event) {
	t := r.tenures[holding{e.Process, e.Partition}]
	var records []judge.Record
	var gaps []judge.Gap
	handed := map[judge.Stamp]bool{}
	for _, d := range e.Batch.Records {
		name := r.nameOf(d.Stamp, e.Partition)
		if r.stamped[name] != d.ID {
			r.Fail("P1", "process %d delivers %+v, which is in no log", e.Process, d)
			return
		}
		records, handed[name] = append(records, judge.Record{Stamp: name, Late: d.Late}), true
		r.countDelivery(e.Process, d, name)
	}
	for _, g := range e.Batch.Gaps {
		gaps = append(gaps, judge.Gap{Stamp: r.nameOf(g.First, e.Partition), Last: g.Last.Seq})
	}
	// What the checkpoint after the batch covers beyond the batch, the member knew before it.
	for _, s := range e.Batch.Streams {
		was := t.claimed[s.StreamID]
		for _, unknown := range append(slices.Clone(was.Gaps), checkpoint.Range{First: was.Mark + 1, Last: s.Mark}) {
			for name := r.streamName(s, e.Partition, unknown.First); name.Seq <= unknown.Last; name.Seq++ {
				if covers(s, name.Seq) && !handed[name] {
					t.Claims(name)
				}
			}
		}
		t.claimed[s.StreamID] = s
	}
	if e.Batch.Blind {
		t.claimBefore(records, gaps, handed)
	}
	t.Handed(records, gaps)
	if r.Breach() == nil {
		t.Finished(len(records))
	}
	r.served[e.Partition] = true
	r.counts[countGaps] += len(gaps)
}

// claimBefore takes a record that is not late for the claim that the one before it, or before its gap, was delivered.
func (t *tenure) claimBefore(records []judge.Record, gaps []judge.Gap, handed map[judge.Stamp]bool) {
	for _, r := range records {
		before := r.Stamp
		if i := slices.IndexFunc(gaps, func(g judge.Gap) bool { return g.Run == r.Run && g.Last == r.Seq-1 }); i >= 0 {
			before = gaps[i].Stamp
		}
		before.Seq--
		if !r.Late && !handed[before] {
			t.Claims(before)
		}
	}
}

func (r *replay) streamName(s checkpoint.Stream, partition int32, seq uint64) judge.Stamp {
	return r.nameOf(stamp.Stamp{Producer: s.Producer, Epoch: s.Epoch, Seq: seq}, partition)
}

func covers(s checkpoint.Stream, seq uint64) bool {
	return seq <= s.Mark && !slices.ContainsFunc(s.Gaps, func(g checkpoint.Range) bool { return g.First <= seq && seq <= g.Last })
}

func (r *replay) commit(e event) {
	cp, err := checkpoint.Decode(e.Commit.Metadata)
	if err != nil {
		r.Fail("P2", "cluster %c took the commit %q: %v", 'a'+e.Commit.Cluster, e.Commit.Metadata, err)
	}
	streams := map[int]checkpoint.Stream{}
	for _, s := range cp.Streams {
		streams[r.streamName(s, e.Partition, 0).Run] = s
	}
	covered := func(s judge.Stamp) bool { return s.Partition == int(e.Partition) && covers(streams[s.Run], s.Seq) }
	r.CommittedStamps(e.Commit.Cluster, covered)
	r.secure(e.Commit.Cluster, e.Partition, covered)
	r.counts[countCommits]++
}

// trouble tells of the faults that a limit of P2 speaks of. A writer's are no excuse for anything, bar its crash.
func (r *replay) trouble(f fault) {
	r.faults[f.kind()]++
	if f.Cue != "" {
		r.faults[f.kind()+", which "+string(f.Cue)]++
	}
	switch {
	case f.Role == broker:
		r.Troubled(judge.Outage, f.Cluster, f.Lasts)
	case !cast[f.Role].member:
	case f.onLink():
		r.Troubled(judge.Hidden, f.Cluster, f.Lasts)
	case f.Harm == frozen:
		r.Troubled(judge.Stopped, 0, f.Lasts)
	}
}
