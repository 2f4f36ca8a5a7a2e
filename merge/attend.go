package merge

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dualkafka/dualkafka/internal/ownership"
)

// attend does one partition's duties. It alone calls the application for that partition.
func (r *run) attend(ctx context.Context, p *partition) {
	var serving context.Context // nil unless the application has been given the partition
	for ctx.Err() == nil {
		var records <-chan struct{}
		duty, lost := p.step()
		patience := time.After(time.Second)
		switch {
		case lost:
			r.retire(p, "Lost", r.opts.Events.Lost)
			serving = nil
			continue
		case duty == ownership.Yield:
			if serving != nil {
				r.retire(p, "Revoked", r.opts.Events.Revoked)
			}
			serving = nil
			p.release()
			continue
		case duty == ownership.Rest:
			patience = nil
		case duty != ownership.Serve:
		case serving == nil:
			serving = r.begin(p)
			continue
		case !r.turns.takeForBatch(p.stir):
			continue
		default:
			var batch *Batch
			if batch, patience = p.next(); batch != nil {
				r.handle(serving, p, batch)
			}
			if r.turns.giveBack(); batch != nil {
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

// begin gives the partition to the application. It returns the handler's context, or nil if the application failed.
func (r *run) begin(p *partition) context.Context {
	ctx, interrupt := context.WithCancel(r.handlerCtx)
	p.setInterrupt(interrupt)
	if !r.tell(ctx, p, "Assigned", r.opts.Events.Assigned) {
		p.setInterrupt(nil)
		return nil
	}
	if r.opts.Load != nil {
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

// retire takes the partition from the application.
func (r *run) retire(p *partition, name string, event func(context.Context, string, int32) error) {
	r.tell(r.handlerCtx, p, name, event)
	p.setInterrupt(nil)
}

// tell calls one of the application's functions other than the handler, and reports whether it succeeded.
func (r *run) tell(ctx context.Context, p *partition, name string, event func(context.Context, string, int32) error) bool {
	if event == nil {
		return true
	}
	r.turns.takeForEvent()
	defer r.turns.giveBack()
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
