package checkpoint

import (
	"errors"
	"maps"
	"slices"
	"time"
)

// NoOffset is the Offset of a Commit that the cluster does not have.
const NoOffset = -1

// A Commit is what one cluster has for a partition.
type Commit struct {
	Identity
	Offset   int64
	Metadata string
}

// A Resumption is where a consumer goes on from.
type Resumption struct {
	Checkpoint
	// Found says that it comes from a commit. Otherwise the group is new.
	Found bool
	// Oddities say, for each cluster, what was found in place of a checkpoint.
	Oddities [2]error
}

// Resume chooses from the commits of the clusters that answered; the others are nil. It fails only with ErrNewer,
// since overwriting such a checkpoint could undo what a newer consumer has done.
func Resume(commits [2]*Commit, now time.Time) (Resumption, error) {
	var r Resumption
	for c, commit := range commits {
		if commit == nil || commit.Offset == NoOffset {
			continue
		}
		candidate, err := Decode(commit.Metadata)
		if r.Oddities[c] = err; errors.Is(err, ErrNewer) {
			return r, err
		} else if err == nil {
			candidate.align(commits)
			r.take(candidate)
		}
	}
	if !r.Found && slices.ContainsFunc(r.Oddities[:], isForeign) {
		r.reset(now) // so that the offset also beats a checkpoint on a cluster that is down
	}
	r.takeOffsets(commits, now)
	return r, nil
}

// align puts each lane where its cluster now is, and starts it over if the log is not the one that it was placed in.
func (c *Checkpoint) align(commits [2]*Commit) {
	for i, commit := range commits {
		if commit != nil && c.Lanes[1-i].ClusterID == commit.ClusterID {
			c.Lanes[0], c.Lanes[1] = c.Lanes[1], c.Lanes[0]
		}
	}
	for i, commit := range commits {
		if l := &c.Lanes[i]; commit != nil && l.Placed() && l.Identity != commit.Identity {
			*l = Lane{Identity: commit.Identity}
		}
	}
}

func isForeign(err error) bool { return errors.Is(err, ErrForeign) }

// reset starts a generation that beats any begun earlier, on either cluster.
func (c *Checkpoint) reset(now time.Time) {
	*c = Checkpoint{Version: Version{Generation: max(c.Generation+1, uint64(now.UnixMilli()))}}
}

// takeOffsets applies the offsets that came without a checkpoint.
func (r *Resumption) takeOffsets(commits [2]*Commit, now time.Time) {
	// A plain offset under a lane that we have placed was put there since, by hand or by another kind of consumer.
	// It beats the checkpoint, whose marks would drop the very records that it asks for.
	for c, oddity := range r.Oddities {
		if isForeign(oddity) && r.Lanes[c].Placed() {
			r.reset(now)
		}
	}
	for c, oddity := range r.Oddities {
		if oddity != nil && !r.Lanes[c].Placed() {
			r.Lanes[c], r.Found = Lane{commits[c].Identity, Position{commits[c].Offset, commits[c].Offset}}, true
		}
	}
}

// Rejoin takes in the commit of cluster c, which has come back while the consumer is running from r. began is the
// version that it started from. Rejoin reports whether the commit had news, so that r has changed beyond lane c.
func (r *Resumption) Rejoin(c int, commit Commit, began Version, now time.Time) (news bool, err error) {
	var commits [2]*Commit
	commits[c], r.Oddities = &commit, [2]error{}
	before := r.Version
	r.align(commits)
	if commit.Offset == NoOffset {
		return false, nil
	}
	theirs, err := Decode(commit.Metadata)
	if r.Oddities[c] = err; errors.Is(err, ErrNewer) {
		return false, err
	} else if err != nil {
		r.takeOffsets(commits, now)
		return r.Version != before, nil
	}
	// One that began earlier is news whatever its counter: ours may have skipped what it has yet to read.
	if theirs.Owner == r.Owner || theirs.Generation < r.Generation || !theirs.Beats(began) && theirs.Since >= r.Since {
		return false, nil
	}
	theirs.align(commits)
	r.Found = true
	r.take(theirs)
	return true, nil
}

// take adds a checkpoint to the Resumption. A higher generation wins whole.
func (r *Resumption) take(theirs Checkpoint) {
	switch {
	case !r.Found || theirs.Generation > r.Generation:
		r.Checkpoint, r.Found = theirs, true
	case theirs.Generation == r.Generation:
		r.combine(theirs)
	}
}

// combine adds what another checkpoint of the same generation knows. Each is a true account of finished work, and
// so is their union; taking either whole would repeat what only the other covers.
//
// If they began at different times, a consumer that could not reach the earlier took the group for new. Its offsets
// have skipped records, so only its marks count.
func (c *Checkpoint) combine(theirs Checkpoint) {
	if theirs.Beats(c.Version) {
		c.Version = theirs.Version
	}
	for i, their := range theirs.Lanes {
		switch our := &c.Lanes[i]; {
		case theirs.Since > c.Since:
		case theirs.Since < c.Since, !our.Placed():
			*our = their
		case their.Identity == our.Identity:
			our.Position = Position{max(our.Offset, their.Offset), max(our.Read, their.Read)}
		}
	}
	c.Since = min(c.Since, theirs.Since)
	streams := map[StreamID]Stream{}
	for _, s := range slices.Concat(c.Streams, theirs.Streams) {
		if other, twice := streams[s.StreamID]; twice {
			s = s.union(other)
		}
		streams[s.StreamID] = s
	}
	c.Streams = slices.SortedFunc(maps.Values(streams), WorthKeeping)
}

func (s Stream) union(t Stream) Stream {
	if s.Mark < t.Mark {
		s, t = t, s
	}
	if t.Mark < s.Mark {
		t.Gaps = append(slices.Clip(t.Gaps), Range{t.Mark + 1, s.Mark})
	}
	s.Gaps, s.Seen = s.Gaps.intersect(t.Gaps), max(s.Seen, t.Seen)
	return s
}
