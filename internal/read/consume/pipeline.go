package consume

import "github.com/dualkafka/dualkafka/internal/read/lanes"

// mostUndoable bounds what a merge keeps for unfinished records. An application has its own bound on those that it is
// given, but never sees the ones that are dropped among them for their ids.
const mostUndoable = 2 << 20

// A pipeline is what a Pipelined merge has handed out. It is zero for any other.
type pipeline struct {
	unfinished int
	awaited    uint64 // the work that the application waits to see committed
	// outdated says that a cluster's commit has news, for which the merge must start again.
	outdated bool
}

// lent reports whether the application has records that it may yet finish.
func (p *Partition[P]) lent() bool { return p.unfinished > 0 && p.claimant.Owns() }

func (p *Partition[P]) saturated() bool { return p.merge.Undoable() >= mostUndoable }

// Outdated reports whether the application is to Release the partition, as if it were revoked. The merge would otherwise start
// again, and repeat what is unfinished.
func (p *Partition[P]) Outdated() bool { return p.outdated }

// done returns how much of the last batch a checkpoint may cover. It is negative while earlier records are unfinished.
func (p *Partition[P]) done() int { return p.Finished() - p.unfinished }

// Finish says that the next n records of a Pipelined merge are finished, and has that committed at once.
func (p *Partition[P]) Finish(n int, now lanes.Time) {
	p.unfinished -= n
	p.merge.Finish(p.done())
	if p.cfg.Group.Owner == "" {
		return
	}
	p.awaited = p.work(p.done())
	for c := range p.lanes {
		if p.claimant.JustRead(c, now) {
			p.shell.Commit(c)
		} else {
			p.shell.Refresh(c)
		}
	}
}

// CommitDue reports whether a cluster's next commit is not to wait for the interval, since someone waits for it.
func (p *Partition[P]) CommitDue(c int) bool { return p.MustCommit(c) || p.lanes[c].saved < p.awaited }

// Progress is how far a merge has got.
type Progress struct {
	// Saved counts its first records that a cluster has a checkpoint for.
	Saved int64
	// Behind is about how many records are yet to be handed out. It is 0 only if the merge has caught up: it holds none, and
	// each lane that is not lost has been read to its end.
	Behind int64
	// PastStart says that it has handed out all that those lanes had when they were placed.
	PastStart bool
	// Saturated says that it hands out no more until some are finished.
	Saturated bool
}

// Progress needs a Merge.
func (p *Partition[P]) Progress() Progress {
	progress := Progress{Saved: max(int64(p.saved)-int64(p.past.Delivered), 0), Saturated: p.saturated()}
	var some bool
	atEnds, pastStart := p.merge.Drained(), true
	for c := range p.lanes {
		if l := &p.lanes[c]; l.lostAt == 0 {
			some, progress.Behind = true, max(progress.Behind, p.Lag(c))
			atEnds = atEnds && l.state == fetching && p.merge.AtEnd(c)
			pastStart = pastStart && l.state == fetching && p.merge.Passed(c, l.stopAt)
		}
	}
	progress.Behind, progress.PastStart = max(progress.Behind, 1), some && pastStart
	if some && atEnds {
		progress.Behind = 0
	}
	return progress
}
