package checkpoint

import (
	"hash/fnv"
	"math"
	"time"

	"github.com/dualkafka/dualkafka/internal/codec/wire"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// IDs say how to rebuild the window of the callers' ids that were delivered last.
type IDs struct {
	// Known is false if a consumer that keeps no window has had the checkpoint. What it dropped cannot be told.
	Known bool
	// From is a writer's time. Each record from then on that has an id, and that the marks cover, was delivered.
	From time.Duration
	// Recall is how many offsets to read again in each lane.
	Recall int64
}

// idsKey is like a witnessKey, for both lanes.
func (c Checkpoint) idsKey() stamp.ID {
	hash := fnv.New64a()
	_, _ = hash.Write(wire.AppendUvarints(nil, uint64(c.Lanes[0].witnessKey()), uint64(c.Lanes[1].witnessKey())))
	return stamp.ID(hash.Sum64() & idMask)
}

func (c Checkpoint) idsStream(seen time.Duration) Stream {
	id := StreamID{Producer: c.idsKey(), Run: stamp.ID(c.IDs.Recall)}
	return Stream{StreamID: id, Mark: uint64(c.IDs.From.Microseconds()) + 1, Seen: seen, Settled: true}
}

func (c *Checkpoint) takeIDs(s Stream) {
	if s.Producer == c.idsKey() && s.Mark-1 <= uint64(math.MaxInt64/time.Microsecond) {
		c.IDs = IDs{true, time.Duration(s.Mark-1) * time.Microsecond, int64(s.Run)}
	}
}

// combinedIDs holds for the marks of both checkpoints.
func (c *Checkpoint) combinedIDs(theirs Checkpoint) IDs {
	known := (c.IDs.Known || len(c.Streams) == 0) && (theirs.IDs.Known || len(theirs.Streams) == 0)
	return IDs{known, max(c.IDs.From, theirs.IDs.From), max(c.IDs.Recall, theirs.IDs.Recall)}
}
