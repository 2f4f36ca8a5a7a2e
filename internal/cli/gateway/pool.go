package gateway

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/internal/base/private"
	"github.com/dualkafka/dualkafka/internal/base/wake"
	"github.com/dualkafka/dualkafka/internal/broker/model"
	"github.com/dualkafka/dualkafka/internal/read/feed"
	"github.com/dualkafka/dualkafka/merge"
)

const (
	// readerPatience is how long a reader is kept whose client has gone on to another place, and a set for its next reader.
	readerPatience = 15 * time.Second
	// absencePatience is for one whose connection has closed. franz-go closes it while the application is busy.
	absencePatience = 10 * time.Minute
	// maxAbandoned is how many sets are kept that no client is connected to.
	maxAbandoned = 8
)

// A readerSet is a merge consumer with no group. It serves one topic, and one reader in each partition, whatever their clients.
type readerSet struct {
	g      *Gateway
	topic  string
	number int
	stop   context.CancelFunc

	// The gateway's mutex guards the rest.
	readers   map[model.Partition]*reader
	account   account
	usedAt    time.Duration // when it last had a reader
	fetchedAt time.Duration
	closed    bool
	failure   error // that ended the merge consumer
}

func (g *Gateway) readerSets() iter.Seq[*readerSet] {
	return func(yield func(*readerSet) bool) {
		for _, sets := range g.pools {
			for _, set := range slices.Clone(sets) {
				if !yield(set) {
					return
				}
			}
		}
	}
}

// place finds a set that has a partition free for a reader, or starts one.
func (g *Gateway) place(r *reader, p model.Partition) error {
	var readers int
	for _, sets := range g.pools {
		for _, set := range sets {
			readers += len(set.readers)
		}
	}
	if readers >= maxPartitions {
		return fmt.Errorf("%d partitions are being read with no group already", readers)
	}
	sets := g.pools[p.Topic]
	switch i := slices.IndexFunc(sets, func(set *readerSet) bool { return set.readers[p] == nil || set.failure != nil }); {
	case i >= 0 && sets[i].failure != nil:
		return sets[i].failure
	case i >= 0:
		r.set = sets[i]
	default:
		number, err := g.reserveConsumer()
		if err != nil {
			return err
		}
		ctx, stop := context.WithCancel(context.Background())
		set := &readerSet{g: g, topic: p.Topic, number: number, stop: stop, readers: map[model.Partition]*reader{}}
		r.set, g.pools[p.Topic] = set, append(g.pools[p.Topic], set)
		g.tasks.Go(func() { set.run(ctx) })
	}
	r.set.readers[p] = r
	if c := g.consumers[r.set.number]; c != nil {
		private.Of(c).Ask(p)
	}
	return nil
}

func (set *readerSet) run(ctx context.Context) {
	opts := set.g.opts.Merge
	opts.Topics, opts.From, opts.Logger = []string{set.topic}, merge.Earliest(), set.g.log.With("reader", set.number)
	if err := set.g.consume(ctx, set.number, opts, set); err != nil {
		opts.Logger.Warn("a reader's consumer has failed", "topic", set.topic, "error", err)
		set.g.locked(func() {
			set.failure = err
			for _, r := range set.readers {
				r.end()
			}
		})
		// The set stays for a while, so that its clients are refused and do not open another.
		_ = wake.Sleep(ctx, readerPatience)
	}
	set.g.locked(func() {
		set.close()
		delete(set.g.consumers, set.number)
		set.g.closingSets--
	})
}

func (set *readerSet) close() {
	if set.closed {
		return
	}
	set.closed = true
	set.g.closingSets++
	set.stop()
	for _, r := range set.readers {
		r.end()
	}
	pool := slices.DeleteFunc(set.g.pools[set.topic], func(other *readerSet) bool { return other == set })
	set.g.pools[set.topic] = pool
	if len(pool) == 0 {
		delete(set.g.pools, set.topic)
	}
}

func (set *readerSet) remove(r *reader) { delete(set.readers, r.id) }

func (set *readerSet) Wants(p model.Partition) (feed.Start, bool) {
	set.g.mu.Lock()
	defer set.g.mu.Unlock()
	r := set.readers[p]
	if r == nil {
		return feed.Start{}, false
	}
	r.begun = true
	return r.start, true
}

func (set *readerSet) Assigned(p model.Partition, lease feed.Lease) feed.Sink {
	set.g.mu.Lock()
	defer set.g.mu.Unlock()
	r := set.readers[p]
	r.lease = lease
	if r.ended {
		lease.Release()
	}
	return r.stream
}

// abandonedSets returns those that no client is connected to, the longest abandoned first.
func (g *Gateway) abandonedSets() (sets []*readerSet) {
	since := map[*readerSet]time.Duration{}
	for set := range g.readerSets() {
		attended := false
		for _, r := range set.readers {
			attended, since[set] = attended || r.fetcher.ctx.Err() == nil, max(since[set], r.seenAt)
		}
		if !attended {
			sets = append(sets, set)
		}
	}
	slices.SortFunc(sets, func(a, b *readerSet) int { return cmp.Compare(since[a], since[b]) })
	return sets
}

// idleSets returns those that no client has fetched from for a long time, the longest idle first. Their clients may only have
// paused, or may have no more use for them: the protocol does not say.
func (g *Gateway) idleSets() []*readerSet {
	sets := slices.SortedFunc(g.readerSets(), func(a, b *readerSet) int { return cmp.Compare(a.fetchedAt, b.fetchedAt) })
	return slices.DeleteFunc(sets, func(set *readerSet) bool { return g.now-set.fetchedAt <= absencePatience })
}

// expireReaders ends those whose clients have gone, or have moved to another place in the partition.
func (g *Gateway) expireReaders() {
	for set := range g.readerSets() {
		for p, r := range set.readers {
			set.usedAt = g.now
			patience := absencePatience
			if r.fetcher.fetching[p] != r.stream {
				patience = readerPatience
			} else if r.fetcher.ctx.Err() == nil {
				r.seenAt = g.now
			}
			if g.now-r.seenAt > patience {
				r.end()
			}
			if r.ended && !r.begun {
				set.remove(r)
			}
		}
		if g.stopping || g.now-set.usedAt > readerPatience {
			set.close()
		}
	}
}
