package merge

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dualkafka/dualkafka/internal/read/ownership"
)

var errGoexit = errors.New("the handler ended its goroutine, as t.Fatal and runtime.Goexit do")

// work does what one partition's state asks for. It alone calls the application for that partition.
func (r *run) work(ctx context.Context, p *partition) {
	defer func() {
		if ctx.Err() == nil {
			r.fail(errGoexit)
			p.setInterrupt(nil)
			p.release()
		}
	}()
	var serving context.Context // nil unless the application has been given the partition
	for ctx.Err() == nil {
		var records <-chan struct{}
		var patience <-chan time.Time
		switch state := p.step(); {
		case state == ownership.Revoking:
			if serving != nil {
				r.revoke(p)
			}
			serving = nil
			p.release()
			continue
		case state == ownership.Idle:
		case state != ownership.Serving:
			patience = time.After(time.Second)
		case serving == nil:
			serving = r.assign(p)
			continue
		default:
			var idle bool
			idle, patience = r.serve(serving, p)
			if !idle {
				continue
			}
			records = p.recordsReady
		}
		select {
		case <-p.stepDue:
		case <-records:
		case <-patience:
		case <-ctx.Done():
		}
	}
}

// serve hands the handler one batch. If there is none, it says when to ask again even without news.
func (r *run) serve(ctx context.Context, p *partition) (idle bool, patience <-chan time.Time) {
	if !r.turns.takeForBatch(p.stepDue) {
		return false, nil
	}
	batch, patience := p.next()
	if batch == nil {
		r.turns.giveBack()
		return true, patience
	}
	if v := r.handle(ctx, p, batch); v != nil {
		r.carryOut(ctx, p, v)
	}
	return false, nil
}

// assign gives the partition to the application. It returns the handler's context, or nil if Assigned did not succeed.
func (r *run) assign(p *partition) context.Context {
	ctx, interrupt := context.WithCancelCause(r.handlerCtx)
	p.setInterrupt(interrupt)
	// The partition can be lost while this waits for its turn.
	defer r.turnFor(r.opts.Events.Assigned != nil || r.opts.Load != nil)()
	if ctx.Err() != nil || !r.callEvent(ctx, p, "Assigned", r.opts.Events.Assigned) {
		p.setInterrupt(nil)
		return nil
	}
	if r.opts.Load != nil && ctx.Err() == nil {
		r.callEvent(ctx, p, "Load", func(ctx context.Context, topic string, partition int32) error {
			kept, err := r.opts.Load(ctx, topic, partition)
			if err != nil || len(kept) == 0 {
				return err
			}
			p.mu.Lock()
			defer p.mu.Unlock()
			if err := p.core.Keep(kept, r.clock.Now()); err != nil {
				return fmt.Errorf("what Load returned: %w", err)
			}
			return nil
		})
	}
	p.list()
	return ctx
}

// revoke takes the partition from the application. Only once it has its turn can it tell how.
func (r *run) revoke(p *partition) {
	events := r.opts.Events
	defer r.turnFor(events.Revoked != nil || events.Lost != nil)()
	if p.lost() {
		r.callEvent(r.handlerCtx, p, "Lost", events.Lost)
	} else {
		r.callEvent(r.handlerCtx, p, "Revoked", events.Revoked)
	}
	p.setInterrupt(nil)
}

// turnFor waits for a turn only if the application has something to call, since a handover waits with it.
func (r *run) turnFor(needed bool) (giveBack func()) {
	if !needed {
		return func() {}
	}
	r.turns.takeForEvent()
	return r.turns.giveBack
}

// callEvent calls one of the application's functions other than the handler, and reports whether it succeeded.
func (r *run) callEvent(ctx context.Context, p *partition, name string, event func(context.Context, string, int32) error) bool {
	if event == nil {
		return true
	}
	p.enter()
	defer p.exit(nil)
	err := event(ctx, p.id.Topic, p.id.Number)
	if err != nil {
		r.failed(ctx, fmt.Errorf("%s of topic %q, partition %d: %w", name, p.id.Topic, p.id.Number, err))
	}
	return err == nil
}

// handle calls the handler, and gives back the turn. It returns what is to become of a record that has failed, if one has.
func (r *run) handle(ctx context.Context, p *partition, batch *Batch) *verdict {
	defer r.turns.giveBack()
	p.enter()
	defer p.exit(batch)
	if err := r.handler(ctx, batch); err != nil {
		return r.judge(ctx, p, err)
	}
	batch.Done(batch.size)
	return nil
}

// failed ends Run with the application's error, unless that only passes on an interruption of our own.
func (r *run) failed(ctx context.Context, err error) {
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return
	}
	r.errMu.Lock()
	defer r.errMu.Unlock()
	r.errs.Add(err)
	r.fail(errStopped)
}
