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

	"github.com/dualkafka/dualkafka/internal/wire"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// Format 1 is "dualkafka1:" and then, in unpadded base64 because commit metadata must be text:
//
//	generation  counter  owner  since
//	twice:      cluster id  topic id  offset  read-offset
//	clock (s)   stream count
//	per stream: producer (6 bytes)  run (6 bytes)  epoch  mark  age (s)*2+settled  gap count  { distance  length-1 }...
//	CRC-32 of all the above (4 bytes)
//
// Numbers are unsigned varints. A gap's distance is from the end of the one before it, or from 0.
const (
	magic  = "dualkafka"
	format = 1
	idSize = 6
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
	prefix := magic + strconv.Itoa(format) + ":"
	b := wire.AppendString(wire.AppendUvarints(nil, c.Generation, c.Counter), c.Owner)
	b = wire.AppendUvarints(b, uint64(c.Since))
	for _, l := range c.Lanes {
		b = wire.AppendString(wire.AppendString(b, l.ClusterID), l.TopicID)
		b = wire.AppendUvarints(b, uint64(l.Offset), uint64(max(l.Read-l.Offset, 0)))
	}
	streams := slices.SortedFunc(slices.Values(c.Streams), WorthKeeping)
	var clock time.Duration
	for _, s := range streams {
		clock = max(clock, s.Seen)
	}
	b = wire.AppendUvarints(b, uint64(clock/time.Second))

	room := text.DecodedLen(limit-len(prefix)) - len(b) - binary.MaxVarintLen32 - crc32.Size
	body, n := appendStreams(streams, clock, room, math.MaxInt)
	if n < len(streams) {
		body, n = appendStreams(streams, clock, room, gapsWhenShort)
	}
	b = append(wire.AppendUvarints(b, uint64(n)), body...)
	return prefix + text.EncodeToString(binary.BigEndian.AppendUint32(b, crc32.ChecksumIEEE(b))), len(streams) - n
}

// appendStreams encodes the first streams, as many as fit in room bytes.
func appendStreams(streams []Stream, clock time.Duration, room, maxGaps int) (b []byte, n int) {
	for ; n < len(streams); n++ {
		s := streams[n]
		age := 2 * uint64(clock/time.Second-s.Seen/time.Second)
		if s.Settled {
			age++
		}
		gaps := s.Gaps.Joined(maxGaps)
		longer := wire.AppendUvarints(appendID(appendID(b, s.Producer), s.Run), s.Epoch, s.Mark, age, uint64(len(gaps)))
		var end uint64
		for _, gap := range gaps {
			longer, end = wire.AppendUvarints(longer, gap.First-end, gap.Last-gap.First), gap.Last
		}
		if len(longer) > room {
			break
		}
		b = longer
	}
	return b, n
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
	if c = read(&r); r.Close() != nil {
		return Checkpoint{}, ErrDamaged
	}
	return c, nil
}

func read(r *wire.Reader) (c Checkpoint) {
	c.Version, c.Since = Version{r.Uvarint(), r.Uvarint(), r.Text()}, int64(r.Uvarint())
	for i := range c.Lanes {
		l := &c.Lanes[i]
		l.Identity, l.Offset = Identity{r.Text(), r.Text()}, int64(r.Uvarint())
		l.Read = l.Offset + int64(r.Uvarint())
		r.Require(0 <= l.Offset && l.Offset <= l.Read && c.Since >= 0)
	}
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
			r.Require(end < first && first <= last && last <= s.Mark)
			s.Gaps, end = append(s.Gaps, Range{first, last}), last
		}
		c.Streams = append(c.Streams, s)
	}
	return c
}
