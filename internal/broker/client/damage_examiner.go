package client

import (
	"context"
	"fmt"
	"log/slog"
	"reflect"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/broker/model"
)

const (
	examinerPoll         = 2 * time.Millisecond
	examinerTimeout      = 2 * time.Second
	examinerFetchTimeout = 10 * time.Second
	// longestRun bounds the records that an examiner reads on after one that has jumped.
	longestRun = 200_000
)

// An examiner fetches from single offsets, to see what is there. It is for one goroutine.
type examiner struct {
	fetcher
	owner context.Context
	stuck *refetchWatch
}

// A finding is the first thing that a fetch from an offset gives. It is zero if the cluster has not answered.
type finding struct {
	offset int64          // of a record or of the end
	record *model.Fetched // nil at the end
	// After a jump: how many records came in line from that one on, and the offset of the first that did not.
	run, afterRun int64

	// fault is the same text for each offset of one bad batch, or differs for each. Two batches never have the same.
	fault string
	until int64 // where the bad batch ends, if that is plain
}

func newExaminer(owner context.Context, target Target) (*examiner, error) {
	p := &examiner{owner: owner, stuck: &refetchWatch{}}
	p.unwatched = true
	return p, p.open(Target{Config: target.Config, Log: slog.New(p.stuck)}, 1, nil, kafka.ConfigMap{
		// A reset to the earliest record could land in a later fetch, and pass for its answer.
		"auto.offset.reset": "error",
		"debug":             "fetch,msg", "log_level": syslogDebug,
		"fetch.wait.max.ms": 1, "fetch.min.bytes": 1, "fetch.error.backoff.ms": 5, "fetch.queue.backoff.ms": 5,
		"queued.max.messages.kbytes": 2 << 10,
	})
}

func (p *examiner) bounds(partition Partition) (start, end int64, ok bool) {
	_, _ = p.next(0) // A login may be waiting for its token.
	start, end, err := p.consumer.AskBounds(partition, examinerTimeout)
	return start, end, err == nil
}

// next returns one record or end, or else an error for a bad batch or an offset out of range. It returns neither if
// none has come in time.
func (p *examiner) next(wait time.Duration) (*model.Fetch, error) {
	for {
		switch fetches, drained, raised := p.consumer.Poll(wait); {
		case len(fetches) > 0:
			return &fetches[0], nil
		case drained:
			return nil, nil
		case isBadBatch(raised.Cause.Code()) || raised.Cause.Code() == kafka.ErrAutoOffsetReset:
			return nil, raised.Cause
		}
	}
}

// examine is look, but it believes a fault only if it comes twice.
func (p *examiner) examine(partition Partition, offset int64) finding {
	found := p.look(partition, offset)
	if found.fault == "" {
		return found
	}
	if again := p.look(partition, offset); again.fault == found.fault || again.fault == "" {
		return again
	}
	return finding{}
}

// look is fetch, and also finds fault with a batch that claims higher offsets than it has.
func (p *examiner) look(partition Partition, offset int64) finding {
	found := p.fetch(partition, offset)
	if found.record == nil || found.offset <= offset {
		return found
	}
	fault := finding{fault: fmt.Sprint("a batch does not belong at ", found.offset)}
	_, end, ok := p.bounds(partition)
	switch trueEnd := offset + found.run; {
	case !ok:
		return finding{}
	case trueEnd == found.afterRun || trueEnd == end:
		fault.until = trueEnd
		return fault
	case p.misplaced(partition, found.record):
		return fault
	default:
		return found
	}
}

// misplaced reports whether the log is known not to have a record at the offset that it came with.
func (p *examiner) misplaced(partition Partition, m *model.Fetched) bool {
	offset := m.Offset
	if start, end, ok := p.bounds(partition); !ok || offset < start || offset >= end {
		return ok
	}
	there := p.fetch(partition, offset)
	if there.fault != "" {
		return p.fetch(partition, offset).fault == there.fault
	}
	return there != finding{} && (there.record == nil || there.offset != offset || !reflect.DeepEqual(there.record.Record, m.Record))
}

func (p *examiner) fetch(partition Partition, offset int64) finding {
	_, _ = p.next(0) // The log of the last fetch must not pass for this one's.
	p.stuck.reset()
	if p.consumer.Start(partition, offset) != nil {
		return finding{}
	}
	defer p.consumer.Stop(partition)
	for deadline := time.Now().Add(examinerFetchTimeout); time.Now().Before(deadline) && p.owner.Err() == nil; {
		stuckAt, stuck := p.stuck.in(partition) // before the poll, which then has all that came earlier
		switch f, err := p.next(examinerPoll); {
		case f != nil && f.AtEnd:
			return finding{offset: f.End}
		case f != nil:
			found := finding{offset: f.Records[0].Offset, record: f.Records[0].Clone()}
			if found.offset > offset {
				found.run, found.afterRun = p.readRun(found.offset)
			}
			return found
		case err != nil && Code(err) != kafka.ErrAutoOffsetReset:
			return finding{fault: err.Error()}
		case err != nil:
			// It may be left over from an earlier fetch, and has stopped this one even so.
			if start, end, ok := p.bounds(partition); !ok || offset < start || offset > end || p.consumer.Start(partition, offset) != nil {
				return finding{}
			}
			continue
		}
		if stuck && (stuckAt == offset || stuckAt > offset && stuckAt == p.consumer.Position(partition)) {
			return finding{fault: fmt.Sprint("nothing can be read at ", stuckAt), until: stuckAt + 1}
		}
	}
	return finding{}
}

// readRun reads on after a record, while more have been fetched and come in line.
func (p *examiner) readRun(first int64) (run, after int64) {
	for run = 1; run < longestRun; run++ {
		f, _ := p.next(0)
		if f == nil || f.AtEnd {
			break
		}
		if offset := f.Records[0].Offset; offset != first+run {
			return run, offset
		}
	}
	return run, -1
}
