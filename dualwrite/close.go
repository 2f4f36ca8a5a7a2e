package dualwrite

import (
	"cmp"
	"context"
	"time"

	"github.com/dualkafka/dualkafka/internal/base/problems"
	"github.com/dualkafka/dualkafka/internal/base/wake"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
)

const (
	pollInterval = 5 * time.Millisecond
	// closePatience stands in for the deadline of a context that has none.
	closePatience = 30 * time.Second
	// diskShare is the last part of Close's time, which clusters may not use.
	diskShare = 2 * time.Second
	// closeGrace is how long one write, or the callbacks, may take even past the deadline: a late Close is better
	// than a loss.
	closeGrace = 5 * time.Second
)

// Drain waits until every record accepted before the call is in a cluster, so that none is left only on this disk
// (dead letters apart). Call it before the volume goes away. Under Spool it ships what was set aside. It also waits
// for a later record that one cluster has refused, until the other has answered for it.
//
// If the context ends first, or damage keeps records from being sent, the error is a *DrainError. A cluster may still
// be owed records that the other has, and would never get them if the volume went: see DrainAll.
func (w *Writer) Drain(ctx context.Context) error {
	return w.drain(ctx, (*outbox.Outbox).Drained, func(_, onlyOnDisk uint64) bool { return onlyOnDisk > 0 })
}

// DrainAll is like Drain, but waits until no cluster is owed any of those records. With one cluster down, it waits
// for that cluster. Those that a cluster has refused, or that were given up, are not owed: Status counts them.
func (w *Writer) DrainAll(ctx context.Context) error {
	return w.drain(ctx, (*outbox.Outbox).Copied, func(unread, _ uint64) bool { return unread > 0 })
}

// drain waits for a condition on the records accepted so far. lacking says whether those that damage has kept back matter.
func (w *Writer) drain(ctx context.Context, done func(*outbox.Outbox, outbox.Time) bool, lacking func(unread, onlyOnDisk uint64) bool) error {
	until := w.clock.Now()
	var drained bool
	var cause error
	w.poll(ctx, func(o *outbox.Outbox, _ outbox.Time) bool {
		o.Ship()
		drained = done(o, until)
		switch {
		case drained && lacking(outbox.Unread(o.Holes())):
			drained, cause = false, w.spiller.damage()
		case w.abandoned:
			cause = ErrClosed
		}
		return drained || cause != nil
	})
	if drained {
		return nil
	}
	return &DrainError{w.Status().OnlyOnDisk, cmp.Or(cause, ctx.Err())}
}

// poll checks done, holding w.mu, until it is true or the context ends.
func (w *Writer) poll(ctx context.Context, done func(o *outbox.Outbox, now outbox.Time) bool) {
	wake.Poll(ctx, pollInterval, func() bool {
		w.mu.Lock()
		defer w.unlock()
		return done(w.outbox, w.clock.Now())
	})
}

// Close stops accepting records, lets the clusters that keep up finish, and writes what is still owed to disk for
// the next Open to send. Every pending callback runs; a record that has not reached its ack level gets ErrClosed.
// Records left on disk are no error: Status, which still works, counts them. Acknowledged records that are in no
// cluster any more, and that the strategy or a failed disk does not let it keep, are an error and count as Lost.
//
// Close stops waiting for clusters in time to keep the context's deadline, which is 30 s if it has none. The
// final writes are made even if the context has ended, unless the disk fails or takes five seconds over one.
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
	deadline, ok := ctx.Deadline()
	if !ok {
		deadline = time.Now().Add(closePatience)
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	forClusters, cancel := context.WithDeadline(ctx, deadline.Add(-min(time.Until(deadline)/2, diskShare)))
	defer cancel()
	w.poll(forClusters, (*outbox.Outbox).Quiet)
	w.step((*outbox.Outbox).BeginClose)
	w.stop()

	var errs problems.List
	errs.Add(w.spiller.close(ctx))
	w.abandon()
	if w.control != nil {
		w.control.Stop() // a spiller whose disk hangs has not got to it
	}

	if w.lost > 0 {
		errs.Addf("%d acknowledged records are lost: the cluster that had them was replaced, and they could not be kept on disk", w.lost)
	}

	close(w.receipts.finish)
	select {
	case <-w.receipts.done:
	case <-time.After(max(time.Until(deadline), closeGrace)):
		errs.Addf("a receipt's callback has not returned")
	}
	// A request to a frozen broker can hold up a client's end for seconds. By now nothing depends on it.
	wake.Within(ctx, time.Second, w.tasks.Wait)
	if s := w.Status(); s.OnlyOnDisk > 0 {
		w.opts.Logger.Warn("records are left only on this disk", "dir", w.opts.Dir, "records", s.OnlyOnDisk)
	}
	return errs.Err()
}

// abandon settles the receipts that are still pending.
func (w *Writer) abandon() {
	w.step(func(o *outbox.Outbox, _ outbox.Time) { w.lost, w.abandoned = o.Abandon(), true })
}
