package ledger

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dualkafka/dualkafka/internal/codec/wire"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// A saved state is this prefix, and in base64 two sides, any number of streams and a CRC-32. The cluster that stores it
// comes first throughout, so a and b may change places. docs/formats.md has the fields.
const prefix = "dkw1:"

// savedSpans bounds the spans of seen seqs that are saved of a stream.
const savedSpans = 8

// ErrSaved means that a saved state is damaged, or of another program or format.
var ErrSaved = errors.New("it is not a state that this release has saved")

var savedText = base64.RawURLEncoding

// Save returns the state for cluster c to store, in at most limit bytes. It reports false if the singles that are still
// to be copied do not fit. The room that they leave goes to the abandoned ones, and then to the latest other streams.
func (l *Ledger) Save(c, limit int) (text string, ok bool) {
	room := savedText.DecodedLen(limit-len(prefix)) - crc32.Size
	streams := l.byUse()
	slices.Reverse(streams)
	b := l.appendSingles(c, streams, true, room)
	if len(b) > room {
		b = l.appendSingles(c, streams, false, room)
	}
	if len(b) > room {
		return "", false
	}
	for _, st := range streams {
		if !st.even() {
			continue
		}
		longer := st.append(b, c, false)
		if len(longer) > room {
			break
		}
		b = longer
	}
	return prefix + savedText.EncodeToString(binary.BigEndian.AppendUint32(b, crc32.ChecksumIEEE(b))), true
}

// appendSingles returns the sides and the streams with singles. It stops when they pass the room.
func (l *Ledger) appendSingles(c int, streams []*stream, abandoned bool, room int) (b []byte) {
	for _, s := range []*side{&l.sides[c], &l.sides[1-c]} {
		stage := s.horizon.stage
		if stage == reviewing {
			stage = found
		}
		b = wire.AppendUvarints(b, s.id, uint64(s.next), uint64(s.witness.next), uint64(s.witness.print), uint64(stage))
		b = binary.AppendVarint(b, s.horizon.time)
	}
	for _, st := range streams {
		if len(b) <= room && (!st.even() && abandoned || st.owed()) {
			b = st.append(b, c, abandoned)
		}
	}
	return b
}

// owed reports whether some of a stream is still to be copied.
func (st *stream) owed() bool {
	owed := func(r run) bool { return !r.abandoned }
	return slices.ContainsFunc(st.singles[0], owed) || slices.ContainsFunc(st.singles[1], owed)
}

func (st *stream) append(b []byte, c int, abandoned bool) []byte {
	seen := st.seen[max(len(st.seen)-savedSpans, 0):]
	b = wire.AppendUvarints(b, uint64(st.key.Producer), st.key.Epoch, uint64(st.key.Run), uint64(len(seen)))
	var last uint64
	for _, s := range seen {
		b, last = s.append(b, last), s.last
	}
	for _, side := range []int{c, 1 - c} {
		list := slices.DeleteFunc(slices.Clone(st.singles[side]), func(r run) bool { return r.abandoned && !abandoned })
		list = list.joined(func(run, run) bool { return true })
		b, last = wire.AppendUvarints(b, st.opening[side], uint64(len(list))), 0
		for _, r := range list {
			copies := uint64(r.copies)
			if r.abandoned {
				copies = maxCopies + 1
			}
			b = wire.AppendUvarints(r.append(b, last), uint64(r.from), uint64(r.to-r.from), copies)
			b, last = binary.AppendVarint(b, r.oldest), r.last
		}
	}
	return b
}

func (s span) append(b []byte, after uint64) []byte {
	return wire.AppendUvarints(b, s.first-after, s.last-s.first)
}

// Resume takes up a state that cluster c has stored, if that is of the logs being read and has come further in them.
func (l *Ledger) Resume(c int, text string, now time.Duration) error {
	encoded, ours := strings.CutPrefix(text, prefix)
	b, err := savedText.DecodeString(encoded)
	n := len(b) - crc32.Size
	if !ours || err != nil || n < 0 || crc32.ChecksumIEEE(b[:n]) != binary.BigEndian.Uint32(b[n:]) {
		return ErrSaved
	}
	in := wire.NewReader(b[:n])
	var sides [2]side
	sides[c] = readSide(&in)
	sides[1-c] = readSide(&in)
	var streams []*stream
	for in.More() {
		streams = append(streams, readStream(&in, c, &sides))
	}
	book := newBook()
	for _, saved := range slices.Backward(streams) {
		in.Require(book.streams[saved.key] == nil)
		st := book.use(saved.key)
		book.edit(st, func() { st.seen, st.singles, st.opening = saved.seen, saved.singles, saved.opening })
	}
	if in.Close() != nil {
		return ErrSaved
	}
	for i, s := range l.sides {
		if s.id != 0 && s.id != sides[i].id && sides[i].next > 0 {
			return nil
		}
	}
	if sides[0].next+sides[1].next > l.sides[0].next+l.sides[1].next {
		l.sides, l.book, l.resumed = sides, book, now
	}
	return nil
}

// readUpTo reads a number that may be no more than most.
func readUpTo(in *wire.Reader, most int64) int64 {
	n := in.Uvarint()
	in.Require(most >= 0 && n <= uint64(most))
	return int64(n)
}

func readSide(in *wire.Reader) (s side) {
	s.id, s.next = in.Uvarint(), readUpTo(in, math.MaxInt64/4)
	s.witness = witness{readUpTo(in, s.next), uint32(readUpTo(in, math.MaxUint32))}
	s.horizon = horizon{stage: stage(readUpTo(in, int64(fixed))), time: in.Varint()}
	return s
}

func readStream(in *wire.Reader, c int, sides *[2]side) *stream {
	st := &stream{key: stamp.Stamp{Producer: stamp.ID(in.Uvarint()), Epoch: in.Uvarint(), Run: stamp.ID(in.Uvarint())}}
	var last span
	for range in.Count() {
		last = readSpan(in, last.last)
		st.seen = append(st.seen, last)
	}
	for _, side := range []int{c, 1 - c} {
		st.opening[side] = in.Uvarint()
		var r run
		for range in.Count() {
			r = run{span: readSpan(in, r.last), from: readUpTo(in, sides[side].next-1), closed: true}
			r.to = r.from + readUpTo(in, sides[side].next-1-r.from)
			copies := readUpTo(in, maxCopies+1)
			r.copies, r.abandoned, r.oldest = uint8(min(copies, maxCopies)), copies > maxCopies, in.Varint()
			in.Require(r.last-r.first <= uint64(r.to-r.from))
			st.singles[side] = append(st.singles[side], r)
		}
	}
	return st
}

func readSpan(in *wire.Reader, after uint64) (s span) {
	s.first = after + in.Uvarint()
	s.last = s.first + in.Uvarint()
	in.Require(after < s.first && s.first <= s.last)
	return s
}
