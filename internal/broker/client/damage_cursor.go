package client

import (
	"errors"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/broker/model"
)

const (
	// A sweep asks librdkafka about each partition, so thousands are swept more rarely.
	sweepInterval, sweepPerPartition = 250 * time.Millisecond, 200 * time.Microsecond
	// A partition that is short of its end and gives nothing is looked into after the least silence, and then ever more
	// rarely. While the Reader works through a backlog it may only be waiting for its turn, and is given the most.
	leastSilence, mostSilence = time.Second, 30 * time.Second
	// strayTime is how long after a bad batch the reset of an offset may still be its doing.
	strayTime = time.Minute
)

// A strayReset is expected after a bad batch. That can send librdkafka out of range, and its reset of the offset outlives
// a refetch, a Stop and a Start.
type strayReset struct {
	until  time.Time // a Reader may see records from the start
	errors int       // a scanner may get so many errors instead
}

// A cursor is how far a Reader has passed a partition on. What librdkafka gives after a bad batch cannot be trusted,
// so the partition is then fetched anew from here.
type cursor struct {
	Partition
	next    int64
	held    bool     // it is not being fetched
	inquiry *inquiry // the one whose verdict counts

	swept    int64 // next, at the last sweep
	since    time.Time
	patience time.Duration
}

func (c *cursor) dropInquiry() {
	if c.inquiry != nil {
		c.inquiry.dropped.Store(true)
		c.inquiry = nil
	}
}

// next is poll, less what is damaged or in doubt.
func (r *Reader) next(wait time.Duration) ([]model.Fetch, error) {
	for q := r.inquiries.verdict(); q != nil; q = r.inquiries.verdict() {
		if err := r.obey(q); err != nil {
			return nil, err
		}
	}
	fetches, drained, raised := r.consumer.Poll(wait)
	sound := fetches[:0]
	for _, f := range fetches {
		if c := r.cursors[f.Partition]; c != nil && !c.held {
			r.follow(c, &f)
			if len(f.Records) > 0 || f.AtEnd {
				sound = append(sound, f)
			}
		}
	}
	r.sweep(drained)
	if raised == nil {
		return sound, nil
	}
	switch c, code := r.cursors[raised.Partition], raised.Cause.Code(); {
	case raised.Partition == Partition{}:
	case c == nil || c.held:
		return sound, nil
	case isBadBatch(code):
		r.expectReset(c)
		r.hold(r.inquire(c, failed))
		return sound, nil
	case code == kafka.ErrAutoOffsetReset && r.strays[c.Partition] != nil && r.strays[c.Partition].errors > 0:
		r.strays[c.Partition].errors--
		return sound, r.refetch(c) // which brings it back if it is true
	}
	return sound, r.tell(raised.Cause)
}

// follow moves a cursor through a fetch, which it cuts short at a record that is out of line.
func (r *Reader) follow(c *cursor, f *model.Fetch) {
	for i := range f.Records {
		m := &f.Records[i]
		if m.Offset != c.next && !r.explains(c, m.Offset) {
			f.Records, f.AtEnd = f.Records[:i], false
			r.doubt(c, m)
			return
		}
		c.next = m.Offset + 1
	}
	if f.AtEnd {
		c.next = f.End
	}
}

// explains reports whether a record may come at an offset other than the next. No checksum covers a batch's offsets.
func (r *Reader) explains(c *cursor, offset int64) bool {
	start, end := r.consumer.Bounds(c.Partition)
	return offset > c.next && offset < end && (offset == start || r.sparse[c.Topic])
}

// doubt holds a partition whose record is out of line.
func (r *Reader) doubt(c *cursor, m *model.Fetched) {
	q := r.inquire(c, jumped)
	if m.Offset < c.next {
		q.reason, q.stray, q.mayBeReset = fell, m.Clone(), r.strays[c.Partition] != nil && time.Now().Before(r.strays[c.Partition].until)
	} else {
		r.expectReset(c)
	}
	r.hold(q)
}

func (r *Reader) expectReset(c *cursor) {
	r.strays[c.Partition] = &strayReset{time.Now().Add(strayTime), 2}
}

// sweep has silent partitions looked into: librdkafka asks for a batch with a false length for ever, and says nothing.
func (r *Reader) sweep(drained bool) {
	now := time.Now()
	if now.Sub(r.swept) < max(sweepInterval, time.Duration(len(r.cursors))*sweepPerPartition) {
		return
	}
	r.swept = now
	var still []*cursor
	for _, c := range r.cursors {
		if c.held {
			continue
		}
		switch behind := r.behind(c); {
		case c.next != c.swept || c.since.IsZero():
			c.dropInquiry()
			c.swept, c.since, c.patience = c.next, now, leastSilence
			drained = drained && !behind
		case !behind || c.inquiry != nil:
			c.since = now
		default:
			still = append(still, c)
		}
	}
	for _, c := range still {
		if silence := now.Sub(c.since); silence >= mostSilence || drained && silence >= c.patience {
			c.patience = min(2*c.patience, mostSilence)
			if _, end := r.consumer.Bounds(c.Partition); end >= 0 {
				r.inquiries.submit(r.inquire(c, silent))
			}
		}
	}
}

// obey carries out a verdict, and returns the damage in it.
func (r *Reader) obey(q *inquiry) error {
	c := r.cursors[q.Partition]
	if c == nil || c.inquiry != q {
		return nil
	}
	c.inquiry = nil
	if q.sparse {
		if err := r.allowJumps(c.Topic); err != nil {
			return err
		}
	}
	damaged := q.first < q.resume
	if !c.held && (!damaged || c.next != q.from) {
		return nil
	}
	c.next = q.resume
	if err := r.refetch(c); err != nil || !damaged {
		return err
	}
	return &Damage{c.Partition, q.first, q.resume - 1}
}

// allowJumps notes that a topic has offsets with no record, and lets its partitions go on that were held for a jump.
func (r *Reader) allowJumps(topic string) (err error) {
	r.sparse[topic] = true
	for _, c := range r.cursors {
		if c.Topic == topic && c.inquiry != nil && c.inquiry.reason == jumped {
			c.dropInquiry()
			err = errors.Join(err, r.refetch(c))
		}
	}
	return err
}

func (r *Reader) inquire(c *cursor, why reason) *inquiry {
	c.dropInquiry()
	_, end := r.consumer.Bounds(c.Partition)
	c.inquiry = &inquiry{Partition: c.Partition, reason: why, from: c.next, pastEnd: c.next > end, first: c.next, resume: c.next}
	return c.inquiry
}

func (r *Reader) behind(c *cursor) bool {
	_, end := r.consumer.Bounds(c.Partition)
	return end != c.next
}

// hold stops the fetching of a partition until an inquiry has its verdict.
func (r *Reader) hold(q *inquiry) {
	r.cursors[q.Partition].held = true
	r.consumer.Stop(q.Partition)
	r.inquiries.submit(q)
}

func (r *Reader) refetch(c *cursor) error {
	c.held = false
	return r.consumer.Start(c.Partition, c.next)
}
