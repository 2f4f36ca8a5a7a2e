package merge

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dualkafka/dualkafka/internal/base/wake"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/broker/model"
	"github.com/dualkafka/dualkafka/internal/read/consume"
	"github.com/dualkafka/dualkafka/internal/read/lanes"
)

const (
	pollTimeout = 20 * time.Millisecond
	// queueTime is how long a fetch may stand still unquestioned while the fetcher waits for room. It has an end, or
	// a consumer that is always behind would never notice a reader that is stuck on one partition.
	queueTime = 5 * time.Minute
)

// A fetcher moves one cluster's records to their partitions. Only its own goroutine starts and stops the reader, so a
// record always belongs to the fetch that was last started for its partition.
type fetcher struct {
	source  *source
	reader  client.Renewable[*client.Reader]
	records []fetched // reused for each answer

	room        wake.Signal
	waiting     atomic.Bool // for room
	stale       atomic.Bool // the reader is stuck, or knows leaders and topic ids of a log that is gone
	throttledAt atomic.Int64

	mu      sync.Mutex
	pending map[client.Partition]*fetch
	// Only the fetcher's goroutine changes active, so it alone reads that without the lock.
	active    map[client.Partition]*fetch
	checked   map[position]lanes.Time // where those were at the last call of still, and since when
	checkedAt lanes.Time
}

// A fetch is the fetching of one partition. A partition that is paused for room has none.
type fetch struct {
	partition *partition
	id        uint64
	offset    atomic.Int64 // where to start, or has got to
}

func newFetcher(s *source) (*fetcher, error) {
	f := &fetcher{source: s, room: wake.New(), active: map[client.Partition]*fetch{}}
	return f, f.newReader()
}

func (f *fetcher) newReader() error {
	sizes := f.source.c.opts.sizes()
	// A small record costs over twice its bytes, and a turn should have room for a fetch.
	return f.reader.Set(client.NewBoundedReader(f.source.target, sizes.Prefetch, sizes.Share/3))
}

// set asks for a partition to be fetched from an offset, in place of any earlier fetch.
func (f *fetcher) set(p *partition, id uint64, offset int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.pending == nil {
		f.pending = map[client.Partition]*fetch{}
	}
	f.pending[p.id] = &fetch{partition: p, id: id}
	f.pending[p.id].offset.Store(offset)
}

// still returns the fetches that are where they were at the last call, unless a wait for room accounts for that.
func (f *fetcher) still(now lanes.Time) (still []position) {
	f.mu.Lock()
	defer f.mu.Unlock()
	before, throttled := f.checked, f.throttledSince(f.checkedAt)
	f.checked, f.checkedAt = make(map[position]lanes.Time, len(f.active)), now
	for id, fetch := range f.active {
		at := position{id, fetch.offset.Load()}
		since, unmoved := before[at]
		f.checked[at] = cmp.Or(since, now)
		if unmoved && (!throttled || now-since > queueTime) {
			still = append(still, at)
		}
	}
	return still
}

// throttledSince reports whether the fetcher has waited for room since then.
func (f *fetcher) throttledSince(t lanes.Time) bool {
	return lanes.Time(f.throttledAt.Load()) > max(t, 0)
}

func (f *fetcher) run(ctx context.Context) {
	for ctx.Err() == nil {
		if f.stale.Swap(false) {
			f.replaceReader()
		}
		hasRoom := f.makeRoom(ctx)
		f.applyPending()
		if !hasRoom {
			continue
		}
		answers, err := f.reader.Get().Poll(pollTimeout)
		if err == nil && len(answers) > 0 {
			f.source.note(&f.source.fetchErr, "fetch", nil)
		}
		for _, answer := range answers {
			if fetch := f.active[answer.Partition]; fetch != nil {
				f.push(fetch, answer)
			}
		}
		if err != nil {
			f.failed(err)
		}
		runtime.Gosched() // the partitions then merge the records while these are in the cache
	}
	f.reader.Close()
	f.reader.Wait()
}

// makeRoom reports whether the reader may be polled. If not, it has waited a moment.
func (f *fetcher) makeRoom(ctx context.Context) bool {
	c, name := f.source.c, f.source.name
	wait, debtors := c.budget.BeforePoll(int(name), c.handlers(), c.clock.Now())
	for _, id := range debtors {
		if p := c.partition(id); p != nil {
			p.giveBack(name)
		}
	}
	f.waiting.Store(wait)
	if wait {
		f.throttledAt.Store(int64(c.clock.Now()))
		if !c.budget.HasRoom(int(name)) { // room that was made before waiting was set has not rung
			f.room.Wait(ctx, pollTimeout)
		}
	}
	return !wait
}

func (c *Consumer) handlers() consume.Handlers {
	switch {
	case !c.turns.free() || c.blocked.Load() > 0:
		return consume.AllBusy
	case len(c.turns.taken) > 0:
		return consume.SomeIdle
	default:
		return consume.AllIdle
	}
}

func (f *fetcher) replaceReader() {
	if err := f.newReader(); err != nil {
		f.source.c.fail(err)
		return
	}
	f.halt()
	f.mu.Lock()
	defer f.mu.Unlock()
	clear(f.active)
}

func (f *fetcher) applyPending() {
	f.mu.Lock()
	pending := f.pending
	f.pending = nil
	f.mu.Unlock()
	for _, next := range pending {
		id, offset := next.partition.id, next.offset.Load()
		f.mu.Lock()
		f.active[id] = next
		if offset == consume.StopFetching {
			delete(f.active, id)
		}
		f.mu.Unlock()
		if offset == consume.StopFetching {
			f.reader.Get().Stop(id)
		} else if err := f.reader.Get().Start(id, offset); err != nil {
			f.source.c.fail(err) // The partition would stay unread for good.
		}
	}
}

// failed deals with what has ended a poll, once its records are delivered.
func (f *fetcher) failed(err error) {
	if damage, ok := errors.AsType[*client.Damage](err); ok {
		f.source.damaged(damage)
	} else if errors.Is(err, client.ErrDisconnected) {
		f.halt()
	} else {
		f.source.note(&f.source.fetchErr, "fetch", err)
		for _, fetch := range f.active {
			p := fetch.partition
			p.recordsReady.RingIf(locked(&p.mu, func() bool { return p.core.FetchFailed(int(f.source.name), err, p.c.clock.Now()) }))
		}
	}
}

// halt has each partition ask for its records anew, when it has made sure that the log is the one it was reading.
func (f *fetcher) halt() {
	for _, fetch := range f.active {
		p := fetch.partition
		p.mu.Lock()
		p.core.Halt(int(f.source.name), p.c.clock.Now())
		p.mu.Unlock()
	}
	f.source.resurvey.Ring()
}

func (f *fetcher) push(fetch *fetch, answer model.Fetch) {
	p := fetch.partition
	f.records = f.records[:0]
	for i := range answer.Records {
		f.records = append(f.records, inspect(&answer.Records[i], p.place))
	}
	defer clear(f.records)
	run := consume.Fetched[payload]{ID: fetch.id, Records: f.records, AtEnd: answer.AtEnd}
	run.Start, run.End = f.reader.Get().Bounds(p.id)
	if answer.AtEnd {
		run.End = answer.End
		fetch.offset.Store(answer.End)
	} else {
		fetch.offset.Store(f.records[len(f.records)-1].Offset + 1)
	}
	f.source.c.clocks.check(p, f.records)
	p.push(f.source.name, run)
}
