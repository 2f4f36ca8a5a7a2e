package ownership

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
)

const (
	// claimWait, with two round trips added, outlasts a rival's way from its read to its write.
	claimWait = 250 * time.Millisecond
	// freshTime is how long after a read a claim may be written without another. It is well within claimWait.
	freshTime = 100 * time.Millisecond
	// claimPatience is how long a claim or a release that one cluster has waits for the other, unless that is Busy.
	claimPatience = 2 * time.Second
	// unseenTerms is how many claims a cluster that does not answer may have taken last, and the other not. A claim
	// made without it skips that many terms, or one of those would oust the owner when the cluster comes back.
	unseenTerms = 16
)

// A State is how far a member is with a partition, and so what it is to do.
type State int

// The states, as the package comment draws them.
const (
	Idle       State = iota // keep nothing of the partition
	Waiting                 // read the commits and the roster often
	Claiming                // resume from the commits last read, and call Claim
	Confirming              // read the commits often, and deliver nothing
	Serving                 // deliver
	Revoking                // finish what is under way, and call Release
	Releasing               // keep the checkpoint until the release is written
)

// A claimState is what has become of the member's last claim. The State follows from it and the GroupView.
type claimState int

const (
	noClaim     claimState = iota // none was made, or it was handed over or lost
	unconfirmed                   // it is yet to be read back
	confirmed
	released  // after it was confirmed
	withdrawn // released before it was confirmed
)

// A commit is one cluster's, as far as the Claimant knows.
type commit struct {
	version       checkpoint.Version
	seen          bool
	readAt, took  Time    // when the last read began, and how long it took
	lag           Time    // the longer of that and the time of the read before
	before, after *Roster // from before and after that read
	wroteAt       Time
	busyAt        Time // when the cluster last was Busy
	claimedAt     Time // when it took the claim; 0 if it does not have it
	released      bool
}

// A Claimant gets one partition for its member, and gives it up. One with the zero Config is outside any group: it
// needs no commits, and serves whenever the partition is Mine.
type Claimant struct {
	cfg       Config
	partition Partition

	GroupView
	commits   [2]commit
	claim     claimState
	mine      checkpoint.Claim
	base      checkpoint.Version // the newest that the claim was made over
	since     Time               // when it began to want the partition, or claimed it
	changedAt Time               // when a commit was last seen to change
	// highestTerm is the highest ever read. It outlives the commit of a cluster that dies, whose claim may have
	// skipped unseenTerms too.
	highestTerm uint64
}

// NewClaimant returns a Claimant that has read nothing.
func NewClaimant(cfg Config, p Partition) *Claimant { return &Claimant{cfg: cfg, partition: p} }

// Update takes in the member's present view of the group.
func (cl *Claimant) Update(view GroupView, now Time) {
	if cl.claim == noClaim && view.Assignment == Mine && cl.Assignment != Mine {
		cl.since = now
	}
	cl.GroupView = view
	for c, access := range cl.Access {
		if access == Out {
			cl.commits[c] = commit{released: cl.commits[c].released}
		} else if cl.Busy[c] {
			cl.commits[c].busyAt = now
		}
	}
}

// Read takes in the version of cluster c's commit, which is zero if that is no checkpoint, and any roster that was read
// after its claim was first seen. It reports false if the read began before the Claimant's own write, and so is void.
func (cl *Claimant) Read(c int, v checkpoint.Version, roster *Roster, began, now Time) bool {
	k := &cl.commits[c]
	if began <= k.wroteAt && !v.Beats(k.version) {
		return false
	}
	if v != k.version {
		cl.changedAt, cl.highestTerm = now, max(cl.highestTerm, v.Term)
	}
	k.version, k.seen, k.readAt = v, true, began
	k.took, k.lag = now-began, max(now-began, k.took)
	k.before, k.after = k.after, roster
	if v.Claim != cl.mine {
		k.claimedAt = 0
	} else if cl.claim != noClaim && k.claimedAt == 0 {
		k.claimedAt = now
	}
	if cl.lostTo(v, roster) {
		cl.claim, cl.since = noClaim, now
	}
	return true
}

// lostTo reports whether a commit shows that the partition is another's now.
func (cl *Claimant) lostTo(v checkpoint.Version, roster *Roster) bool {
	switch cl.claim {
	case unconfirmed, withdrawn:
		// Even to a lesser rival, who may be serving by the time our own write lands.
		return v.Claim != cl.mine && v.Beats(cl.base)
	case confirmed:
		// A newer claim that has ended is taken in, and outbid by Claim.
		alive := !v.Released && roster != nil && roster.mayList(v.Owner)
		return cl.outbidBy(v) && !cl.named(v) && (alive || cl.cfg.Strict && v.Owner != "")
	default:
		return cl.claim == released && cl.outbidBy(v)
	}
}

func (cl *Claimant) outbidBy(v checkpoint.Version) bool {
	return v.Claim != cl.mine && v.Beats(checkpoint.Version{Claim: cl.mine})
}

// Wrote says that cluster c has taken a checkpoint.
func (cl *Claimant) Wrote(c int, v checkpoint.Version, now Time) {
	k := &cl.commits[c]
	k.version, k.wroteAt = v, now
	if v.Claim == cl.mine {
		k.released, k.claimedAt = v.Released, cmp.Or(k.claimedAt, now)
	}
}

// State ends a wait that is over, and returns the state that follows.
func (cl *Claimant) State(now Time) State {
	if cl.claim == unconfirmed && cl.readBack(now) {
		cl.claim = confirmed
	}
	if cl.Releasing() && cl.handedOver(now) {
		cl.claim, cl.since = noClaim, now
	}
	switch {
	case cl.claim == noClaim:
		return cl.unclaimedState(now)
	case cl.Releasing():
		return Releasing
	case cl.Assignment == Theirs || cl.Assignment == Leaving:
		return Revoking
	case cl.claim == unconfirmed || cl.outOfDate(now):
		return Confirming
	default:
		return Serving
	}
}

func (cl *Claimant) unclaimedState(now Time) State {
	newest := cl.Newest()
	// A checkpoint that names this member keeps all others out. It is claimed, only to be released.
	wanted := cl.Assignment == Mine || cl.Assignment == Theirs && cl.named(newest) && !newest.Released
	switch {
	case cl.cfg.Owner == "" && cl.Assignment == Mine:
		return Claiming
	case !wanted || !slices.Contains(cl.Access[:], Writable):
		return Idle
	case !cl.readSince(cl.since), !cl.free(newest) && !cl.releaseOverdue(newest, now), cl.releaseUnderWay(now):
		return Waiting
	default:
		return Claiming
	}
}

// Newest returns the newer of the clusters' commits.
func (cl *Claimant) Newest() checkpoint.Version {
	if cl.Committed(b).Beats(cl.Committed(a)) {
		return cl.Committed(b)
	}
	return cl.Committed(a)
}

// Committed returns the version of cluster c's commit.
func (cl *Claimant) Committed(c int) checkpoint.Version { return cl.commits[c].version }

// named reports whether the owner is this member, or an earlier process of the same static member.
func (cl *Claimant) named(v checkpoint.Version) bool {
	return v.Owner != "" && Listed(v.Owner) == Listed(cl.cfg.Owner)
}

// readSince reports whether each cluster that answers has been read since then.
func (cl *Claimant) readSince(t Time) bool {
	for c, k := range cl.commits {
		if cl.Access[c] == Unknown || cl.Access[c] != Out && (!k.seen || k.readAt < t) {
			return false
		}
	}
	return true
}

// free reports whether a commit has no owner to wait for.
func (cl *Claimant) free(v checkpoint.Version) bool {
	if v.Owner == "" || v.Released || cl.named(v) {
		return true
	}
	// An owner that is missing only after the read may have committed once more, and left.
	for c, k := range cl.commits {
		if cl.Access[c] != Out && (k.before.mayList(v.Owner) || k.after.mayList(v.Owner)) {
			return false
		}
	}
	return true
}

// releaseUnderWay reports whether a cluster may yet take a write of the last owner's, which would land on top of a claim.
func (cl *Claimant) releaseUnderWay(now Time) bool {
	pending := func(c int) bool { return !cl.free(cl.Committed(c)) && cl.Awaits(c, max(cl.since, cl.changedAt), now) }
	return pending(a) || pending(b)
}

// Awaits reports whether cluster c is still to be waited for, to take a write that was due since then.
func (cl *Claimant) Awaits(c int, since, now Time) bool {
	return (cl.Access[c] == Writable || cl.Busy[c]) && now < max(since, cl.commits[c].busyAt)+claimPatience
}

// releaseOverdue reports whether an owner has had more time to release the partition than any handler gets. Only its
// name is then left in the group: a static member that came back with other topics, or as a plain consumer.
// Where no roster can tell that an owner is gone, it gets a session.
func (cl *Claimant) releaseOverdue(v checkpoint.Version, now Time) bool {
	patience := cl.cfg.Session
	for c, k := range cl.commits {
		switch {
		case cl.Access[c] == Out:
		case k.after == nil || !k.after.Stable || k.after.Holders[cl.partition] == Listed(v.Owner):
			return false
		case k.after.Lists(v.Owner):
			patience = cl.cfg.MaxPoll + cl.cfg.Session
		}
	}
	return now-max(cl.since, cl.changedAt) > patience
}

// readBack reports whether the claim has been written, and has outlasted the wait for a rival's.
func (cl *Claimant) readBack(now Time) bool {
	var claimedAt [2]Time
	for c, k := range cl.commits {
		if k.claimedAt == 0 && cl.Awaits(c, cl.since, now) {
			return false
		}
		claimedAt[c] = k.claimedAt
	}
	return cl.cfg.Owner == "" || claimedAt != [2]Time{} && cl.readSince(cl.readBackFrom(claimedAt))
}

// readBackFrom returns from when reads can confirm a claim that the clusters took at those times.
func (cl *Claimant) readBackFrom(claimedAt [2]Time) Time {
	written := max(claimedAt[a], claimedAt[b])
	from := written + claimWait + 2*max(cl.commits[a].lag, cl.commits[b].lag)
	if cl.Steady && claimedAt[a] != 0 && claimedAt[b] != 0 {
		// The faster cluster settles it: after the wait there, one of two rivals has given way. The slower needs only
		// the time to take what that one had already sent.
		for c, k := range cl.commits {
			from = min(from, claimedAt[c]+claimWait+2*k.lag+cl.commits[1-c].lag)
		}
	}
	return max(from, written)
}

// ReadDelay returns how long a read of cluster c is to be put off. One that began now would be too early to confirm the
// claim, and would hold up the one that can.
func (cl *Claimant) ReadDelay(c int, now Time) time.Duration {
	if cl.claim != unconfirmed {
		return 0
	}
	var claimedAt [2]Time
	for c, k := range cl.commits {
		if cl.Access[c] == Writable {
			claimedAt[c] = cmp.Or(k.claimedAt, now)
		}
	}
	if delay := cl.readBackFrom(claimedAt) - now; 0 < delay && delay < cl.commits[c].took {
		return delay
	}
	return 0
}

// RoundTrip returns how long the last read of cluster c took.
func (cl *Claimant) RoundTrip(c int) time.Duration { return cl.commits[c].took }

// JustRead reports whether a read of cluster c has only just ended, so that a claim may follow it.
func (cl *Claimant) JustRead(c int, now Time) bool {
	k := &cl.commits[c]
	return k.seen && now < k.readAt+k.took+freshTime
}

// outOfDate reports whether the process has been stopped for so long that it may have been replaced.
func (cl *Claimant) outOfDate(now Time) bool {
	last := max(cl.commits[a].readAt, cl.commits[b].readAt)
	return cl.cfg.Owner != "" && last > 0 && now-last > cl.cfg.Session
}

// handedOver reports whether a cluster has the release, and none is to be waited for.
func (cl *Claimant) handedOver(now Time) bool {
	done := func(c int) bool {
		// A member that is to have the partition again resumes from the commits, so one in reach must have its release.
		// That one may yet die, so the other is waited for as it would be for the claim.
		other := &cl.commits[1-c]
		return !cl.Lacks(c) || cl.Assignment == Mine && cl.Access[1-c] != Out && other.released && !cl.Awaits(c, other.wroteAt, now)
	}
	return cl.cfg.Owner == "" || (cl.commits[a].released || cl.commits[b].released) && done(a) && done(b)
}

// Claim makes a claim that beats the one given, and all that were read of its generation: a later one must not be
// taken on without its contents. In any state but Claiming it renews the claim, after another's checkpoint was taken in.
func (cl *Claimant) Claim(over checkpoint.Claim, now Time) checkpoint.Claim {
	term := max(cl.highestTerm, cl.mine.Term, over.Term) + 1
	if cl.cfg.Clusters == 2 && slices.Contains(cl.Access[:], Out) {
		term += unseenTerms
	}
	cl.mine = checkpoint.Claim{Generation: over.Generation, Term: term, Owner: cl.cfg.Owner}
	cl.base, cl.since = cl.Newest(), now
	if cl.claim == noClaim {
		cl.claim = unconfirmed
	}
	for c := range cl.commits {
		cl.commits[c].claimedAt, cl.commits[c].released = 0, false
	}
	return cl.mine
}

// Outbid reports whether a cluster has a claim that beats the member's.
func (cl *Claimant) Outbid() bool { return cl.outbidBy(cl.Newest()) }

// Release says that the member will deliver no more. Its checkpoints are to say so from now on.
func (cl *Claimant) Release() {
	switch cl.claim {
	case unconfirmed:
		cl.claim = withdrawn
	case confirmed:
		cl.claim = released
	}
}

// Owns reports whether the member has claimed the partition, and neither released nor lost it.
func (cl *Claimant) Owns() bool { return cl.claim == unconfirmed || cl.claim == confirmed }

// Releasing reports whether the member's checkpoints are to be marked as released.
func (cl *Claimant) Releasing() bool { return cl.claim == released || cl.claim == withdrawn }

// Unowned reports whether the commits show that nobody has the partition.
func (cl *Claimant) Unowned() bool {
	if cl.commits[a].after.heldByPlain(cl.partition) || cl.commits[b].after.heldByPlain(cl.partition) {
		return false // it commits no checkpoint
	}
	return cl.claim == noClaim && cl.Access != [2]Access{Out, Out} && cl.readSince(1) && cl.free(cl.Newest())
}

// MayCommit reports whether checkpoints are to be written to cluster c. After the release, its commit is the next owner's.
// While a claim that it has is being confirmed there is nothing to add, and a write would make the read void.
func (cl *Claimant) MayCommit(c int) bool {
	k := &cl.commits[c]
	return cl.claim != noClaim && cl.Access[c] == Writable && k.seen && !k.released && (cl.claim != unconfirmed || k.claimedAt == 0)
}

// MustCommit reports whether cluster c can take the claim or the release now, and has yet to. Others wait for that.
func (cl *Claimant) MustCommit(c int) bool { return cl.MayCommit(c) && cl.Lacks(c) }

// Lacks reports whether a cluster that answers does not have the claim or the release, be it that it can take none now.
func (cl *Claimant) Lacks(c int) bool {
	k := &cl.commits[c]
	return cl.claim != noClaim && cl.Access[c] != Out && !k.released && (cl.Releasing() || k.claimedAt == 0)
}

// Check returns an invariant that is broken, if any is. It is for tests and the simulator.
func (cl *Claimant) Check() error {
	for _, k := range cl.commits {
		switch v := k.version; {
		case k.released && cl.Owns():
			return errors.New("the member owns a partition whose release it has committed")
		case cl.claim == unconfirmed && v.Owner != cl.cfg.Owner && v.Beats(cl.base):
			return errors.New("an unconfirmed claim stands though a rival's has been read")
		case v.Term > max(cl.highestTerm, cl.mine.Term):
			return errors.New("the next claim would not beat a term that has been read")
		}
	}
	return nil
}
