package consume

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/read/lanes"
	"github.com/dualkafka/dualkafka/internal/read/ownership"
)

const (
	// lookupPatience is how long a partition waits at its start for a cluster that answers surveys but not for its
	// commit, as while its coordinator loads. Going on without it may repeat what only its checkpoint covers.
	lookupPatience = 15 * time.Second
	// fetchPatience is how long a lane may show nothing after a failed fetch before it counts as lost.
	fetchPatience = 5 * time.Second
	// unownedTime is how long a partition may be nobody's before that is news. It spans several reads of all commits.
	unownedTime = 15 * time.Second
)

// Config is fixed for the life of a Partition, but for its Start.
type Config struct {
	// Group is zero outside one.
	Group ownership.Config
	// Merge is that of each merge. Its Limits come from the Budget, which all of a member's partitions share.
	Merge  lanes.Config
	Budget *Budget
	// Without a checkpoint, the partition is read from where its group began if Latest is set, or else from the Start.
	Latest bool
	Start
	// Added says that the partition is newer than the group, so that Latest must not skip any of it.
	Added bool
	// UntilEnd drops what is written to a lane after it was placed.
	UntilEnd bool
}

// A Start is a place in a partition. The zero Start is its earliest record.
type Start struct {
	// Since is a time in Unix ms. It is compared with the records' timestamps or, with ByWriter, their writers' times.
	Since    int64
	ByWriter bool
	// Back is how many offsets before that each lane begins.
	Back int64
}

// A Partition is one partition, as a member consumes it. Every member has one for each partition, and it has a merge
// only while it is that member's. P is the payload of its records.
type Partition[P any] struct {
	cfg       Config
	id        ownership.Partition
	shell     Shell
	created   lanes.Time
	watchedAt lanes.Time

	claimant     *ownership.Claimant
	group        ownership.GroupView // as the member has it, before lost lanes are counted out
	state        ownership.State
	stateSince   lanes.Time
	lookupsSince lanes.Time // since when lookups are awaited; 0 while it is not wanted
	unownedAt    lanes.Time // since when it has been nobody's, or 0
	lanes        []lane
	account      account
	backlog      backlog
	meanCost     int // of the last records pushed

	merge   *lanes.Partition[P]
	started lanes.Time
	fresh   bool // nothing was delivered before, so streams may well be met past their heads
	size    int  // of the last batch
	out     handout
	resume  checkpoint.Resumption // but for the witnesses, the lanes and the streams are in merge
	past    lanes.Counts          // of the merges before this one
	sealed  sealed
	leftOut int    // streams missing from the last checkpoint that a cluster took
	saved   uint64 // the work of the last checkpoint that a cluster took
	pipeline
}

// A lane is what the partition knows of one cluster: its commit, and the fetching of its log.
type lane struct {
	commit   Commit // as last read
	overflow checkpoint.OverflowRef
	lookup   *Lookup // made, and not yet taken in
	takenIn  uint64  // the View's Revision when the commit was, or 0 if another has written it since
	empty    bool    // the log was, and has shown nothing since
	saved    uint64  // the work of the last checkpoint that it took

	lostAt lanes.Time // 0 while the lane can be read
	fetch
}

// New returns an idle Partition.
func New[P any](cfg Config, id ownership.Partition, shell Shell, now lanes.Time) *Partition[P] {
	return &Partition[P]{
		cfg: cfg, id: id, shell: shell, created: now, claimant: ownership.NewClaimant(cfg.Group, id),
		lanes: make([]lane, cfg.Merge.Lanes), account: account{id: id, wake: shell.Wake},
	}
}

// StartAt replaces the Start, for the next time that the partition is the member's.
func (p *Partition[P]) StartAt(start Start) { p.cfg.Start = start }

// Update brings the claimant up to date with the member and the lanes. It returns whose the partition should be.
func (p *Partition[P]) Update(now lanes.Time) ownership.Assignment {
	p.group = p.shell.GroupView(now)
	p.haltUnsure(now)
	p.findLost(now)
	group := p.group
	if p.shell.Stopping() {
		group.Assignment = ownership.Leaving
	}
	var resumable bool
	for c := range p.lanes {
		if l := &p.lanes[c]; !l.placed() && l.lostAt != 0 {
			group.Access[c] = ownership.Out // there is no offset to commit
		}
		resumable = resumable || p.haltCanEnd(c)
	}
	if group != p.claimant.GroupView || resumable {
		p.shell.Wake()
	}
	p.claimant.Update(group, now)
	p.unownedAt = ownership.Since(p.unownedAt, p.cfg.Group.Owner != "" && p.claimant.Unowned(), now)
	return p.group.Assignment
}

// findLost works out which lanes are lost.
func (p *Partition[P]) findLost(now lanes.Time) {
	for c := range p.lanes {
		l, view := &p.lanes[c], p.shell.View(c)
		failedAt := l.failedAt
		if l.lostAt == 0 {
			failedAt = max(failedAt, view.ThrottledAt) // its records may be queued behind others
		}
		lost := !view.Connecting && !view.Serves || l.fetchErr != nil && now-failedAt > fetchPatience
		if !l.placed() && l.lookup == nil && p.lookupsSince != 0 {
			lost = lost || now-p.lookupsSince > lookupPatience || p.group.Access[c] == ownership.Out
		} else if l.isHalted() {
			lost = lost || now-l.haltedAt > lookupPatience && !p.haltCanEnd(c)
		}
		l.lostAt = ownership.Since(l.lostAt, lost, min(now, max(view.Since, p.created)))
	}
}

// Step does what needs no call to the application, and reports whether the State has changed. It runs between batches.
// wall dates a new generation.
func (p *Partition[P]) Step(now lanes.Time, wall time.Time) (changed bool) {
	p.Update(now)
	if err := p.reconcile(p.claimant.State(now), now, wall); err != nil {
		p.shell.Fail(err)
		p.Update(now)
	}
	state := p.claimant.State(now)
	changed = state != p.state
	if changed {
		p.state, p.stateSince = state, now
		for c := range p.lanes {
			p.shell.Refresh(c)
		}
	}
	if p.merge != nil {
		p.regulate(now)
	}
	return changed
}

func (p *Partition[P]) reconcile(state ownership.State, now lanes.Time, wall time.Time) error {
	if p.claimant.Owns() || p.claimant.Releasing() {
		err := p.takeIn(now, wall)
		p.endHalts(now)
		if err == nil && p.claimant.Outbid() && p.allTakenIn() {
			p.shell.Notify(Outbidding, Both)
			p.resume.Claim = p.claimant.Newest().Claim
			p.claim(now)
		}
		return err
	}
	if p.shell.Stopping() {
		return nil // the merge goes on showing where it ended
	}
	if p.merge != nil || state != ownership.Claiming {
		p.dropMerge(now)
		p.lookupsSince, p.leftOut, p.saved = 0, 0, p.past.Delivered
		for c := range p.lanes {
			p.lanes[c].takenIn, p.lanes[c].lookup = 0, nil
		}
	}
	if state != ownership.Claiming {
		return nil
	}
	p.lookupsSince = cmp.Or(p.lookupsSince, now)
	return p.start(now, wall)
}

// allTakenIn reports whether nothing that the claimant has read is yet to be added to the merge.
func (p *Partition[P]) allTakenIn() bool {
	for c := range p.lanes {
		if p.claimant.Access[c] != ownership.Out && p.lanes[c].takenIn == 0 {
			return false
		}
	}
	return true
}

func (p *Partition[P]) claim(now lanes.Time) {
	p.resume.Width = cmp.Or(p.resume.Width, p.shell.Width()) // an adopted offset has none
	p.resume.Version, p.sealed = checkpoint.Version{Claim: p.claimant.Claim(p.resume.Claim, now)}, sealed{}
	for c := range p.lanes {
		if p.claimant.JustRead(c, now) {
			p.shell.Commit(c)
		}
	}
}

// State returns the state that the last Step found, and since when it has lasted.
func (p *Partition[P]) State() (_ ownership.State, since lanes.Time) { return p.state, p.stateSince }

// Owns reports whether the member has claimed the partition, and neither released nor lost it.
func (p *Partition[P]) Owns() bool { return p.claimant.Owns() }

// Owner returns the owner that the newest commit names.
func (p *Partition[P]) Owner() string { return p.claimant.Newest().Owner }

// Unowned reports whether the group's commits have long shown that no member has the partition.
func (p *Partition[P]) Unowned(now lanes.Time) bool {
	return p.unownedAt != 0 && now-p.unownedAt > unownedTime
}

// Release says that the member will deliver no more.
func (p *Partition[P]) Release() { p.claimant.Release() }

// Close gives the partition's memory back, and forgets a release that no cluster has taken. It returns the last Counts.
// The Shell must be Stopping.
func (p *Partition[P]) Close(now lanes.Time) lanes.Counts {
	p.dropMerge(now)
	p.claimant = ownership.NewClaimant(p.cfg.Group, p.id)
	return p.past
}

// MustCommit reports whether a cluster is yet to take the claim or the release, for which others wait.
func (p *Partition[P]) MustCommit(c int) bool { return p.claimant.MustCommit(c) }

// OutOfReach reports whether the partition is not being read, and no cluster would let it be.
func (p *Partition[P]) OutOfReach() bool {
	return p.merge == nil && !slices.ContainsFunc(p.claimant.Access[:len(p.lanes)], func(a ownership.Access) bool { return a != ownership.Out })
}

// Merge returns the merge, to be read only; or nil while the partition is another's.
func (p *Partition[P]) Merge() *lanes.Partition[P] { return p.merge }

// Resumption returns what the merge went on from, without its streams.
func (p *Partition[P]) Resumption() checkpoint.Resumption { return p.resume }

// Lookup returns the lookup of a cluster that is yet to be taken in, or nil.
func (p *Partition[P]) Lookup(c int) *Lookup { return p.lanes[c].lookup }

// Counts returns the totals of all its merges. Forgotten includes the streams that the last commit had no room for.
func (p *Partition[P]) Counts() lanes.Counts {
	if p.merge == nil {
		return p.past
	}
	counts := p.past.Plus(p.merge.Counts())
	counts.Forgotten += uint64(p.leftOut)
	return counts
}

// Check returns an invariant that is broken, if any is, of the Partition, its claimant or its merge. It is for tests and
// the simulator.
func (p *Partition[P]) Check() error {
	claimed := p.claimant.Owns() || p.claimant.Releasing()
	switch {
	case p.merge == nil && (claimed || slices.ContainsFunc(p.lanes, func(l lane) bool { return l.placed() })):
		return errors.New("a partition is claimed or fetched without a merge")
	case p.merge == nil:
		return p.claimant.Check()
	case claimed && p.resume.Owner != p.cfg.Group.Owner:
		return errors.New("the next checkpoint would name another owner")
	case p.sealed.work > p.work(p.done()):
		return errors.New("a checkpoint covers records that are not finished")
	}
	for c, l := range p.lanes {
		if l.placed() && p.merge.Offset(c) > l.fetched {
			return errors.New("the merge is past what was fetched")
		}
	}
	return cmp.Or(p.claimant.Check(), p.merge.Check())
}
