package checkpoint

import (
	"cmp"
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
	// Overflow is what the OverflowRef in the metadata points to, if it could be read.
	Overflow []byte
}

// A Resumption is where a consumer goes on from.
type Resumption struct {
	Checkpoint
	// Found says that it comes from a commit. Otherwise the group is new.
	Found bool
	// Kept says that the application keeps the checkpoint, so that those of the clusters add nothing to it.
	Kept bool
	// DecodeErrs say, for each cluster, what was found in place of a checkpoint.
	DecodeErrs [2]error
}

// Resume chooses from the commits of the clusters that answered; the others are nil. It fails only with ErrNewer,
// since overwriting such a checkpoint could undo what a newer consumer has done.
func Resume(commits [2]*Commit, now time.Time) (Resumption, error) {
	var r Resumption
	for c, commit := range commits {
		if commit == nil || commit.Offset == NoOffset {
			continue
		}
		candidate, err := commit.decode()
		r.DecodeErrs[c] = err
		if errors.Is(err, ErrNewer) {
			return r, err
		} else if err == nil {
			candidate.align(commits)
			r.take(candidate)
		}
	}
	if !r.Found && slices.ContainsFunc(r.DecodeErrs[:], isForeign) {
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
		switch l := &c.Lanes[i]; {
		case commit == nil || !l.Placed():
		case l.Same(commit.Identity):
			l.TopicID = cmp.Or(l.TopicID, commit.TopicID)
		default:
			*l = Lane{Identity: commit.Identity}
		}
	}
}

func isForeign(err error) bool { return errors.Is(err, ErrForeign) }

// reset forgets all, in a new generation.
func (c *Checkpoint) reset(now time.Time) {
	*c = Checkpoint{Version: Version{Claim: Claim{Generation: NextGeneration(c.Generation, now)}}}
}

// NextGeneration returns a generation that also beats one begun earlier on a cluster that cannot be reached.
func NextGeneration(last uint64, now time.Time) uint64 { return max(last+1, uint64(now.UnixMilli())) }

// takeOffsets applies the offsets that came without a checkpoint.
func (r *Resumption) takeOffsets(commits [2]*Commit, now time.Time) {
	// A plain offset under a lane that we have placed was put there since, by hand or by another kind of consumer.
	// It beats the checkpoint, whose marks would drop the very records that it asks for.
	for c, err := range r.DecodeErrs {
		if isForeign(err) && r.Lanes[c].Placed() && !r.Kept {
			r.reset(now)
		}
	}
	for c, err := range r.DecodeErrs {
		if err == nil || r.Lanes[c].Placed() || r.Reset {
			continue
		}
		offset := commits[c].Offset
		r.Lanes[c], r.Found = Lane{Identity: commits[c].Identity, Position: Position{offset, offset}}, true
		// A lane with an offset of its own delivers all that follows it, so there is nothing to scan for.
		if r.DecodeErrs[1-c] == nil && !r.Lanes[1-c].Placed() {
			r.Lanes[c].Unscanned = offset
		}
	}
}

// Keep replaces all but the version by a checkpoint that the application has kept. It wins even if it is the older:
// the application's results are as old.
func (r *Resumption) Keep(kept []byte) error {
	cp, err := Decode(string(kept))
	if isForeign(err) {
		return ErrDamaged
	} else if err != nil {
		return err
	}
	cp.Version, cp.OverflowRef = r.Version, OverflowRef{}
	*r = Resumption{Checkpoint: cp, Found: true, Kept: true}
	return nil
}

// TakeIn takes in the commit of cluster c, which has come back or been written by another while the consumer is
// running from r. It reports whether the commit had news, so that r has changed beyond lane c.
func (r *Resumption) TakeIn(c int, commit Commit, now time.Time) (news bool, err error) {
	var commits [2]*Commit
	commits[c], r.DecodeErrs = &commit, [2]error{}
	before := r.Generation
	r.align(commits)
	if commit.Offset == NoOffset {
		return false, nil
	}
	theirs, err := commit.decode()
	r.DecodeErrs[c] = err
	if errors.Is(err, ErrNewer) {
		return false, err
	} else if err != nil {
		r.takeOffsets(commits, now)
		return r.Generation != before, nil
	}
	theirs.align(commits)
	if r.Kept || r.covers(theirs) {
		return false, nil
	}
	r.Found = true
	r.take(theirs)
	return true, nil
}

// covers reports whether another checkpoint has nothing to add.
func (c *Checkpoint) covers(theirs Checkpoint) bool {
	if theirs.Generation != c.Generation {
		return theirs.Generation < c.Generation
	}
	both := *c
	both.combine(theirs)
	same := func(s, t Stream) bool {
		return s.StreamID == t.StreamID && s.Mark == t.Mark && slices.Equal(s.Gaps, t.Gaps)
	}
	return both.Since == c.Since && both.Lanes == c.Lanes &&
		slices.EqualFunc(both.Streams, slices.SortedFunc(slices.Values(c.Streams), byID), same)
}

func byID(s, t Stream) int { return s.Compare(t.StreamID) }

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
		case !their.Same(our.Identity), our.truncatedSince(their):
		case their.truncatedSince(*our):
			*our = their
		default:
			// Not the higher of each: the witness vouches only for the position that it came with.
			if cmp.Or(cmp.Compare(their.Offset, our.Offset), cmp.Compare(their.Read, our.Read)) > 0 {
				our.Position, our.Witness = their.Position, their.Witness
			}
			our.Floor, our.Unscanned = max(our.Floor, their.Floor), min(our.Unscanned, their.Unscanned)
		}
	}
	c.Since, c.Width, c.IDs = min(c.Since, theirs.Since), min(c.Width, theirs.Width), c.combinedIDs(theirs)
	streams := map[StreamID]Stream{}
	for _, s := range slices.Concat(c.Streams, theirs.Streams) {
		if other, twice := streams[s.StreamID]; twice {
			s = s.union(other)
		}
		streams[s.StreamID] = s
	}
	c.Streams = slices.SortedFunc(maps.Values(streams), byID)
}

// truncatedSince reports whether the lane has started over since the other was written, whose offset is then void.
func (l Lane) truncatedSince(other Lane) bool { return l.Offset < l.Floor && l.Floor > other.Floor }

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
