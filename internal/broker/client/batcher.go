package client

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// batcherIdle is how long a Batcher keeps a producer that it has no use for.
const batcherIdle = 2 * time.Minute

// A Batcher sends each run as exactly one batch, which a broker takes or refuses whole.
//
// A batch that librdkafka closes by time can end anywhere, and its second half be taken after its first was refused.
// Only a count is sure, and that is fixed for a producer's life. So there is one for each count in use.
type Batcher[T any] struct {
	target Target
	opts   ProducerOptions[T]

	mu        sync.Mutex
	producers map[int]*Producer[T]
	usedAt    map[int]time.Time
	retired   bool
	closing   sync.WaitGroup
}

// NewBatcher returns a Batcher, which has no producer until it is first used. Its reports may come from several
// goroutines.
func NewBatcher[T any](target Target, opts ProducerOptions[T]) *Batcher[T] {
	return &Batcher[T]{target: target, opts: opts, producers: map[int]*Producer[T]{}, usedAt: map[int]time.Time{}}
}

// Send is like that of a Producer. If it fails after queueing some, they wait for
// others to fill their batch, and the Batcher must be replaced.
func (b *Batcher[T]) Send(run Run[T]) (queued int, err error) {
	n := run.Len
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.retired {
		return 0, ErrClosed
	}
	if b.producers[n] == nil {
		opts := b.opts
		opts.Batch = n
		p, err := NewProducer(b.target, opts)
		if err != nil {
			return 0, err
		}
		b.producers[n] = p
	}
	b.usedAt[n] = time.Now()
	return b.producers[n].Send(run)
}

// Stalled is like that of a Producer. It also closes the producers that have been idle, so call it regularly.
func (b *Batcher[T]) Stalled() (stalled []Partition) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for n, p := range b.producers {
		if !b.retired && time.Since(b.usedAt[n]) > batcherIdle && p.pending.empty() {
			delete(b.producers, n)
			b.closing.Go(p.Close)
		}
		stalled = append(stalled, p.Stalled()...)
	}
	return stalled
}

// Judge is like that of a Producer.
func (b *Batcher[T]) Judge(partitions []Partition, found Leaders) (worst Verdict) {
	b.mu.Lock()
	producers := slices.Collect(maps.Values(b.producers))
	b.mu.Unlock()
	for _, p := range producers {
		worst = max(worst, p.Judge(partitions, found))
	}
	return worst
}

// Retire is like that of a Producer.
func (b *Batcher[T]) Retire() { b.end((*Producer[T]).Retire) }

// Close is like that of a Producer.
func (b *Batcher[T]) Close() {
	b.end((*Producer[T]).Close)
	b.closing.Wait()
}

func (b *Batcher[T]) end(how func(*Producer[T])) {
	b.mu.Lock()
	b.retired = true // after which the map does not change
	b.mu.Unlock()
	var ending sync.WaitGroup
	for _, p := range b.producers {
		ending.Go(func() { how(p) })
	}
	ending.Wait()
}
