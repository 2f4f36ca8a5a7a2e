package gateway

import (
	"cmp"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/dualkafka/dualkafka/internal/broker/model"
	"github.com/dualkafka/dualkafka/internal/cli/gateway/batch"
	"github.com/dualkafka/dualkafka/internal/cli/gateway/ranges"
	stamped "github.com/dualkafka/dualkafka/internal/codec/header"
	"github.com/dualkafka/dualkafka/internal/read/feed"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// LateHeader marks a record that arrives after later ones of its writer.
const LateHeader = "dualwrite-late"

const (
	// batchBytes is where a batch is ended. It is well below what clients fetch of a partition at once.
	batchBytes    = 256 << 10
	mostDelivered = 2000
)

// A streamKey is all that a Fetch says of what it wants.
type streamKey struct {
	model.Partition
	number ranges.Number
}

// A stream is one partition on its way to one client, and so the feed.Sink of a member or of a reader.
type stream struct {
	g     *Gateway
	id    model.Partition
	owner owner
	// account is shared by the streams of one merge consumer.
	account *account

	// The gateway's mutex guards the rest.
	records  *ranges.Range
	numbers  []ranges.Number
	lease    feed.Lease // nil until the merge has the partition
	progress feed.Progress
	ended    bool
	parked   bool // its member has not been offered it
	held     int  // the bytes that the account has for it
	kept     int  // the bytes of its tail
	// gathersUntil is the time of a reader's ticket while it gathers, or 0. No batch has records from both sides of it.
	gathersUntil time.Duration
	average      int // of the last records, or 0
	waiting      bool
	// fetcher and committer are the connections that did so last.
	fetcher, committer *conn
}

// An owner is what differs between a member's stream and a reader's. Its methods are called with the mutex held.
type owner interface {
	// serves reports whether the client may be given records now.
	serves(*stream) bool
	// entry returns the offset from which a fetch at some offset is served.
	entry(ranges.Offset) ranges.Offset
	// fetched says that the client has come for an offset.
	fetched(*stream, ranges.Offset)
	// advanced follows new records, of which the last was written at some time, or new progress.
	advanced(s *stream, written time.Duration)
	// knowsEnd reports whether the stream's watermark is the answer to a client that asks for the latest offset.
	knowsEnd(*stream) bool
	// tail is the most bytes of finished records that are kept.
	tail() int
	recalled(*stream)
	over(*stream)
}

func (g *Gateway) newStream(id model.Partition, start ranges.Offset, o owner, a *account) *stream {
	s := &stream{g: g, id: id, owner: o, account: a, records: ranges.New(start), progress: feed.Progress{Behind: 1}}
	s.answerTo(start.Number())
	g.memory.open(s)
	return s
}

func (s *stream) answerTo(n ranges.Number) {
	s.numbers, s.g.streams[streamKey{s.id, n}] = append(s.numbers, n), s
}

// forget ends the stream's first ranges.
func (s *stream) forget(count int) {
	for _, n := range s.numbers[:count] {
		delete(s.g.streams, streamKey{s.id, n})
	}
	s.numbers = s.numbers[count:]
}

// end makes the stream's offsets those of a range that has ended, and releases its partition.
func (s *stream) end() {
	if s.ended {
		return
	}
	s.ended = true
	s.forget(len(s.numbers))
	s.g.memory.close(s)
	s.records = ranges.New(s.records.End())
	if s.lease != nil {
		s.lease.Release()
	}
	s.ring()
}

func (s *stream) ring() {
	for _, c := range [...]*conn{s.fetcher, s.committer} {
		if c != nil {
			c.news.Ring()
		}
	}
}

// finish has the records below an offset committed, and returns how many those are.
func (s *stream) finish(o ranges.Offset) (records int64, ok bool) {
	before := s.records.Finished()
	records, ok = s.records.Finish(o)
	if ok && records > before {
		s.lease.Finish(records)
		s.g.memory.update(s)
	}
	return records, ok
}

// watermark equals the end of the records only if the merge has caught up.
func (s *stream) watermark() ranges.Offset {
	const mostBehind = 1 << 30
	return s.records.End() + ranges.Offset(min(s.progress.Behind, mostBehind))
}

func (s *stream) Room() (records int) {
	s.g.mu.Lock()
	defer s.g.mu.Unlock()
	if s.ended || s.records.Full() {
		return 0
	}
	bytes := s.g.memory.room(s)
	s.waiting = bytes <= 0
	switch {
	case s.waiting:
		return 0
	case s.average == 0:
		return 1
	default:
		return bytes/s.average + 1
	}
}

// wake follows whatever may have made room.
func (s *stream) wake() {
	if s.waiting && s.lease != nil {
		s.waiting = false
		s.lease.Wake()
	}
}

// An encoder makes the batches of one delivery.
type encoder struct {
	batch.Builder
	stamp []byte
}

var encoders = sync.Pool{New: func() any { return new(encoder) }}

func (s *stream) Deliver(records iter.Seq[*feed.Record]) {
	e, place := encoders.Get().(*encoder), stamped.PlaceOf(s.id.Topic, s.id.Number)
	defer encoders.Put(e)
	var written, cut time.Duration
	s.g.locked(func() { cut = s.gathersUntil })
	for r := range records {
		at := cmp.Or(r.Time, time.Duration(r.Timestamp.UnixNano()))
		if e.Size() >= batchBytes || e.Size() > 0 && cut != 0 && written < cut && at >= cut {
			s.add(e, written)
		}
		r.Headers = withoutLate(r.Headers)
		if !r.Stamp.IsZero() {
			fields := r.Fields
			e.stamp = stamped.AppendChecks(fields.Append(r.Stamp.Append(e.stamp[:0])), place, r.Timestamp)
			r.Headers = append(r.Headers, model.Header{Key: stamp.Header, Value: e.stamp})
		}
		if r.Late {
			r.Headers = append(r.Headers, model.Header{Key: LateHeader, Value: []byte("true")})
		}
		e.Add(&r.Record)
		written = at
	}
	s.add(e, written)
}

func (s *stream) add(e *encoder, written time.Duration) {
	data, count := e.Take()
	s.g.mu.Lock()
	defer s.g.mu.Unlock()
	if s.ended {
		return
	}
	s.records.Append(data, count)
	s.average = len(data) / count
	s.g.memory.update(s)
	s.owner.advanced(s, written)
	s.ring()
}

func (s *stream) Progressed(p feed.Progress) {
	s.g.mu.Lock()
	defer s.g.mu.Unlock()
	s.progress = p
	if !s.ended {
		s.owner.advanced(s, 0)
	}
	s.ring()
}

func (s *stream) Recall() { s.g.locked(func() { s.owner.recalled(s) }) }

func (s *stream) End() {
	s.g.locked(func() {
		s.end()
		s.owner.over(s)
	})
}

// withoutLate drops the mark that a stage has copied along with a record's other headers.
func withoutLate(headers []model.Header) []model.Header {
	return slices.DeleteFunc(headers, func(h model.Header) bool { return h.Key == LateHeader })
}
