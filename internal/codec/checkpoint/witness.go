package checkpoint

import (
	"encoding/binary"
	"hash/fnv"
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/internal/codec/wire"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

const (
	idMask = 1<<(8*idSize) - 1
	// pseudoStreamRoom is the most that the witnesses and the IDs add to a commit.
	pseudoStreamRoom = 3 * (2*idSize + binary.MaxVarintLen64 + 3)
)

// A Witness is the last record that was fetched from a lane. A log that was restored or cut keeps its ids, and may
// grow to any length again; but it no longer has that record at that offset. The zero Witness is none.
type Witness struct {
	// Next is the record's offset plus 1.
	Next        int64
	fingerprint stamp.ID
}

// WitnessOf returns the witness of the record at an offset.
func WitnessOf(offset int64, fingerprint uint64) Witness {
	return Witness{offset + 1, stamp.ID(fingerprint & idMask)}
}

// A witness is stored as a stream of epoch 0, which no stamp has. A consumer that knows nothing of witnesses carries
// it along as it moves the lane, so its producer names the very place that it was written for.
func (l Lane) witnessKey() stamp.ID {
	hash := fnv.New64a()
	_, _ = hash.Write(wire.AppendUvarints(wire.AppendString(nil, l.ClusterID), uint64(l.Offset)))
	return stamp.ID(hash.Sum64() & idMask)
}

// withPseudoStreams adds what is stored in the form of streams, though it is none.
func (c Checkpoint) withPseudoStreams(streams []Stream) []Stream {
	seen := time.Duration(clockOf(streams)) * time.Second
	if c.IDs.Known {
		streams = append(streams, c.idsStream(seen))
	}
	for _, l := range c.Lanes {
		if w := l.Witness; w.Next > 0 {
			id := StreamID{Producer: l.witnessKey(), Run: w.fingerprint}
			streams = append(streams, Stream{StreamID: id, Mark: uint64(w.Next), Seen: seen, Settled: true})
		}
	}
	return streams
}

// takeStreams adds streams as they were stored.
func (c *Checkpoint) takeStreams(stored []Stream) {
	c.Streams = append(c.Streams, slices.DeleteFunc(stored, func(s Stream) bool {
		if s.Epoch != 0 {
			return false
		}
		for i := range c.Lanes {
			if l := &c.Lanes[i]; s.Producer == l.witnessKey() && int64(s.Mark) > 0 {
				l.Witness = Witness{int64(s.Mark), s.Run}
			}
		}
		c.takeIDs(s)
		return true
	})...)
}
