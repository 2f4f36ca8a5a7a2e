package merge

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dualkafka/dualkafka/internal/ownership"
)

var errGoexit = errors.New("the handler ended its goroutine, as t.Fatal and runtime.Goexit do")

// attend does one partition's duties. It alone calls the application for that partition.
func (r *run) attend(ctx context.Context, p *partition) {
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
		switch duty := p.step(); {
		case duty == ownership.Yield:
			if serving != nil {
				r.retire(p)
			}
			serving = nil
			p.release()
			continue
		case duty == ownership.Rest:
		case duty != ownership.Serve:
			patience = time.After(time.Second)
		case serving == nil:
			serving = r.begin(p)
			continue
		default:
			var idle bool
			if idle, patience = r.serve(serving, p); !idle {
				continue
			}
			records = p.wake
		}
		select {
		case <-p.stir:
		case <-records:
		case <-patience:
		case <-ctx.Done():
		}
	}
}

// serve hands the handler one batch. If there is none, it says when to ask again even without news.
func (r *run) serve(ctx context.Context, p *partition) (idle bool, patience <-chan time.Time) {
	if !r.turns.takeForBatch(p.stir) {
		return false, nil
	}
	defer r.turns.giveBack()
	batch, patience := p.next()
	if batch != nil {
		r.handle(ctx, p, batch)
	}
	return batch == nil, patience
}

// begin gives the partition to the application. It returns the handler's context, or nil if Assigned did not succeed.
func (r *run) begin(p *partition) context.Context {
	ctx, interrupt := context.WithCancel(r.handlerCtx)
	p.setInterrupt(interrupt)
	// The partition can be lost while this waits for its turn.
	defer r.turnFor(r.opts.Events.Assigned != nil || r.opts.Load != nil)()
	if ctx.Err() != nil || !r.tell(ctx, p, "Assigned", r.opts.Events.Assigned) {
		p.setInterrupt(nil)
		return nil
	}
	if r.opts.Load != nil && ctx.Err() == nil {
		r.tell(ctx, p, "Load", func(ctx context.Context, topic string, partition int32) error {
			kept, err := r.opts.Load(ctx, topic, partition)
			if err != nil || len(kept) == 0 {
				return err
			}
			return p.keep(kept)
		})
	}
	p.list()
	return ctx
}

// retire takes the partition from the application. Only once it has its turn can it tell how.
func (r *run) retire(p *partition) {
	events := r.opts.Events
	defer r.turnFor(events.Revoked != nil || events.Lost != nil)()
	if p.lost() {
		r.tell(r.handlerCtx, p, "Lost", events.Lost)
	} else {
		r.tell(r.handlerCtx, p, "Revoked", events.Revoked)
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

// tell calls one of the application's functions other than the handler, and reports whether it succeeded.
func (r *run) tell(ctx context.Context, p *partition, name string, event func(context.Context, string, int32) error) bool {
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

func (r *run) handle(ctx context.Context, p *partition, batch *Batch) {
	p.enter()
	defer p.exit(batch)
	if err := r.handler(ctx, batch); err != nil {
		r.failed(ctx, err)
	} else {
		batch.Done(batch.size)
	}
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
