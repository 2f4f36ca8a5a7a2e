package audit

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/broker/model"
)

// errOvertaken means that the next record to read is no longer there.
var errOvertaken = errors.New("the log was trimmed or cut while it was being read; run this again, with --since to stay clear of retention")

// A Scanner reads parts of one cluster's logs. It is for one goroutine.
type Scanner struct {
	// Reader is from client.NewScanner.
	Reader *client.Reader
	// Timeout is how long the cluster may keep it waiting without any progress.
	Timeout time.Duration
}

// An Extent is the offsets from start up to end.
type Extent struct{ Start, End int64 }

// A Visitor is given a partition's records and damage in order, until it has had enough of that partition.
type Visitor struct {
	Record func(p client.Partition, m *model.Fetched) (enough bool, err error)
	Damage func(p client.Partition, d Damage) (enough bool)
	// Passed is told of the offsets that a partition has gone past, whether or not they had records. Optional.
	Passed func(p client.Partition, passed Extent)
}

// Scan reads the extents, all at once.
func (s Scanner) Scan(ctx context.Context, extents map[client.Partition]Extent, visit Visitor) error {
	left := map[client.Partition]*Extent{}
	defer func() {
		for p := range left {
			s.Reader.Stop(p)
		}
	}()
	for p, e := range extents {
		if e.Start < e.End {
			if err := s.Reader.Start(p, e.Start); err != nil {
				return err
			}
			left[p] = &e
		}
	}
	var cause error
	heard := time.Now()
	reach := func(p client.Partition, next int64) {
		e := left[p]
		if next > e.Start {
			if visit.Passed != nil {
				visit.Passed(p, Extent{e.Start, next})
			}
			e.Start, heard, cause = next, time.Now(), nil
		}
		if e.Start == e.End {
			delete(left, p)
			s.Reader.Stop(p)
		}
	}
	for len(left) > 0 {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		fetches, err := s.Reader.Poll(pollTime)
		for _, f := range fetches {
			if e := left[f.Partition]; e != nil {
				next, err := consume(f, *e, visit)
				if err != nil {
					return err
				}
				reach(f.Partition, next)
			}
		}
		switch d, damaged := errors.AsType[*client.Damage](err); {
		case damaged:
			reach(d.Partition, pass(d, left[d.Partition], visit))
		case len(left) > 0 && permanent(err):
			return readError(err)
		case err != nil:
			cause = err
		}
		if time.Since(heard) > s.Timeout {
			return s.silence("reading "+oneOf(left), cause)
		}
	}
	return nil
}

// consume passes on a fetch's records that lie within an extent, and returns the offset that its partition has reached.
// The last offsets of an extent may be transaction markers, which show only by what follows them.
func consume(f model.Fetch, e Extent, visit Visitor) (next int64, err error) {
	for i := range f.Records {
		m := &f.Records[i]
		if m.Offset < e.Start {
			continue
		}
		enough := m.Offset >= e.End
		if !enough {
			enough, err = visit.Record(f.Partition, m)
		}
		if enough || err != nil {
			return e.End, err
		}
		e.Start = m.Offset + 1
	}
	if f.AtEnd {
		return min(f.End, e.End), nil
	}
	return e.Start, nil
}

// pass passes on the damage that lies within an extent, and returns the offset that its partition has reached.
func pass(d *client.Damage, e *Extent, visit Visitor) (next int64) {
	next = min(d.Last+1, e.End)
	if d.First < next && visit.Damage(d.Partition, Damage{d.First, next - 1}) {
		return e.End
	}
	return next
}

// permanent reports whether waiting would not mend an error.
func permanent(err error) bool {
	switch client.Code(err) {
	case client.OffsetOutOfRange, client.LogTruncated, client.TopicDenied:
		return true
	default:
		return errors.Is(err, client.ErrClosed)
	}
}

func readError(err error) error {
	switch client.Code(err) {
	case client.OffsetOutOfRange, client.LogTruncated:
		return errOvertaken
	case client.TopicDenied:
		return fmt.Errorf("%w; this needs the right to Read the topic", err)
	default:
		return fmt.Errorf("reading: %w", err)
	}
}

func (s Scanner) silence(doing string, cause error) error {
	const advice = "see dualctl check, and run this again"
	if cause == nil {
		return fmt.Errorf("no answer for %s while %s; %s", s.Timeout, doing, advice)
	}
	return fmt.Errorf("no answer for %s while %s: %w; %s", s.Timeout, doing, cause, advice)
}

func oneOf[V any](partitions map[client.Partition]V) string {
	for p := range partitions {
		return fmt.Sprintf("topic %q, partition %d", p.Topic, p.Number)
	}
	return "no partition"
}
