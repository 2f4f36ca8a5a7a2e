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

	"github.com/dualkafka/dualkafka/internal/client"
	"github.com/dualkafka/dualkafka/internal/problems"
)

const (
	// handlerGrace is how long a handler's context outlasts Run's.
	handlerGrace = 5 * time.Second
	// reviewInterval is how often the deadlines of the group and of the handlers are looked at.
	reviewInterval = 100 * time.Millisecond
)

// A run is one call of Run.
type run struct {
	*Consumer
	handler func(context.Context, *Batch) error
	// handlerCtx has the values of Run's context, and ends handlerGrace after the consumer begins to stop.
	handlerCtx context.Context
	turns      turns
	attending  sync.WaitGroup
	found      map[string]bool // the topics whose first partitions have been found

	errMu sync.Mutex
	errs  problems.List // the handlers'
}

// Run calls the handler with each batch until the context ends, which is no error; or until the handler fails, when
// it returns that error. Either way it lets running handlers finish, commits what is finished to each cluster that
// answers, leaves the group and closes the consumer.
//
// The handler's context ends five seconds after Run begins to stop, so that work under way is not cut short; and at
// once if the partition is lost, when returning the context's error does not end Run.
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
	r := &run{Consumer: c, handler: handler, turns: newTurns(c.opts.Concurrency), found: map[string]bool{}}
	return r.run(ctx)
}

func (r *run) run(ctx context.Context) error {
	var cutShort context.CancelFunc
	r.handlerCtx, cutShort = context.WithCancel(context.WithoutCancel(ctx))
	defer cutShort()
	defer context.AfterFunc(ctx, func() { r.fail(errStopped) })()

	// The partitions are attended to until their last checkpoints are written.
	attendance, endAttendance := context.WithCancel(context.Background())
	defer r.attending.Wait()
	defer endAttendance()
	if r.group != nil {
		r.attending.Go(func() { r.group.report(attendance) })
	}
	for r.life.Err() == nil {
		r.discover(attendance)
		r.review()
		if r.opts.UntilEnd {
			r.checkEnd(attendance)
		}
		r.changed.Wait(r.life, reviewInterval)
	}
	defer time.AfterFunc(handlerGrace, cutShort).Stop()
	for r.review(); slices.ContainsFunc(r.known(), (*partition).inUse); r.review() {
		r.changed.Wait(attendance, reviewInterval)
	}
	if err := context.Cause(r.life); !errors.Is(err, errStopped) {
		r.errs.Add(err)
	}
	r.errs.Add(r.awaitReleases())
	return r.errs.Err()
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

// discover starts to attend to every partition that either cluster has.
func (r *run) discover(ctx context.Context) {
	// Before the counts, so that a first survey that lands meanwhile is not taken for a topic without partitions.
	surveyed := slices.ContainsFunc(r.sources, func(s *source) bool { return s.view().reachable() })
	counts, total := map[string]int32{}, 0
	for _, topic := range r.opts.Topics {
		counts[topic] = r.width(topic)
		total += int(counts[topic])
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	known := len(r.partitions)
	for topic, count := range counts {
		for number := range count {
			id := client.Partition{Topic: topic, Number: number}
			if r.partitions[id] != nil {
				continue
			}
			p := newPartition(r.Consumer, id, total, r.found[topic])
			r.partitions[id] = p
			r.attending.Go(func() { r.attend(ctx, p) })
		}
		r.found[topic] = r.found[topic] || surveyed || count > 0
	}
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
	for _, topic := range r.opts.Topics {
		if !slices.ContainsFunc(partitions, func(p *partition) bool { return p.id.Topic == topic }) {
			r.fail(r.unreachable(client.Partition{Topic: topic}, [2]error{}))
			return
		}
	}
	ended := true
	for _, p := range partitions {
		if p.ended.Load() || r.group != nil && r.group.elsewhere(p.id) {
			continue
		}
		if ended = false; p.outOfReach() {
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
