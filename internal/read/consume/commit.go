package consume

import (
	"math"
	"time"

	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/read/lanes"
	"github.com/dualkafka/dualkafka/internal/read/ownership"
)

const (
	// KeepAlive is how often an idle partition's checkpoint is written anyway. Brokers expire offsets after 7 days.
	KeepAlive = time.Hour
	// ReleasePatience bounds the wait for a cluster that answers, but does not take a release.
	ReleasePatience = 10 * time.Second
)

// A Commit is a partition's offset on one cluster, or checkpoint.NoOffset, and its metadata.
type Commit struct {
	Offset   int64
	Metadata string
}

// sealed is a partition's latest checkpoint, ready for both clusters. It is never changed.
type sealed struct {
	whole checkpoint.Checkpoint

	// What it was made from.
	steps, work uint64
	witnesses   [2]checkpoint.Witness
	at          lanes.Time
}

// work counts the records that the application has finished, if that many of the last batch are.
func (p *Partition[P]) work(finished int) uint64 {
	return p.past.Delivered + p.merge.Counts().Delivered - uint64(p.size-finished)
}

func (p *Partition[P]) snapshot(finished int) checkpoint.Checkpoint {
	cp := p.resume.Checkpoint
	cp.Lanes, cp.Streams = p.merge.Snapshot(finished)
	cp.IDs = p.merge.IDs()
	for c := range cp.Lanes {
		if scanned := c < len(p.lanes) && p.lanes[c].placed() && p.lanes[c].fetched < cp.Lanes[c].Offset; !scanned {
			cp.Lanes[c].Witness = p.resume.Lanes[c].Witness
		}
	}
	return cp
}

// AfterBatch returns the checkpoint that follows what was last handed out, for the application to keep. It needs a Merge.
func (p *Partition[P]) AfterBatch() []byte {
	cp := p.snapshot(p.out.to)
	cp.Version = checkpoint.Version{}
	text, _ := cp.Encode(math.MaxInt32)
	return []byte(text)
}

func (p *Partition[P]) seal(now lanes.Time) {
	steps, finished, releasing := p.merge.Steps(), p.done(), p.claimant.Releasing()
	s, work := &p.sealed, p.work(finished)
	witnesses := [2]checkpoint.Witness{p.resume.Lanes[0].Witness, p.resume.Lanes[1].Witness}
	unchanged := s.steps == steps && s.work == work && s.witnesses == witnesses
	if s.whole.Counter > 0 && unchanged && s.whole.Released == releasing && now-s.at < KeepAlive {
		return
	}
	p.resume.Counter++
	p.resume.Released = releasing
	*s = sealed{whole: p.snapshot(finished), steps: steps, work: work, witnesses: witnesses, at: now}
	p.shell.Notify(Checkpointed, Both)
}

// A Draft is a checkpoint that one cluster does not have yet. It shares nothing that the Partition will change.
type Draft struct {
	sealed
	cluster int
	last    checkpoint.OverflowRef // of the cluster's commit
}

// Uncommitted returns the checkpoint that a cluster does not have yet, if it can be given it.
func (p *Partition[P]) Uncommitted(c int, view View, now lanes.Time) (_ Draft, ok bool) {
	l := &p.lanes[c]
	if !p.claimant.MayCommit(c) || !l.placed() || l.commitState(view) != takenIn || !view.Reachable {
		return Draft{}, false
	}
	p.seal(now)
	return Draft{p.sealed, c, l.overflow}, p.claimant.Committed(c) != p.sealed.whole.Version
}

// A Write is one partition's part of a commit.
type Write struct {
	Commit
	checkpoint.Version
	// LeftOut counts the streams that it has no room for.
	LeftOut int

	cluster  int
	overflow checkpoint.OverflowRef
	work     uint64
}

// A Fitted is a Draft that has been cut to fit in a commit.
type Fitted struct {
	// Overflow has the streams that do not fit, or is nil. Ref is to point to it: unless the cluster has that very overflow,
	// the shell stores it and fills in the Chunks.
	Overflow []byte
	Ref      checkpoint.OverflowRef

	draft            Draft
	head             checkpoint.Checkpoint
	limit, forgotten int
}

// Fit cuts the checkpoint to at most limit bytes of metadata, if that can be done.
func (d Draft) Fit(limit int) *Fitted {
	f := &Fitted{draft: d, limit: limit}
	f.head, f.Overflow, f.forgotten = d.whole.Split(limit)
	switch {
	case f.Overflow == nil:
	case d.last.Holds(f.Overflow):
		f.Ref = d.last
	default:
		f.Ref = d.last.Next(f.Overflow)
	}
	return f
}

// Unstored reports whether there is an overflow that the cluster does not have.
func (f *Fitted) Unstored() bool { return f.Overflow != nil && len(f.Ref.Chunks) == 0 }

// Encode makes the commit. The streams of an overflow that is still unstored are left out.
func (f *Fitted) Encode() Write {
	d, cp, forgotten := f.draft, f.head, f.forgotten
	cp.OverflowRef = f.Ref
	if f.Unstored() {
		cp, forgotten = d.whole, 0
	}
	metadata, leftOut := cp.Encode(f.limit)
	return Write{Commit{cp.Lanes[d.cluster].Offset, metadata}, cp.Version, forgotten + leftOut, d.cluster, cp.OverflowRef, d.work}
}

// StillClaims reports whether a write may still be sent: the partition can change hands while it is encoded.
func (p *Partition[P]) StillClaims(w Write) bool {
	return p.claimant.MayCommit(w.cluster) && p.resume.Claim == w.Claim && p.lanes[w.cluster].takenIn != 0
}

// Wrote says that the cluster has taken a write. It reports whether streams have just begun to be left out.
func (p *Partition[P]) Wrote(w Write, now lanes.Time) (cramped bool) {
	cramped = w.LeftOut > 0 && p.leftOut == 0
	p.claimant.Wrote(w.cluster, w.Version, now)
	p.lanes[w.cluster].overflow, p.saved, p.leftOut = w.overflow, max(p.saved, w.work), w.LeftOut
	p.lanes[w.cluster].saved = w.work
	if w.Released || p.cfg.Merge.Pipelined {
		p.shell.Wake()
	}
	return cramped
}

// AwaitsRelease reports whether a member that is leaving, and has waited so long for its last commits, is to wait on: only
// for a cluster that answers and is yet to take the release. unsaved says that no cluster has all of the work.
func (p *Partition[P]) AwaitsRelease(waited time.Duration, now lanes.Time) (wait, unsaved bool) {
	p.Update(now)
	if p.claimant.State(now) != ownership.Releasing {
		return false, false
	}
	patience := ReleasePatience
	unsaved = p.saved < p.work(p.done())
	if unsaved {
		// After an outage, a cluster admits its members again only when their old sessions have ended.
		patience += p.cfg.Group.Session
	}
	for c := range p.lanes {
		if p.claimant.Lacks(c) && p.claimant.Awaits(c, now-waited, now) {
			return true, unsaved
		}
		// A cluster that has just come back serves records before its coordinator answers.
		if view := p.shell.View(c); unsaved && view.Serves && !view.Denies && waited < ReleasePatience {
			return true, unsaved
		}
	}
	return p.claimant.Access != [2]ownership.Access{ownership.Out, ownership.Out} && waited < patience, unsaved
}
