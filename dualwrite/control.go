package dualwrite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/dualkafka/dualkafka/internal/store/control"
	"github.com/dualkafka/dualkafka/internal/store/disk"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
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
			Backlog: cluster.Backlog, Growing: cluster.Growing, SetAside: cluster.SetAside, Confirmed: cluster.Confirmed, Refused: cluster.Refused,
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
		err := c.step(func(o *outbox.Outbox, _ outbox.Time) {
			low, end = o.OnDisk(from.Queue)
			page.Moved = from.Pos < min(low, o.Unsent(from.Queue))
		})
		if err != nil {
			return page, err
		}
		if readErr != nil && low <= page.From {
			return page, readErr // the entry is still owed, so it was not deleted under the read
		}
		page.From = max(page.From, low)
		if page.From >= end {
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

func (c controlled) Amend(_ context.Context, a control.Amendment) (effect outbox.Effect, err error) {
	if a.Action == outbox.Retire && a.Cluster < len(c.w.links) {
		return effect, control.ErrInUse
	}
	gone := c.step(func(o *outbox.Outbox, now outbox.Time) {
		if a.Execute {
			effect, err = o.Amend(a.Amendment, now)
		} else {
			effect, err = o.Plan(a.Amendment)
		}
	})
	if err = cmp.Or(gone, err); err == nil && a.Execute {
		c.w.opts.Logger.Warn("changing the backlog on request", "action", a.Action, "topic", a.Topic, "to", a.To,
			"in_no_cluster", effect.InNoCluster, "in_one_cluster", effect.InOneCluster)
	}
	return effect, err
}

func (c controlled) Amending(context.Context) (amending bool, err error) {
	var diskErr error
	err = c.step(func(o *outbox.Outbox, _ outbox.Time) { amending, diskErr = o.Amending(), c.w.spiller.writeErr })
	if amending && diskErr != nil {
		err = fmt.Errorf("%w; the change will be finished when it can be", diskErr)
	}
	return amending, err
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
