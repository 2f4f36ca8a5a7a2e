package checkpoint

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dualkafka/dualkafka/internal/codec/wire"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// docs/formats.md gives the layout, and the rule for changing it.
const (
	magic  = "dualkafka"
	format = 1
	prefix = magic + "1:"
	idSize = 6
	// listOverhead is room for the clock and the count before a list of streams.
	listOverhead = 2 * binary.MaxVarintLen32
)

// MaxMetadata is the size of commit metadata that brokers allow by default.
const MaxMetadata = 4096

// gapsWhenShort is how many gaps a stream keeps when a checkpoint does not fit.
const gapsWhenShort = 8

// What Decode can find instead of a checkpoint.
var (
	ErrForeign = errors.New("the offset was not committed by dualkafka")
	ErrNewer   = errors.New("the checkpoint was written by a newer version of dualkafka")
	ErrDamaged = errors.New("the checkpoint is damaged")
)

var text = base64.RawStdEncoding

// Encode returns the checkpoint as at most limit bytes of text. To fit, it joins gaps and then forgets streams; it
// returns how many it forgot.
func (c Checkpoint) Encode(limit int) (metadata string, forgotten int) {
	b := c.appendHead(nil)
	kept := fit(slices.SortedFunc(slices.Values(c.Streams), WorthKeeping), roomAfter(b, limit))
	b = appendStreams(b, c.withPseudoStreams(kept))
	return prefix + text.EncodeToString(binary.BigEndian.AppendUint32(b, crc32.ChecksumIEEE(b))), len(c.Streams) - len(kept)
}

func (c Checkpoint) appendHead(b []byte) []byte {
	b = wire.AppendString(wire.AppendUvarints(b, c.Generation, c.Term), c.Owner)
	b = wire.AppendUvarints(b, withFlag(c.Counter, c.Released), uint64(c.Since), withFlag(uint64(c.Width), c.Reset))
	for _, l := range c.Lanes {
		b = wire.AppendString(wire.AppendString(b, l.ClusterID), l.TopicID)
		b = wire.AppendUvarints(b, uint64(l.Offset), uint64(max(l.Read-l.Offset, 0)), uint64(l.Floor), uint64(l.Unscanned))
	}
	b = wire.AppendUvarints(b, uint64(len(c.OverflowRef.Chunks)))
	if len(c.OverflowRef.Chunks) > 0 {
		b = wire.AppendUvarints(b, uint64(c.OverflowRef.Slot), uint64(c.OverflowRef.Sum))
	}
	for _, chunk := range c.OverflowRef.Chunks {
		b = wire.AppendUvarints(b, uint64(chunk.Partition), uint64(chunk.Offset))
	}
	return b
}

func withFlag(n uint64, flag bool) uint64 {
	if flag {
		return 2*n + 1
	}
	return 2 * n
}

// roomAfter returns the bytes that are left for the streams themselves.
func roomAfter(head []byte, limit int) int {
	return text.DecodedLen(limit-len(prefix)) - len(head) - listOverhead - pseudoStreamRoom - crc32.Size
}

// fit returns the first streams, as many as fit in room bytes. If that is not all, it joins their gaps.
func fit(streams []Stream, room int) []Stream {
	kept, rest := divide(streams, room)
	if len(rest) == 0 {
		return kept
	}
	joined := slices.Clone(streams)
	for i := range joined {
		joined[i].Gaps = joined[i].Gaps.Joined(gapsWhenShort)
	}
	kept, _ = divide(joined, room)
	return kept
}

// divide takes each stream, whole, for which there is still room.
func divide(streams []Stream, room int) (kept, rest []Stream) {
	var scratch []byte
	clock := clockOf(streams)
	for _, s := range streams {
		scratch = appendStream(scratch[:0], s, clock)
		if len(scratch) <= room {
			kept, room = append(kept, s), room-len(scratch)
		} else {
			rest = append(rest, s)
		}
	}
	return kept, rest
}

func clockOf(streams []Stream) (seconds uint64) {
	for _, s := range streams {
		seconds = max(seconds, uint64(s.Seen/time.Second))
	}
	return seconds
}

func appendStreams(b []byte, streams []Stream) []byte {
	clock := clockOf(streams)
	b = wire.AppendUvarints(b, clock, uint64(len(streams)))
	for _, s := range streams {
		b = appendStream(b, s, clock)
	}
	return b
}

func appendStream(b []byte, s Stream, clock uint64) []byte {
	age := withFlag(clock-uint64(s.Seen/time.Second), s.Settled)
	b = wire.AppendUvarints(appendID(appendID(b, s.Producer), s.Run), s.Epoch, s.Mark, age, uint64(len(s.Gaps)))
	var end uint64
	for _, gap := range s.Gaps {
		b, end = wire.AppendUvarints(b, gap.First-end, gap.Last-gap.First), gap.Last
	}
	return b
}

func appendID(b []byte, id stamp.ID) []byte {
	var whole [8]byte
	binary.BigEndian.PutUint64(whole[:], uint64(id))
	return append(b, whole[8-idSize:]...)
}

func readID(r *wire.Reader) stamp.ID {
	var whole [8]byte
	copy(whole[8-idSize:], r.Fixed(idSize))
	return stamp.ID(binary.BigEndian.Uint64(whole[:]))
}

// Decode reads commit metadata.
func Decode(metadata string) (c Checkpoint, err error) {
	head, body, _ := strings.Cut(metadata, ":")
	digits, ours := strings.CutPrefix(head, magic)
	version, err := strconv.ParseUint(digits, 10, 32)
	switch {
	case !ours || err != nil:
		return c, ErrForeign
	case version > format:
		return c, fmt.Errorf("%w: its format is %d, and this version reads up to %d", ErrNewer, version, format)
	}
	b, err := text.DecodeString(body)
	end := len(b) - crc32.Size
	if err != nil || end < 0 || crc32.ChecksumIEEE(b[:end]) != binary.BigEndian.Uint32(b[end:]) {
		return c, ErrDamaged
	}
	r := wire.NewReader(b[:end])
	c = read(&r)
	if r.Close() != nil {
		return Checkpoint{}, ErrDamaged
	}
	return c, nil
}

func read(r *wire.Reader) (c Checkpoint) {
	upTo := func(limit uint64) int64 {
		n := r.Uvarint()
		r.Require(n <= limit)
		return int64(min(n, limit))
	}
	// Half the range is left, so that whatever is raised by one still encodes.
	c.Claim = Claim{uint64(upTo(math.MaxInt64)), uint64(upTo(math.MaxInt64)), r.Text()}
	counter := upTo(math.MaxInt64)
	c.Counter, c.Released = uint64(counter/2), counter%2 == 1
	c.Since = upTo(math.MaxInt64)
	width := upTo(math.MaxUint32)
	c.Width, c.Reset = int32(width/2), width%2 == 1
	for i := range c.Lanes {
		l := &c.Lanes[i]
		l.Identity, l.Offset = Identity{r.Text(), r.Text()}, upTo(math.MaxInt64)
		l.Read = l.Offset + upTo(uint64(math.MaxInt64-l.Offset))
		l.Floor, l.Unscanned = upTo(math.MaxInt64), upTo(uint64(l.Offset))
	}
	chunks := upTo(maxChunks)
	if chunks > 0 {
		c.OverflowRef.Slot, c.OverflowRef.Sum = int(upTo(1)), uint32(upTo(math.MaxUint32))
	}
	for range chunks {
		c.OverflowRef.Chunks = append(c.OverflowRef.Chunks, Chunk{int32(upTo(math.MaxInt32)), upTo(math.MaxInt64)})
	}
	c.takeStreams(readStreams(r))
	return c
}

func readStreams(r *wire.Reader) (streams []Stream) {
	clock := r.Uvarint()
	for range r.Count() {
		var s Stream
		s.Producer, s.Run, s.Epoch, s.Mark = readID(r), readID(r), r.Uvarint(), r.Uvarint()
		age := r.Uvarint()
		r.Require(age/2 <= clock && clock <= uint64(math.MaxInt64/time.Second))
		s.Seen, s.Settled = time.Duration(clock-age/2)*time.Second, age%2 == 1
		var end uint64
		for range r.Count() {
			first := end + r.Uvarint()
			last := first + r.Uvarint()
			s.Gaps, end = append(s.Gaps, Range{first, last}), last
		}
		r.Require(s.Gaps.Valid(s.Mark))
		streams = append(streams, s)
	}
	return streams
}
