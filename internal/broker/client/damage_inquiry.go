package client

import (
	"sync/atomic"
	"time"

	"github.com/dualkafka/dualkafka/internal/broker/model"
)

// inquiryTime is how long an inquiry goes on before it tells what it has found so far.
const inquiryTime = 5 * time.Second

// A reason is why a Reader doubts a partition.
type reason uint8

const (
	failed reason = iota // a batch was bad
	silent               // it is short of its end, and gives nothing
	jumped               // a record came at too high an offset
	fell                 // or at too low a one
)

// An inquiry asks whether a partition is damaged from an offset on, and how far. Only what fails in the same way twice
// is damage. Whenever the cluster does not answer, it ends with what it has, and the Reader meets the rest again.
type inquiry struct {
	Partition
	reason  reason
	from    int64
	pastEnd bool           // from is beyond the end that the Reader last heard of
	stray   *model.Fetched // the record that fell
	// mayBeReset says that it may have fallen because a bad batch made librdkafka reset the offset.
	mayBeReset bool

	dropped atomic.Bool
	began   time.Time

	// The verdict: the Reader goes on at resume, and the offsets from first up to there are damaged.
	first, resume int64
	// sparse says that the topic has offsets with no record, by transactions or compaction.
	sparse bool
}

// step passes one bad batch, and reports whether there may be more.
func (q *inquiry) step(p *examiner, skips bool) (more bool) {
	start, end, ok := p.bounds(q.Partition)
	if q.began.IsZero() {
		q.began = time.Now()
		if q.reason == fell && !p.misplaced(q.Partition, q.stray) {
			offset := q.stray.Offset
			if reset := q.mayBeReset && (!ok || q.from <= end && p.fetch(q.Partition, start).offset == offset); !reset {
				q.moveTo(offset) // The log has gone back.
			}
			return false
		}
		if ok && (q.from < 0 || skips && q.from < start) {
			q.moveTo(start)
		} else if ok && skips && q.from > end && q.pastEnd {
			if p.examine(q.Partition, start).fault == "" {
				return false
			}
			q.moveTo(start)
		}
	}
	if !ok || q.resume < start || q.resume >= end {
		return false
	}
	found := p.examine(q.Partition, q.resume)
	switch {
	case found.fault != "":
		q.resume = q.endOf(p, found, end)
		return time.Since(q.began) < inquiryTime
	case found.offset > q.resume && q.reason == fell:
		q.resume = found.offset // librdkafka has passed over the batch, which claims to be an earlier one.
	case found.offset > q.resume:
		q.sparse = true
	}
	return false
}

func (q *inquiry) moveTo(offset int64) { q.first, q.resume = offset, offset }

// endOf returns the first offset from which a fetch no longer meets a fault. The batch's own word for that is not to
// be had, nor to be trusted. A fault names its batch, so the search never leaps over a whole one to another bad one.
func (q *inquiry) endOf(p *examiner, found finding, end int64) int64 {
	if found.until > 0 {
		return found.until
	}
	bad, beyond := q.resume, end
	for stride := int64(1); beyond-bad > 1; stride *= 2 {
		if offset := bad + min(stride, (beyond-bad)/2); p.look(q.Partition, offset).fault == found.fault {
			bad = offset
		} else {
			beyond = offset
		}
	}
	return beyond
}
