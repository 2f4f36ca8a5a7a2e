package merge

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/base/wake"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/codec/header"
	"github.com/dualkafka/dualkafka/internal/read/consume"
	"github.com/dualkafka/dualkafka/internal/read/lanes"
)

// holdPrecision is how often a hold's deadline is looked at.
const holdPrecision = 20 * time.Millisecond

// A partition connects one partition's state machine to the sources and the handler. Every member has one for each
// partition.
type partition struct {
	c     *Consumer
	id    client.Partition
	place header.Place
	// stepDue is for all but records, and need not wait for a turn in the handler.
	recordsReady, stepDue wake.Signal
	ended                 atomic.Bool // for UntilEnd
	unowned               atomic.Bool
	deleted               atomic.Bool // its topic is, so it is to be released for good
	shelved               atomic.Bool // its Sink has long had no room
	stopWorker            func()

	mu sync.Mutex
	handling
	core  *consume.Partition[payload]
	batch *Batch
	limit int // of the next batch
	// unwanted says that the Application of a consumer with no group has not asked for it.
	unwanted bool
	// deadLetterErr is why the record that is being retried has no dead letter, if it was to have one.
	deadLetterErr error
}

// newPartition makes a partition. added says that it is newer than the group.
func newPartition(c *Consumer, id client.Partition, added bool) *partition {
	opts := c.opts
	p := &partition{c: c, id: id, place: header.PlaceOf(id.Topic, id.Number), recordsReady: wake.New(), stepDue: wake.New(), limit: opts.MaxBatch}
	cfg := consume.Config{Budget: c.budget, Latest: opts.From.latest, Added: added, UntilEnd: opts.UntilEnd}
	cfg.Since, p.unwanted = opts.From.since, c.app != nil && c.group == nil
	cfg.Merge = lanes.Config{
		Pipelined:     c.app != nil,
		Lanes:         len(c.sources),
		GapTimeout:    opts.GapTimeout,
		OrderWait:     max(opts.OrderWait-opts.OrderWait/100, 0), // a timer is always a little late
		DropLate:      opts.Late == LateDrop,
		FailUnstamped: opts.Unstamped == UnstampedFail,
		Unstamped: [2]bool{
			opts.Unstamped == UnstampedBoth || opts.Unstamped == UnstampedA,
			opts.Unstamped == UnstampedBoth || opts.Unstamped == UnstampedB,
		},
	}
	if c.group != nil {
		cfg.Group, p.limit = c.group.Config, 1
	}
	p.core = consume.New[payload](cfg, id, shell{p}, c.clock.Now())
	return p
}

// next returns a batch, or else a channel that says when to ask again even without news.
func (p *partition) next() (*Batch, <-chan time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	deliveries, gaps, patience := p.take(p.limit)
	if len(deliveries) == 0 {
		return nil, patience
	}
	p.batch = newBatch(p, deliveries, gaps)
	return p.batch, nil
}

// take is next, for a caller that holds the lock. What it returns lasts until the next call.
func (p *partition) take(limit int) (deliveries []delivery, gaps []lanes.Gap, patience <-chan time.Time) {
	now := p.c.clock.Now()
	if !p.core.Ready(now) {
		return nil, nil, p.untilReady(now)
	}
	ending := p.c.opts.UntilEnd && p.atEnds()
	again := p.core.Retrying()
	deliveries, gaps = p.core.Next(limit, ending, now)
	for _, s := range p.c.sources {
		s.fetcher.room.RingIf(s.fetcher.waiting.Load() && p.c.budget.HasRoom(int(s.name)))
	}
	p.batch = nil
	switch stopped := p.core.Merge().Stopped(); {
	case len(deliveries) > 0:
		if !again {
			p.c.delays.add(deliveries)
		}
	case stopped != nil:
		p.c.fail(fmt.Errorf("%w: cluster %s, topic %q, partition %d, offset %d",
			ErrUnstamped, cluster.Name(stopped.Lane), p.id.Topic, p.id.Number, stopped.Offset))
	case p.core.Merge().WaitsUntil() != 0:
		patience = time.After(min(p.core.Merge().WaitsUntil()-now, holdPrecision))
	case p.core.Merge().Holding():
		patience = time.After(holdPrecision)
	case ending:
		p.ended.Store(true)
		p.c.changed.Ring()
	case p.core.InDoubt():
		patience = time.After(time.Second)
	}
	return deliveries, gaps, patience
}

// untilReady says when to ask again for a batch that may not be handed out yet. A long wait costs nothing.
func (p *partition) untilReady(now lanes.Time) <-chan time.Time {
	switch _, due := p.core.Failing(); {
	case shell{p}.Suspended():
		return nil
	case due > now:
		return time.After(due - now)
	default:
		return time.After(holdPrecision)
	}
}

// atEnds reports whether every lane that can be read has been fetched to where it ended at the start. If none can,
// it fails the consumer.
func (p *partition) atEnds() bool {
	each, some := p.core.AtEnds()
	if each && !some {
		p.c.fail(p.c.unreachable(p.id, p.core.FetchErrors()))
	}
	return each && some
}

// push passes on records that a source has fetched.
func (p *partition) push(c cluster.Name, r consume.Fetched[payload]) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.recordsReady.RingIf(p.core.Push(int(c), r, p.c.clock.Now()))
}

func (p *partition) giveBack(c cluster.Name) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.core.GiveBack(int(c), p.c.clock.Now())
}
