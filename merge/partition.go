package merge

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/checkpoint"
	"github.com/dualkafka/dualkafka/internal/client"
	"github.com/dualkafka/dualkafka/internal/lanes"
	"github.com/dualkafka/dualkafka/internal/ownership"
	"github.com/dualkafka/dualkafka/internal/wake"
)

const (
	// bufferBudget is shared out among the partitions, once for what each cluster has fetched and once for what it
	// has held. No share is less than leastShare.
	bufferBudget = 32 << 20
	leastShare   = 256 << 10
	// holdPrecision is how often a hold's deadline is looked at.
	holdPrecision = 20 * time.Millisecond
	// refetchTime is how long a lane that was held back may take to show records again.
	refetchTime = time.Second
)

// A partition connects the merge of one partition to the sources and the handler. Every member has one for each
// partition, and it has a core only while it is that member's.
type partition struct {
	c       *Consumer
	id      client.Partition
	share   int
	created lanes.Time
	// added says that the partition is newer than the group, so that From latest must not skip any of it.
	added bool
	// wake is for records. stir is for all else, and need not wait for a turn in the handler.
	wake, stir wake.Signal
	ended      atomic.Bool // for UntilEnd

	mu sync.Mutex
	tenure
	core    *core
	started lanes.Time
	fresh   bool // nothing was delivered before, so streams may well be met past their heads
	batch   *Batch
	limit   int // of the next batch
	sides   [2]side
	resume  checkpoint.Resumption // the lanes' positions and the streams are in core
	past    lanes.Counts          // of the cores before this one
	sealed  sealed
	leftOut int    // streams missing from the last checkpoint that a cluster took
	saved   uint64 // the work of the last checkpoint that a cluster took
}

// A side is the partition's dealings with one cluster.
type side struct {
	commit client.Commit // as last read
	annex  checkpoint.Annex
	// session is that of the source's view when the commit was last taken in, or 0 if another has written it since.
	// A commit is not overwritten before that.
	session uint64
	visit   *visit // read, and not yet acted on
	empty   bool   // the lane was, and has shown nothing since

	placed  bool
	feed    uint64 // raised whenever the fetching starts anew, so that earlier fetches are ignored
	fetched int64  // the offset after the last record pushed
	end     int64  // the lane's end, as last heard
	stopAt  int64  // the lane's end when it was placed
	paused  bool
	resumed lanes.Time
	lostAt  lanes.Time // 0 while the lane can be read

	// fetchErr came while the lane had records to fetch, and none has come since.
	fetchErr error
	failedAt lanes.Time
}

func newPartition(c *Consumer, id client.Partition, among int) *partition {
	p := &partition{
		c: c, id: id, share: max(bufferBudget/among, leastShare), created: c.clock.Now(),
		wake: wake.New(), stir: wake.New(), limit: c.opts.MaxBatch,
	}
	if p.seat = ownership.NewSeat(ownership.Config{}, ownership.Partition(id)); c.group != nil {
		p.seat, p.limit = ownership.NewSeat(c.group.Config, ownership.Partition(id)), 1
	}
	return p
}

// next returns a batch, or else a channel that says when to ask again even without a wake.
func (p *partition) next() (*Batch, <-chan time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.c.clock.Now()
	// Asking the core again would count the last batch as finished.
	if p.stand(now); p.seat.Duty(now) != ownership.Serve || p.batch != nil && p.finished() < p.batch.size {
		return nil, time.After(holdPrecision)
	}
	ending := p.c.opts.UntilEnd && p.atEnds()
	for _, s := range p.c.sources {
		p.core.SetHealth(int(s.name), p.health(s, now))
	}
	if ending {
		p.core.Flush()
	}
	deliveries, gaps := p.core.Next(p.limit, now)
	p.refill(now)
	p.batch = nil
	switch stopped := p.core.Stopped(); {
	case len(deliveries) > 0:
		p.batch = newBatch(p, deliveries, gaps)
		return p.batch, nil
	case stopped != nil:
		p.c.fail(fmt.Errorf("%w: cluster %s, topic %q, partition %d, offset %d",
			ErrUnstamped, cluster.Name(stopped.Lane), p.id.Topic, p.id.Number, stopped.Offset))
	case p.core.Holding():
		return nil, time.After(holdPrecision)
	case ending:
		p.ended.Store(true)
		p.c.changed.Ring()
	case slices.ContainsFunc(p.sides[:len(p.c.sources)], func(s side) bool { return !s.placed || s.fetchErr != nil }):
		return nil, time.After(time.Second) // it may have to be given up on
	}
	return nil, nil
}

func (p *partition) health(s *source, now lanes.Time) lanes.Health {
	side := &p.sides[s.name]
	return lanes.Health{
		Lost:      side.lostAt != 0,
		LostAt:    side.lostAt,
		Throttled: side.paused || now-max(side.resumed, s.throttledAt()) < refetchTime,
	}
}

// atEnds reports whether every lane that can be read has been fetched to where it ended at the start. If none can,
// it fails the consumer.
func (p *partition) atEnds() bool {
	some := false
	for _, side := range p.sides[:len(p.c.sources)] {
		if side.placed && side.fetched >= side.stopAt {
			some = true
		} else if side.lostAt == 0 {
			return false
		}
	}
	if !some {
		p.c.fail(p.c.unreachable(p.id, [2]error{p.sides[0].fetchErr, p.sides[1].fetchErr}))
	}
	return some
}

// push takes records that a source has fetched, and reports whether the lane is still within its share. end is the
// lane's end if known, or negative; atEnd says that nothing lies between the records and it.
func (p *partition) push(c cluster.Name, feed uint64, records []fetched, end int64, atEnd bool) (within bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	side := &p.sides[c]
	if side.feed != feed {
		return true
	}
	side.end, side.fetchErr = max(end, 0), nil
	if n := len(records); n > 0 {
		side.fetched, side.empty = records[n-1].Offset+1, false
	}
	if atEnd {
		side.fetched = end
		side.stopAt = min(side.stopAt, end)
	} else if side.fetched != end {
		end = -1
	}
	if p.c.opts.UntilEnd && side.fetched > side.stopAt {
		for len(records) > 0 && records[len(records)-1].Offset >= side.stopAt {
			records = records[:len(records)-1]
		}
		end = side.stopAt
	}
	p.core.Push(int(c), records, end)
	p.wake.Ring()
	return p.core.Buffered(int(c)) <= p.share
}

// fetchFailed notes an error that may be this partition's.
func (p *partition) fetchFailed(c cluster.Name, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if side := &p.sides[c]; side.placed && side.fetched < side.end && side.fetchErr == nil {
		side.fetchErr, side.failedAt = err, p.c.clock.Now()
		p.wake.Ring()
	}
}

// pauseIfOver reports whether the lane is within its share. If it is not and pause is set, its fetching stops until
// half is read.
func (p *partition) pauseIfOver(s *source, pause bool) (within bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	within = p.core == nil || p.core.Buffered(int(s.name)) <= p.share
	if side := &p.sides[s.name]; !within && pause {
		side.paused = true
		side.feed++
		s.fetcher.order(p, side.feed, stopFetching)
	}
	return within
}

// refill lets the sources fetch what there is now room for.
func (p *partition) refill(now lanes.Time) {
	for _, s := range p.c.sources {
		s.fetcher.room.Ring()
		if side := &p.sides[s.name]; side.paused && p.core.Buffered(int(s.name)) <= p.share/2 {
			side.resumed = now
			p.fetch(s)
		}
	}
}

// fetch has a source fetch the lane from where it has got to.
func (p *partition) fetch(s *source) {
	side := &p.sides[s.name]
	side.paused = false
	side.feed++
	s.fetcher.order(p, side.feed, side.fetched)
}
