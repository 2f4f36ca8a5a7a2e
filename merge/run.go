package merge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/dualkafka/dualkafka/internal/base/problems"
	"github.com/dualkafka/dualkafka/internal/broker/client"
)

const (
	// handlerGrace is how long a handler's context outlasts Run's.
	handlerGrace = 5 * time.Second
	// reviewInterval is how often the deadlines of the group and of the handlers are looked at, unless there are so many
	// partitions that the pause after a review is longer.
	reviewInterval, longestReviewPause = 100 * time.Millisecond, 500 * time.Millisecond
)

// A run is one call of Run.
type run struct {
	*Consumer
	handler func(context.Context, *Batch) error
	// handlerCtx has the values of Run's context, and ends handlerGrace after the consumer begins to stop.
	handlerCtx context.Context
	workers    sync.WaitGroup
	// found has the topics with workers. Partitions that are found after the first survey are new.
	found    map[string]*foundTopic
	surveyed bool

	errMu sync.Mutex
	errs  problems.List // the handlers'
}

// Run calls the handler with each batch until the context ends, which is no error; or until the handler fails and
// Options.OnFailure has no other use for the record, when it returns a *Failure that wraps the error. Either way it lets
// running handlers finish, commits what is finished to each cluster that answers, leaves the group and closes the consumer.
//
// The handler's context ends five seconds after Run begins to stop, so that work under way is not cut short; and at
// once if the partition is lost, when returning the context's error does not end Run. context.Cause says why it ended.
// Outages never end Run, unless UntilEnd is set. The handler runs on goroutines of the consumer's, so it must recover
// its own panics.
func (c *Consumer) Run(ctx context.Context, handler func(ctx context.Context, batch *Batch) error) error {
	if handler == nil {
		return errors.New("the handler is nil")
	}
	if c.used.Swap(true) {
		return ErrClosed
	}
	defer c.disconnect()
	r := &run{Consumer: c, handler: handler, found: map[string]*foundTopic{}}
	return r.run(ctx)
}

func (r *run) run(ctx context.Context) error {
	handlerCtx, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	r.handlerCtx = handlerCtx
	cutShort := func() { cancel(ErrStopping) }
	defer cutShort()
	defer context.AfterFunc(ctx, func() { r.fail(errStopped) })()

	// The partitions have their workers until their last checkpoints are written.
	working, stopWorkers := context.WithCancel(context.Background())
	defer r.workers.Wait()
	defer stopWorkers()
	if r.group != nil {
		r.workers.Go(func() { r.group.report(working) })
	}
	for r.life.Err() == nil {
		r.dropDeleted()
		r.discover(working)
		r.review()
		if r.opts.UntilEnd {
			r.checkEnd(working)
		}
		r.awaitChange(r.life)
	}
	defer time.AfterFunc(handlerGrace, cutShort).Stop()
	for r.review(); slices.ContainsFunc(r.known(), (*partition).inUse); r.review() {
		r.awaitChange(working)
	}
	if err := context.Cause(r.life); !errors.Is(err, errStopped) {
		r.errs.Add(err)
	}
	r.errs.Add(r.awaitReleases())
	return r.errs.Err()
}

func (r *run) awaitChange(ctx context.Context) {
	r.changed.Wait(ctx, reviewInterval-r.pause(ctx, longestReviewPause))
}

// review passes on to the partitions whatever has changed for the member.
func (r *run) review() {
	if r.group != nil {
		r.group.review()
		return
	}
	for _, p := range r.known() {
		p.review()
	}
}

// width returns how many partitions of a topic either cluster has.
func (c *Consumer) width(topic string) (count int32) {
	for _, s := range c.sources {
		count = max(count, s.view().Topics[topic].Partitions)
	}
	return count
}

// discover starts a worker for every partition that either cluster has.
func (r *run) discover(ctx context.Context) {
	// Before the counts, so that a first survey that lands meanwhile is not taken for a topic without partitions.
	surveyed := slices.ContainsFunc(r.sources, func(s *source) bool { return s.view().reachable() })
	counts := map[string]int32{}
	for _, topic := range r.topics.names() {
		counts[topic] = r.width(topic)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	known := len(r.partitions)
	for topic, count := range counts {
		t := cmp.Or(r.found[topic], &foundTopic{})
		had := t.width
		if count <= had || t.leaving {
			continue
		}
		added := had > 0 || r.surveyed
		if count <= r.opts.lastNeeded() {
			r.opts.Logger.Warn("no cluster has the partition", "topic", topic, "partition", r.opts.lastNeeded())
		}
		for number := had; number < count; number++ {
			if !r.opts.reads(number) {
				continue
			}
			p := newPartition(r.Consumer, client.Partition{Topic: topic, Number: number}, added)
			working, stop := context.WithCancel(ctx)
			r.partitions[p.id], t.partitions, p.stopWorker = p, append(t.partitions, p), stop
			if r.app == nil {
				r.workers.Go(func() { r.work(working, p) })
			} else {
				r.workers.Go(func() { r.feed(working, p) })
			}
		}
		r.found[topic], t.width = t, count
	}
	r.surveyed = r.surveyed || surveyed
	if len(r.partitions) > known {
		r.sorted = slices.SortedFunc(maps.Values(r.partitions), func(a, b *partition) int {
			return cmp.Or(cmp.Compare(a.id.Topic, b.id.Topic), cmp.Compare(a.id.Number, b.id.Number))
		})
	}
}

// checkEnd stops the consumer once every partition is read, or one cannot be.
func (r *run) checkEnd(ctx context.Context) {
	if slices.ContainsFunc(r.sources, func(s *source) bool { return s.view().connecting() }) {
		return
	}
	r.discover(ctx) // from the views that were just seen to be complete
	partitions := r.known()
	last := r.opts.lastNeeded()
	if topic := r.topics.unmet(partitions, last); topic != "" {
		r.fail(r.unreachable(client.Partition{Topic: topic, Number: last}, [2]error{}))
		return
	}
	ended := true
	for _, p := range partitions {
		if p.ended.Load() || r.group != nil && locked(&r.group.mu, func() bool { return r.group.member.Elsewhere(p.id) }) {
			continue
		}
		ended = false
		if locked(&p.mu, p.core.OutOfReach) {
			r.fail(r.unreachable(p.id, [2]error{}))
		}
	}
	if ended {
		r.fail(errStopped)
	}
}

func (c *Consumer) unreachable(id client.Partition, fetchErrs [2]error) error {
	var reasons problems.List
	for _, s := range c.sources {
		reasons.Addf("cluster %s: %w", s.name, cmp.Or(fetchErrs[s.name], s.view().why(id)))
	}
	return fmt.Errorf("topic %q: %w", id.Topic, reasons.Wrap(ErrUnreachable))
}
