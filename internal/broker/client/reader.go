package client

import (
	"errors"
	"slices"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/base/wake"
	"github.com/dualkafka/dualkafka/internal/broker/model"
)

// ErrDisconnected means that a Reader has lost every broker. The logs that it finds next may be others.
var ErrDisconnected = errors.New("the reader has lost every broker")

// A Reader fetches partitions at explicit offsets, and takes no part in any group. It passes on no record whose
// checksum is wrong. Start, Stop and Poll are for one goroutine.
type Reader struct {
	fetcher
	cursors   map[Partition]*cursor
	strays    map[Partition]*strayReset
	inquiries inquiryQueue
	sparse    map[string]bool // the topics whose offsets are known to have gaps
	swept     time.Time
	size      *fetchSize    // nil if it is fixed
	fetchWait time.Duration // 0 if it is fixed
}

// A partition that is added waits for the fetch under way, so a fetch that finds nothing is to end soon. But each costs
// librdkafka and the broker a look at every partition, so with thousands it waits longer.
const leastFetchWait, fetchWaitPerPartition, mostFetchWait = 100 * time.Millisecond, 100 * time.Microsecond, 500 * time.Millisecond

// pollRecords is the most that one poll takes.
const pollRecords = 1024

// NewReader creates a Reader.
func NewReader(target Target) (*Reader, error) {
	return openReader(target, true, readerDefaults(16<<20))
}

func readerDefaults(queued int) kafka.ConfigMap {
	return kafka.ConfigMap{
		"fetch.wait.max.ms": int(leastFetchWait.Milliseconds()),
		// At its default of a second, this cuts throughput to a third.
		"fetch.queue.backoff.ms": 10,
		"fetch.error.backoff.ms": 100,
		// This counts only values, and also bounds a fetch.
		"queued.max.messages.kbytes": min(max(queued>>10, 1), 1<<20),
	}
}

// NewBoundedReader creates a Reader whose prefetch takes about so much memory, and which asks for about so many bytes
// of a partition at once. The user's own properties come first.
func NewBoundedReader(target Target, memory, partitionBytes int) (*Reader, error) {
	const mostFetch = 50 << 20 // librdkafka's default
	// A fetch is sent while the queue is below its limits, so the queue gets half and the answer the rest.
	defaults := readerDefaults(memory / 4)
	defaults["queued.min.messages"] = min(max(memory/2/queuedOverhead, 1), 1_000_000)
	if Property(target.Config, "max.partition.fetch.bytes", "") == "" {
		defaults["max.partition.fetch.bytes"] = min(max(partitionBytes, 64<<10), 1<<20)
	}
	r, err := openReader(target, true, defaults)
	if err != nil || Property(target.Config, "fetch.max.bytes", "") != "" {
		return r, err
	}
	most := min(IntProperty(target.Config, "queued.max.messages.kbytes", memory/4>>10)<<10, mostFetch)
	least := min(max(leastFetch, 2*IntProperty(target.Config, "fetch.min.bytes", 0)), most)
	r.size = &fetchSize{bytes: least, least: least, most: most, memory: memory}
	r.consumer.SetFetchSize(least)
	return r, nil
}

// NewScanner creates a Reader that never skips. Where retention has taken the next record, another goes on from the
// earliest one, and this gives OffsetOutOfRange. It tells of the errors of connections too.
func NewScanner(target Target) (*Reader, error) {
	return openReader(target, false, kafka.ConfigMap{
		"fetch.wait.max.ms":      50,
		"fetch.queue.backoff.ms": 5,
		"fetch.error.backoff.ms": 100,
		// This also bounds a fetch. A small record takes several times its size in memory, which it does not count.
		"queued.max.messages.kbytes": 1 << 10,
		"queued.min.messages":        10_000,
	})
}

func openReader(target Target, skips bool, defaults kafka.ConfigMap) (*Reader, error) {
	r := &Reader{cursors: map[Partition]*cursor{}, strays: map[Partition]*strayReset{}, sparse: map[string]bool{}}
	r.inquiries = inquiryQueue{reader: &r.handle, skips: skips, more: wake.New(), holding: map[Partition]*inquiry{}}
	overrides := kafka.ConfigMap{}
	if !skips {
		r.unwatched, overrides["auto.offset.reset"] = true, "error"
	} else if Property(target.Config, "fetch.wait.max.ms", "") == "" {
		r.fetchWait = leastFetchWait
	}
	if err := r.open(target, pollRecords, defaults, overrides); err != nil {
		return nil, err
	}
	return r, nil
}

// Start fetches a partition from an offset, in place of any earlier Start.
func (r *Reader) Start(p Partition, offset int64) error {
	r.Stop(p)
	r.cursors[p] = &cursor{Partition: p, next: offset}
	return r.call(func() error { return r.consumer.Start(p, offset) })
}

// Stop ends any fetching of a partition, and discards what was fetched of it but not yet polled.
func (r *Reader) Stop(p Partition) {
	if c := r.cursors[p]; c != nil {
		c.dropInquiry()
		delete(r.cursors, p)
		_ = r.call(func() error { r.consumer.Stop(p); return nil }) // A closed one has stopped them all.
	}
}

// Poll waits up to timeout for a first record or end, and returns those that are ready. Any error comes after them: a
// *Damage, or the error of a fetch, which librdkafka goes on retrying, but reports only once.
func (r *Reader) Poll(timeout time.Duration) (fetches []model.Fetch, err error) {
	err = r.call(func() (err error) {
		fetches, err = r.next(timeout)
		r.resize(fetches)
		r.pace()
		return err
	})
	return fetches, err
}

func (r *Reader) resize(fetches []model.Fetch) {
	behind := func() bool {
		return slices.ContainsFunc(fetches, func(f model.Fetch) bool { return r.behind(r.cursors[f.Partition]) })
	}
	if r.size != nil && r.size.see(fetches, r.consumer.Waiting(), behind) {
		r.consumer.SetFetchSize(r.size.bytes)
	}
}

func (r *Reader) pace() {
	wait := min(max(time.Duration(len(r.cursors))*fetchWaitPerPartition, leastFetchWait), mostFetchWait)
	if r.fetchWait != 0 && r.fetchWait != wait {
		r.fetchWait = wait
		r.consumer.SetFetchWait(wait)
	}
}

// tell returns what the caller is to hear of an error that librdkafka has raised.
func (r *Reader) tell(err kafka.Error) error {
	r.noteError(err)
	switch code, scans := err.Code(), !r.inquiries.skips; {
	case code == kafka.ErrAllBrokersDown && scans:
		return nil
	case code == kafka.ErrAllBrokersDown:
		return ErrDisconnected
	case code >= kafka.ErrUnknown || scans: // Else it is a connection's, which surveys report.
		return kafka.NewError(code, r.redact(err.Error()), err.IsFatal())
	default:
		return nil
	}
}

// Bounds returns a partition's start and end as of its last fetch, or negative numbers. It asks no broker.
func (r *Reader) Bounds(p Partition) (start, end int64) {
	start, end = -1, -1
	_ = r.call(func() error { start, end = r.consumer.Bounds(p); return nil })
	return start, end
}
