package consume

import (
	"cmp"
	"time"

	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/read/lanes"
)

// quietStart is how long a consumer without a checkpoint counts as having just started, so that the missing heads of
// streams go unreported.
const quietStart = time.Minute

// A Lookup is all that a cluster has to say before a lane can be placed in it.
type Lookup struct {
	checkpoint.Commit
	// Revision is that of the View in which it was made.
	Revision   uint64
	Start, End int64
	// AtSince is the offset of the time Since, in Unix ms.
	Since, AtSince int64
	// GroupStart is what other consumers' checkpoints say of the topic, if it has any.
	GroupStart *GroupStart
}

// A GroupStart is where a group began with a topic: at a time in Unix ms, when it had so many partitions.
type GroupStart struct {
	Since int64
	Width int32
}

// Earlier returns the start that skips no more than either. Each may be nil.
func (o *GroupStart) Earlier(other *GroupStart) *GroupStart {
	if o == nil || other == nil {
		return cmp.Or(o, other)
	}
	return &GroupStart{min(o.Since, other.Since), min(o.Width, other.Width)}
}

// A DeniedError means that a partition would have to start past its earliest record, while a cluster that may have the
// group's only checkpoint refuses to show it. Unlike an outage, that does not pass by itself.
type DeniedError struct{ Cluster int }

func (*DeniedError) Error() string {
	return "it may have the group's only checkpoint, so a start past the earliest record could skip records"
}

// start resumes from the clusters' commits and claims the partition, once those that answer have been looked up.
func (p *Partition[P]) start(now lanes.Time, wall time.Time) (err error) {
	var commits [2]*checkpoint.Commit
	var others *GroupStart
	for c, l := range p.lanes {
		if l.lookup != nil {
			commits[c], others = &l.lookup.Commit, others.Earlier(l.lookup.GroupStart)
		} else if l.lostAt == 0 && (p.cfg.Group.Owner != "" || p.cfg.Latest) {
			// The silent cluster may have the newer checkpoint; and its end must be taken before records are missed.
			return nil
		}
	}
	if commits == [2]*checkpoint.Commit{} {
		return nil
	}
	if p.resume, err = checkpoint.Resume(commits, wall); err != nil {
		return err
	}
	atEnd := false
	if !p.resume.Found {
		var from GroupStart
		from, atEnd = p.groupStart(others, now)
		p.resume.Since, p.resume.Width = from.Since, from.Width
		for c := range p.lanes {
			if p.cfg.Group.Owner != "" && from.Since > 0 && (others == nil || !p.cfg.Latest) && commits[c] == nil && p.shell.View(c).Denies {
				return &DeniedError{c}
			}
		}
	}
	p.shell.Notify(Resumed, Both)
	p.started = now
	p.restart(now)
	p.claim(now)
	for c := range p.lanes {
		switch v := p.lanes[c].lookup; {
		case v == nil:
		case p.resume.Lanes[c].Beyond(v.End):
			// The end may have been listed before the other cluster's checkpoint was made. Only a later one can show
			// that the log went back.
			p.lookUpAgain(c, now)
		case atEnd:
			v.Since, v.AtSince = p.resume.Since, v.End
			fallthrough
		default:
			p.place(c, v, now)
		}
	}
	return nil
}

// groupStart says where to start without a checkpoint. Latest means when the group began, which other members'
// checkpoints may tell. Only for the first partitions of the first member is that the lanes' present ends.
func (p *Partition[P]) groupStart(others *GroupStart, now lanes.Time) (_ GroupStart, atEnd bool) {
	switch width := p.shell.Width(); {
	case !p.cfg.Latest:
		return GroupStart{p.cfg.Since, width}, false
	case p.cfg.Added || others != nil && p.id.Number >= others.Width:
		return GroupStart{0, width}, false
	case others != nil:
		return *others, false
	default:
		return GroupStart{p.created.Milliseconds(), width}, now-p.created < lookupPatience && !p.shell.Rebalanced()
	}
}

// restart replaces the merge with one made from p.resume. Its lanes have yet to be placed.
func (p *Partition[P]) restart(now lanes.Time) {
	cfg := p.cfg.Merge
	p.fresh = p.resume.Fresh()
	if p.fresh && p.resume.Since > 0 {
		cfg.QuietUntil = now + quietStart
	}
	p.dropMerge(now)
	p.merge = lanes.New[P](cfg, p.resume.Checkpoint, now)
	p.resume.Streams = nil
	p.settle(now)
}

func (p *Partition[P]) dropMerge(now lanes.Time) {
	if p.merge == nil {
		return
	}
	p.shell.Notify(Dropping, Both)
	p.past = p.past.Plus(p.merge.Counts())
	p.merge, p.size, p.out, p.sealed = nil, 0, handout{}, sealed{}
	p.backlog, p.pipeline = backlog{}, pipeline{}
	p.cfg.Budget.close(&p.account, now)
	for c := range p.lanes {
		p.lanes[c].fetch = fetch{id: p.lanes[c].id}
		p.setFetch(c, StopFetching)
	}
}

// takeIn takes in the commits of clusters that have come back, or have changed.
func (p *Partition[P]) takeIn(now lanes.Time, wall time.Time) error {
	for c := range p.lanes {
		l := &p.lanes[c]
		v := l.lookup
		if v == nil || p.outdated && p.lent() {
			continue
		}
		p.resume.Checkpoint = p.snapshot(p.done())
		before, claim, after, other := p.resume.Lanes, p.resume.Claim, p.resume, 1-c
		news, err := after.TakeIn(c, v.Commit, wall)
		news = news || after.Lanes[other] != before[other]
		if err == nil && news && p.lent() {
			p.outdated, p.resume.Streams = true, nil
			continue
		}
		p.resume = after
		if err != nil {
			return err
		}
		p.shell.Notify(TookIn, c)
		if news {
			p.shell.Notify(Restarting, c)
			p.restart(now)
			if p.resume.Claim != claim {
				p.claim(now)
			}
			if other < len(p.lanes) {
				p.lookUpAgain(other, now)
			}
		}
		p.resume.Streams = nil
		if l.placed() && p.resume.Lanes[c] == before[c] {
			if l.endBehind && v.End <= l.end {
				p.Halt(c, now)
				l.state, l.endBehind = wentBack, false
			}
			l.takenIn, l.lookup = v.Revision, nil
			p.shell.Refresh(c)
			continue
		}
		p.place(c, v, now)
	}
	return nil
}

// Keep goes on from the application's checkpoint instead of the group's.
func (p *Partition[P]) Keep(kept []byte, now lanes.Time) error {
	if err := p.resume.Keep(kept); err != nil {
		return err
	}
	p.restart(now)
	for c := range p.lanes {
		p.lookUpAgain(c, now)
	}
	return nil
}

func (p *Partition[P]) lookUpAgain(c int, now lanes.Time) {
	p.lanes[c].takenIn, p.lanes[c].lookup, p.lookupsSince = 0, nil, now
	p.shell.Refresh(c)
}

// place starts a lane at its checkpoint, or where a new group would.
func (p *Partition[P]) place(c int, v *Lookup, now lanes.Time) {
	l, at := &p.lanes[c], &p.resume.Lanes[c]
	if p.resume.DecodeErrs[c] != nil {
		p.shell.Notify(NoCheckpoint, c)
	}
	switch {
	case !at.Placed() && v.Since != p.resume.Since:
		p.lookUpAgain(c, now) // now that the time to look up is known
		return
	case !at.Placed():
		v.AtSince = max(v.AtSince-p.cfg.Back, v.Start)
		*at = checkpoint.LaneAt(v.Identity, v.AtSince, v.Start)
	case at.Beyond(v.End):
		p.shell.Notify(WentBack, c)
	case at.Offset < v.Start:
		p.shell.Trimmed(c, at.Offset, v.Start-1)
	}
	*at = at.Within(v.Start, v.End)
	if len(p.lanes) == 1 || p.lanes[1-c].empty {
		at.Unscanned = 0
	}
	var quietBelow int64
	if p.fresh && now-p.started < quietStart {
		quietBelow = v.End
	}
	l.fetched = p.merge.Place(c, *at, quietBelow)
	if l.fetched < at.Offset {
		p.shell.Notify(Scanning, c)
	}
	p.shell.Notify(Placed, c)
	l.takenIn, l.lookup = v.Revision, nil
	l.start, l.end, l.stopAt = v.Start, v.End, v.End
	l.recall = p.resume.IDs.Recall
	p.offer(c)
	p.shell.Refresh(c)
}
