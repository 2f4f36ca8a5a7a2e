package dualwrite

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dualkafka/dualkafka/internal/outbox"
	"github.com/dualkafka/dualkafka/internal/problems"
	"github.com/dualkafka/dualkafka/internal/wake"
)

const (
	pollInterval = 5 * time.Millisecond
	// closePatience is how long Close waits for clusters, and then for the disk, if its context has no deadline.
	closePatience = 30 * time.Second
	// closeGrace is the least time that the disk gets, even past the deadline: a late Close is better than a loss.
	closeGrace = time.Second
)

// Drain waits until every record accepted before the call is in a cluster, so that none is left only on this disk
// (dead letters apart). Call it before the volume goes away. Under Spool it ships what was set aside.
//
// If the context ends first, the error is a *DrainError. A cluster may still be owed records that the other has:
// Status gives its backlog.
func (w *Writer) Drain(ctx context.Context) error {
	until := w.clock.Now()
	var drained, closed bool
	w.poll(ctx, func(o *outbox.Outbox, _ outbox.Time) bool {
		o.Ship()
		drained, closed = o.Drained(until), w.abandoned
		return drained || closed
	})
	switch {
	case drained:
		return nil
	case closed:
		return &DrainError{w.Status().OnlyOnDisk, ErrClosed}
	default:
		return &DrainError{w.Status().OnlyOnDisk, ctx.Err()}
	}
}

// poll checks done, holding w.mu, until it is true or the context ends.
func (w *Writer) poll(ctx context.Context, done func(o *outbox.Outbox, now outbox.Time) bool) {
	for {
		w.mu.Lock()
		finished := done(w.outbox, w.clock.Now())
		w.unlock()
		if finished {
			return
		}
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return
		}
	}
}

// Close stops accepting records, lets the clusters that keep up finish, and writes what is still owed to disk for
// the next Open to send. Every pending callback runs; a record that has not reached its ack level gets ErrClosed.
// Records left on disk are no error: Status, which still works, counts them.
//
// Close stops waiting for clusters in time to keep the context's deadline, or after 30 s if there is none. The disk
// always gets a second, even if the context has already ended.
func (w *Writer) Close(ctx context.Context) error {
	w.mu.Lock()
	first := !w.shut
	w.shut = true
	w.mu.Unlock()
	if !first {
		select {
		case <-w.closed:
			return w.closeErr
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	close(w.closing)
	defer close(w.closed)
	w.closeErr = w.close(ctx)
	return w.closeErr
}

func (w *Writer) close(ctx context.Context) error {
	patience := closePatience
	if deadline, ok := ctx.Deadline(); ok {
		left := time.Until(deadline)
		patience = left - min(left/2, 2*closeGrace)
	}
	forClusters, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	w.poll(forClusters, (*outbox.Outbox).Quiet)
	w.step((*outbox.Outbox).BeginClose)
	w.stop()

	var errs problems.List
	close(w.spiller.finish)
	select {
	case err := <-w.spiller.done:
		errs.Add(err)
	case <-lastCall(ctx, w.closed):
		w.abandon()
		w.mu.Lock()
		errs.Add(errors.Join(fmt.Errorf("%s: the disk did not finish in time", w.opts.Dir), w.spiller.problem()))
		w.mu.Unlock()
	}
	w.spiller.cancel()

	close(w.receipts.finish)
	select {
	case <-w.receipts.done:
	case <-lastCall(ctx, w.closed):
		errs.Addf("a receipt's callback has not returned")
	}
	// A request to a frozen broker can hold up a client's end for seconds. By now nothing depends on it.
	wake.Within(ctx, closeGrace, w.tasks.Wait)
	if s := w.Status(); s.OnlyOnDisk > 0 {
		w.opts.Logger.Warn("records are left only on this disk", "dir", w.opts.Dir, "records", s.OnlyOnDisk)
	}
	return errs.Err()
}

// lastCall returns a channel that closes once both the context and the grace have ended, or patience has.
func lastCall(ctx context.Context, unneeded <-chan struct{}) <-chan struct{} {
	call := make(chan struct{})
	go func() {
		defer close(call)
		if _, ok := ctx.Deadline(); !ok {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, closePatience)
			defer cancel()
		}
		select {
		case <-time.After(closeGrace):
		case <-unneeded:
		}
		select {
		case <-ctx.Done():
		case <-unneeded:
		}
	}()
	return call
}

// abandon settles the receipts that are still pending.
func (w *Writer) abandon() {
	w.step(func(o *outbox.Outbox, _ outbox.Time) {
		o.Abandon()
		w.abandoned = true
	})
}
