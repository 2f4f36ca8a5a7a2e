// Package checkpoint is what a consumer remembers of one partition: for each cluster the offset below which all is
// finished, and for each stream the stamps that were delivered.
//
// The invariant: any checkpoint is safe to resume from. Whatever is done to one here (forgetting a stream, joining
// gaps, starting a lane over) can repeat a record, and never skip one.
package checkpoint

import (
	"cmp"
	"time"

	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// A Checkpoint is written whole to both clusters, so that either is enough to resume from.
type Checkpoint struct {
	Version
	// Since is the time that the group was started from, in Unix ms, or 0 for the earliest record. It places a lane
	// whose cluster could not be reached then.
	Since int64
	// Width is how many partitions the topic had then. Those added later are read from their earliest record.
	Width int32
	// Reset says that Since was set by hand, so that it also beats a plain offset in a lane that is unplaced.
	Reset   bool
	Lanes   [2]Lane
	Streams []Stream
	IDs     IDs
	// OverflowRef says where one cluster keeps the streams that did not fit in its commit.
	OverflowRef OverflowRef
}

// Fresh reports whether nothing was delivered before, so that streams may well be met past their heads.
func (c Checkpoint) Fresh() bool { return c.Term == 0 || c.Since > 0 && len(c.Streams) == 0 }

// A Version orders the checkpoints of a partition, and says who owns it.
type Version struct {
	Claim
	// Counter rises with each checkpoint that the owner writes.
	Counter uint64
	// Released says that the owner has finished with the partition.
	Released bool
}

// A Claim is one owner's time with a partition. The zero Term is that of a checkpoint that no member has taken up.
type Claim struct {
	// Generation rises when the group is moved by hand.
	Generation uint64
	// Term is above that of every claim that the owner knew of.
	Term uint64
	// Owner names the process.
	Owner string
}

// Beats reports whether v is the newer. Two owners that both go on writing therefore never change places.
func (v Version) Beats(other Version) bool {
	return cmp.Or(
		cmp.Compare(v.Generation, other.Generation), cmp.Compare(v.Term, other.Term),
		cmp.Compare(v.Owner, other.Owner), cmp.Compare(v.Counter, other.Counter),
	) > 0
}

// An Identity says which log a lane's offsets belong to.
type Identity struct{ ClusterID, TopicID string }

// Same reports whether both may name one log. Not every cluster tells its topics' ids.
func (id Identity) Same(other Identity) bool {
	return id.ClusterID == other.ClusterID && (id.TopicID == other.TopicID || id.TopicID == "" || other.TopicID == "")
}

// A Lane is one cluster's part of a checkpoint. The zero Lane is unplaced: its cluster has never been reached.
type Lane struct {
	Identity
	Position
	// Floor is the offset below which there may be records that were gone before they could be read.
	Floor int64
	// Unscanned counts the offsets just below Offset that another consumer finished, and whose stamps are not yet
	// among the marks.
	Unscanned int64
	Witness   Witness
}

// LaneAt returns a lane that is started at an offset on purpose, in a log whose first record is at earliest.
func LaneAt(id Identity, offset, earliest int64) Lane {
	l := Lane{Identity: id, Position: Position{offset, offset}}
	if offset <= earliest {
		l.Floor = earliest // it would have begun sooner if it could
	}
	return l
}

// Within returns a placed lane as it is to be read from a log that has the offsets from start to end. A log that is
// shorter than the lane is not the one that was read, and is read from its start.
func (l Lane) Within(start, end int64) Lane {
	switch {
	case l.Beyond(end):
		return l.Over(start)
	case l.Offset < start:
		l.Offset, l.Floor = start, start
	case l.Unscanned > 0: // a bare offset does not say that what is gone was ever read
		l.Floor = max(l.Floor, start)
	}
	l.Unscanned = min(l.Unscanned, l.Offset-start)
	return l
}

// Beyond reports whether the lane has been past the end of its log.
func (l Lane) Beyond(end int64) bool { return max(l.Offset, l.Witness.Next) > end }

// Over returns the lane started over in a log that went back, and now begins at start.
func (l Lane) Over(start int64) Lane {
	return Lane{Identity: l.Identity, Position: Position{Offset: start}, Floor: max(l.Floor+1, l.Offset, start)}
}

// Placed reports whether the lane has an offset.
func (l Lane) Placed() bool { return l.ClusterID != "" }

// A Position is a place in a lane.
type Position struct {
	// Offset is where to resume: all below it is finished.
	Offset int64
	// Read is how far the lane was read. It is past Offset while a held record pins that, and keeps the unstamped
	// records between the two, which no mark covers, from being delivered again.
	Read int64
}

// A StreamID names a stream within a partition.
type StreamID struct {
	Producer stamp.ID
	Epoch    uint64
	Run      stamp.ID
}

// StreamOf returns the stream of a stamp.
func StreamOf(s stamp.Stamp) StreamID { return StreamID{s.Producer, s.Epoch, s.Run} }

// Compare orders streams by producer, epoch and run.
func (id StreamID) Compare(other StreamID) int {
	return cmp.Or(cmp.Compare(id.Producer, other.Producer), cmp.Compare(id.Epoch, other.Epoch), cmp.Compare(id.Run, other.Run))
}

// A Stream says which of a stream's records were delivered: those up to Mark that are in none of the Gaps.
type Stream struct {
	StreamID
	Mark uint64
	Gaps Gaps
	// Seen is when a lane last showed one of its records, from the Unix epoch.
	Seen time.Duration
	// Settled says that both lanes have passed the mark, so that forgetting the stream is unlikely to repeat any.
	Settled bool
}

// Covers reports whether the record with this seq was delivered.
func (s *Stream) Covers(seq uint64) bool {
	i := s.Gaps.find(seq)
	return seq <= s.Mark && (i == len(s.Gaps) || seq < s.Gaps[i].First)
}

// WorthKeeping orders streams by how much it would hurt to forget them, the most first.
func WorthKeeping(a, b Stream) int {
	if a.Settled != b.Settled {
		if b.Settled {
			return -1
		}
		return 1
	}
	return cmp.Or(cmp.Compare(b.Seen, a.Seen), b.Compare(a.StreamID))
}
