package gateway

import (
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/dualkafka/dualkafka/internal/broker/model"
	"github.com/dualkafka/dualkafka/internal/cli/gateway/ranges"
	"github.com/dualkafka/dualkafka/internal/read/feed"
)

// readerTail is how far back a reader can seek. When librdkafka pauses, it throws away the 64 MiB that it has fetched ahead.
const readerTail = 80 << 20

// A reader is a client with no group in one partition. What it has fetched past counts as finished. The gateway's mutex guards
// all in this file.
type reader struct {
	*stream
	set   *readerSet
	start feed.Start
	// asked is the offset that it was opened at. first is that of its first record, which is the higher.
	asked, first ranges.Offset
	// belowLatest says that its offsets have yet to pass a latest that a client may be waiting for.
	belowLatest bool
	written     time.Duration // when its last record was
	// seenAt is when a client was last there for it.
	seenAt time.Duration
	// begun says that the merge consumer has its start, so that only End frees its place in the set.
	begun bool
}

var errUnknownOffset = errors.New("the gateway has not given out this offset, or has forgotten it in a restart or during a long absence of the reader")

// openReader returns the stream for a fetch at the earliest offset, or at a ticket.
func (c *conn) openReader(p model.Partition, offset ranges.Offset) (*stream, *kerr.Error, error) {
	r := &reader{asked: offset, first: offset, seenAt: c.now, belowLatest: offset.Zone() != ranges.Latest}
	t := c.tickets.byNumber[offset.Number()]
	back := int64(offset.Number().Middle() - offset)
	switch {
	case offset == ranges.Earliest:
		if s := c.fetching[p]; s != nil && !s.ended && s.records.Has(s.owner.entry(offset)) {
			return s, nil, nil // the client has had no record yet, or wants them again
		}
	case t == nil || back < 0 || back > 0 && (!t.latest || t.redeemed[p]):
		return nil, nil, errUnknownOffset
	default:
		r.start = feed.Start{Since: t.millis, ByWriter: t.latest, Back: back}
	}
	if refusal, err := c.lacks(p); err != nil {
		return nil, refusal, err
	} else if c.stopping {
		return nil, nil, nil
	}
	if err := c.place(r, p); err != nil {
		return nil, nil, err
	}
	if offset == ranges.Earliest {
		r.first = c.numbers.next(ranges.Readers).Start()
	}
	r.stream = c.newStream(p, r.first, r, &r.set.account)
	r.fetcher = c
	if r.start.Back > 0 {
		if t.redeemed == nil {
			t.redeemed = map[model.Partition]bool{}
		}
		r.gathersUntil, t.redeemed[p] = time.Duration(t.millis+1)*time.Millisecond, true
	}
	return r.stream, nil, nil
}

func (r *reader) serves(*stream) bool { return r.gathersUntil == 0 }
func (r *reader) tail() int           { return readerTail }
func (r *reader) recalled(*stream)    { r.end() }
func (r *reader) over(*stream)        { r.set.remove(r) }

func (r *reader) entry(o ranges.Offset) ranges.Offset {
	if o == r.asked {
		return r.first
	}
	return o
}

func (r *reader) fetched(_ *stream, o ranges.Offset) {
	r.seenAt, r.set.fetchedAt = r.g.now, r.g.now
	if r.gathersUntil == 0 {
		r.records.Finish(r.entry(o))
		r.g.memory.update(r.stream)
	}
}

func (r *reader) advanced(_ *stream, written time.Duration) {
	r.written = max(r.written, written)
	if r.gathersUntil != 0 {
		r.gather()
	}
	if r.ended || r.gathersUntil != 0 {
		return
	}
	// Its offsets must pass each latest that was given, once it has had the records from before that.
	caughtUp := r.progress.Behind == 0 || r.progress.PastStart && r.written >= r.g.tickets.latestAt
	switch zone := r.records.End().Zone(); {
	case r.belowLatest && caughtUp:
		r.belowLatest = false
		r.jump(r.g.numbers.next(ranges.Latest))
	case r.records.Full():
		r.jump(r.g.numbers.next(zone))
	}
}

// gather collects the last records before a ticket, which can be given their offsets only when it has them all. Each lane began
// as far back as the client asked, so together they may have more than it wants.
func (r *reader) gather() {
	passed, middle := r.written >= r.gathersUntil, r.asked.Number().Middle()
	if !passed {
		r.records.KeepLast(r.start.Back, middle)
		r.first = max(r.asked, middle-ranges.Offset(r.records.Count()))
		r.g.memory.update(r.stream)
	}
	if passed || r.progress.Behind == 0 {
		r.gathersUntil = 0
	} else if r.g.memory.room(r.stream) <= 0 {
		r.g.complain("a reader wants more of the last records than --max-uncommitted has room for", "topic", r.id.Topic, "records", r.start.Back)
		r.end()
	}
}

// knowsEnd is false while it is behind, since repeats make that an estimate which its offsets may never reach.
func (r *reader) knowsEnd(*stream) bool {
	r.belowLatest = r.belowLatest || r.progress.Behind > 0
	if !r.belowLatest {
		r.records.AllowSeekToEnd()
	}
	return !r.belowLatest
}

func (r *reader) jump(to ranges.Number) {
	if to.Start() < r.records.End() {
		r.end() // the numbers have wrapped, and a client ignores offsets that go back
		return
	}
	r.records.Jump(to.Start())
	r.answerTo(to)
	r.forget(r.records.DropJumps()) // a client that watches its lag causes one with each look
}
