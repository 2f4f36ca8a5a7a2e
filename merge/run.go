package merge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/dualkafka/dualkafka/internal/client"
	"github.com/dualkafka/dualkafka/internal/problems"
)

// handlerGrace is how long a handler's context outlasts Run's.
const handlerGrace = 5 * time.Second

// A run is one call of Run.
type run struct {
	*Consumer
	handler func(context.Context, *Batch) error
	// handlerCtx has the values of Run's context, and ends handlerGrace after the consumer begins to stop.
	handlerCtx context.Context
	turns      chan struct{} // one is held by each partition that is in the handler
	serving    sync.WaitGroup
	known      map[string]bool // the topics whose first partitions have been found

	errMu sync.Mutex
	errs  problems.List // the handlers'
}

// Run calls the handler with each batch until the context ends, which is no error; or until the handler fails, when
// it returns that error. Either way it lets running handlers finish, commits what is finished to each cluster that
// answers, and closes the consumer.
//
// The handler's context ends five seconds after Run begins to stop, so that work under way is not cut short.
// Outages never end Run, unless UntilEnd is set.
func (c *Consumer) Run(ctx context.Context, handler func(ctx context.Context, batch *Batch) error) error {
	if handler == nil {
		return errors.New("the handler is nil")
	}
	err := ErrClosed
	c.once.Do(func() {
		defer c.disconnect()
		r := &run{Consumer: c, handler: handler, turns: make(chan struct{}, c.opts.Concurrency), known: map[string]bool{}}
		err = r.run(ctx)
	})
	return err
}

func (r *run) run(ctx context.Context) error {
	var cutShort context.CancelFunc
	r.handlerCtx, cutShort = context.WithCancel(context.WithoutCancel(ctx))
	defer cutShort()
	defer context.AfterFunc(ctx, func() { r.fail(errStopped) })()

	for r.life.Err() == nil {
		r.discover()
		if r.opts.UntilEnd {
			r.checkEnd()
		}
		select {
		case <-r.changed:
		case <-r.life.Done():
		}
	}
	defer time.AfterFunc(handlerGrace, cutShort).Stop()
	r.serving.Wait()
	if err := context.Cause(r.life); !errors.Is(err, errStopped) {
		r.errs.Add(err)
	}
	r.errs.Add(r.commitLast())
	return r.errs.Err()
}

// discover starts to serve every partition that either cluster has.
func (r *run) discover() {
	counts, total := map[string]int32{}, 0
	for _, topic := range r.opts.Topics {
		for _, s := range r.sources {
			counts[topic] = max(counts[topic], s.view().Topics[topic].Partitions)
		}
		total += int(counts[topic])
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for topic, count := range counts {
		for number := range count {
			id := client.Partition{Topic: topic, Number: number}
			if r.partitions[id] != nil {
				continue
			}
			p := newPartition(r.Consumer, id, total)
			p.added = r.known[topic]
			r.partitions[id] = p
			r.serving.Go(func() { r.serve(p) })
		}
		r.known[topic] = r.known[topic] || slices.ContainsFunc(r.sources, func(s *source) bool { return s.view().reachable() })
	}
	for _, s := range r.sources {
		s.revisit.Ring()
	}
}

// checkEnd stops the consumer once every partition is read, or one cannot be.
func (r *run) checkEnd() {
	if slices.ContainsFunc(r.sources, func(s *source) bool { return s.view().connecting() }) {
		return
	}
	r.discover() // from the views that were just seen to be complete
	partitions := r.served()
	for _, topic := range r.opts.Topics {
		if !slices.ContainsFunc(partitions, func(p *partition) bool { return p.id.Topic == topic }) {
			r.fail(r.unreachable(client.Partition{Topic: topic}, [2]error{}))
			return
		}
	}
	if !slices.ContainsFunc(partitions, func(p *partition) bool { return !p.ended.Load() }) {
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

// serve hands one partition's batches to the handler.
func (r *run) serve(p *partition) {
	for r.life.Err() == nil {
		select {
		case r.turns <- struct{}{}:
		case <-r.life.Done():
			return
		}
		batch, patience := p.next()
		if batch != nil {
			r.handle(batch)
		}
		<-r.turns
		if batch != nil {
			continue
		}
		select {
		case <-p.wake:
		case <-patience:
		case <-r.life.Done():
		}
	}
}

func (r *run) handle(batch *Batch) {
	if r.life.Err() != nil {
		return // another partition's handler failed while this one waited for its turn
	}
	count := len(batch.Records)
	err := r.handler(r.handlerCtx, batch)
	if err == nil {
		batch.Done(count)
		return
	}
	if r.handlerCtx.Err() == nil || !errors.Is(err, context.Canceled) {
		r.errMu.Lock()
		r.errs.Add(err)
		r.errMu.Unlock()
	}
	r.fail(errStopped)
}
