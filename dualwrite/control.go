package dualwrite

import (
	"context"
	"errors"
	"os"

	"github.com/dualkafka/dualkafka/internal/control"
	"github.com/dualkafka/dualkafka/internal/disk"
	"github.com/dualkafka/dualkafka/internal/outbox"
)

// controlled is a writer as its control socket shows it. It never holds the writer's mutex while it reads the disk.
type controlled struct{ w *Writer }

func (c controlled) Status(context.Context) (control.Status, error) {
	s, meta := c.w.status()
	out := control.Status{
		Producer: s.Producer, Epoch: s.Epoch, PID: os.Getpid(), Strategy: s.Strategy.String(),
		OnlyOnDisk: s.OnlyOnDisk, OnlyOnDiskSince: s.OnlyOnDiskSince, GivenUp: s.GivenUp,
		DeadLetters: s.DeadLetters, LastDeadLetter: meta.LastDeadLetter, Pending: s.Pending, Dropped: s.Dropped,
		MemoryBytes: s.MemoryBytes, MaxMemory: s.MaxMemory,
		DiskBytes: s.DiskBytes, DiskRoom: s.DiskRoom, MaxDisk: s.MaxDisk, DiskErr: errorText(s.DiskErr),
		DiskDamaged: errors.Is(s.DiskErr, disk.ErrDamaged), Lost: meta.Lost, MayHaveLostMore: meta.MayHaveLostMore,
	}
	for name, cluster := range s.Clusters {
		out.Clusters = append(out.Clusters, control.ClusterStatus{
			ID: meta.ClusterIDs[name], State: cluster.State.String(), Err: errorText(cluster.Err),
			Backlog: cluster.Backlog, SetAside: cluster.SetAside, Confirmed: cluster.Confirmed, Refused: cluster.Refused,
		})
	}
	return out, nil
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

// step is the writer's, and fails once Close has finished with the outbox.
func (c controlled) step(f func(o *outbox.Outbox, now outbox.Time)) error {
	err := control.ErrGone
	c.w.step(func(o *outbox.Outbox, now outbox.Time) {
		f(o, now)
		err = nil
	})
	return err
}

func (c controlled) Stored(context.Context) (stored outbox.Stored, err error) {
	err = c.step(func(o *outbox.Outbox, _ outbox.Time) { stored = o.Stored() })
	return stored, err
}

func (c controlled) Read(ctx context.Context, from control.Place) (control.Page, error) {
	page := control.Page{From: from.Pos}
	var readErr error
	for ctx.Err() == nil {
		var low, end uint64
		if err := c.step(func(o *outbox.Outbox, _ outbox.Time) { low, end = o.OnDisk(from.Queue) }); err != nil {
			return page, err
		}
		if readErr != nil && low <= page.From {
			return page, readErr // the entry is still owed, so it was not deleted under the read
		}
		if page.From = max(page.From, low); page.From >= end {
			return page, nil
		}
		span := outbox.Span{Queue: from.Queue, From: page.From, MaxBytes: min(from.MaxBytes, control.PageBytes)}
		page.Entries, readErr = c.w.spiller.store.Read(span)
		if readErr == nil {
			return page, nil
		}
	}
	return page, ctx.Err()
}

func (c controlled) DeadLetters(_ context.Context, after uint64) ([]outbox.DeadLetter, error) {
	return c.w.spiller.store.DeadLettersAfter(after, control.PageBytes)
}

func (c controlled) Remove(ctx context.Context, r control.Removal) (control.Removed, error) {
	removed, err := c.w.spiller.remove(ctx, r)
	if removed.Found > 0 {
		c.w.opts.Logger.Info("removed dead letters on request", "records", removed.Found, "retried", r.Retry)
	}
	return removed, err
}

func (c controlled) Ship(_ context.Context, until outbox.Time) (debt outbox.Debt, err error) {
	err = c.step(func(o *outbox.Outbox, now outbox.Time) {
		if until == 0 {
			until = now
		}
		o.Ship()
		debt = o.Debt(until)
	})
	return debt, err
}
