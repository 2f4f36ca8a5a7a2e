package checkpoint

import (
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/dualkafka/dualkafka/internal/codec/wire"
)

// CompanionTopic holds the streams that do not fit in commits. It is compacted.
const CompanionTopic = "dualkafka.checkpoints"

const (
	// ChunkSize is half of what a broker takes by default.
	ChunkSize = 512 << 10
	maxChunks = 8
	// refRoom is the most that an OverflowRef adds to a commit.
	refRoom = 1 + binary.MaxVarintLen32 + maxChunks*(binary.MaxVarintLen32+binary.MaxVarintLen64)
)

// An OverflowRef points to an overflow in one cluster's companion topic. The commit that has it is a checkpoint without
// it too, only one that repeats more.
type OverflowRef struct {
	// Slot, 0 or 1, is part of the chunks' keys. A new overflow takes the slot that the cluster's commit does not
	// use, so that compaction leaves the old one until the commit has moved on.
	Slot   int
	Sum    uint32
	Chunks []Chunk
}

// A Chunk is the place of a record in the companion topic.
type Chunk struct {
	Partition int32
	Offset    int64
}

// Holds reports whether the reference points to this overflow.
func (r OverflowRef) Holds(overflow []byte) bool {
	return len(r.Chunks) > 0 && r.Sum == crc32.ChecksumIEEE(overflow)
}

// Next returns the reference that follows r, without its chunks.
func (r OverflowRef) Next(overflow []byte) OverflowRef {
	return OverflowRef{Slot: 1 - r.Slot, Sum: crc32.ChecksumIEEE(overflow)}
}

// Split returns a checkpoint that fits in limit bytes together with an OverflowRef, and its other streams as an overflow:
// nil if there are none. The streams that are in use stay in the commit, so the overflow seldom changes unless there
// are many of them.
func (c Checkpoint) Split(limit int) (head Checkpoint, overflow []byte, forgotten int) {
	c.OverflowRef = OverflowRef{}
	streams := slices.SortedFunc(slices.Values(c.Streams), WorthKeeping)
	room := roomAfter(c.appendHead(nil), limit)
	if _, rest := divide(streams, room); len(rest) == 0 {
		return c, nil, 0
	}
	var rest []Stream
	c.Streams, rest = divide(streams, room-refRoom)
	kept := fit(rest, maxChunks*ChunkSize-listOverhead)
	return c, appendStreams(nil, kept), len(rest) - len(kept)
}

// decode reads the commit's checkpoint, with the streams of its overflow if that is the right one.
func (c *Commit) decode() (Checkpoint, error) {
	cp, err := Decode(c.Metadata)
	if cp.OverflowRef.Holds(c.Overflow) {
		r := wire.NewReader(c.Overflow)
		if streams := readStreams(&r); r.Close() == nil {
			cp.takeStreams(streams)
		}
	}
	cp.OverflowRef = OverflowRef{}
	return cp, err
}
