package directory

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/internal/backlog"
	"github.com/dualkafka/dualkafka/internal/clock"
	"github.com/dualkafka/dualkafka/internal/control"
	"github.com/dualkafka/dualkafka/internal/outbox"
	"github.com/dualkafka/dualkafka/internal/wake"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

const (
	amendingInterval = 20 * time.Millisecond
	// amendMemory bounds the records that a change to a closed directory holds.
	amendMemory = 32 << 20
)

// Amend says what a change to the backlog finds and, if asked to, makes it and waits until it is synced. A record is
// never in two places or in none, so a change that was interrupted can be made again.
//
// A writer knows what its clusters have. For a closed directory, lacks is asked which of its topics each cluster has
// lost since it was last open. It may be nil.
func Amend(ctx context.Context, dir string, a control.Amendment, lacks func(outbox.Stored) [2][]string) (effect outbox.Effect, err error) {
	err = Reach(ctx, dir, func(writer *control.Client, _ control.Status) (err error) {
		effect, err = writer.Amend(ctx, a)
		for amending := a.Execute; amending && err == nil; {
			if err = wake.Sleep(ctx, amendingInterval); err == nil {
				amending, err = writer.Amending(ctx)
			}
		}
		return err
	}, func() error {
		// Opening it for writing would create it, or raise its format.
		store, stored, err := backlog.OpenReadOnly(dir)
		if err != nil {
			return err
		}
		if err := store.Close(); err != nil {
			return err
		}
		var lacking [2][]string
		if lacks != nil {
			lacking = lacks(stored)
		}
		for c := range lacking { // the rest is for the next writer to find
			lacking[c] = slices.DeleteFunc(lacking[c], func(topic string) bool {
				return a.Action == outbox.Retire && c == a.Cluster || a.Action != outbox.Retire && topic != a.Topic
			})
		}
		effect, err = idleOutbox(stored, lacking).Plan(a.Amendment)
		if err != nil || !a.Execute || effect == (outbox.Effect{}) && a.Action != outbox.Retire {
			return err
		}
		effect, err = amendClosed(ctx, dir, a.Amendment, lacking)
		return err
	})
	return effect, err
}

// idleOutbox returns one that hears from no cluster, and so neither routes nor sends.
func idleOutbox(stored outbox.Stored, lacking [2][]string) *outbox.Outbox {
	box := outbox.New(outbox.Config{
		Clusters: clusters(stored.Meta), MaxMemory: amendMemory,
		Stream: func(string, int32) func() stamp.Stamp { return nil },
	}, stored)
	for c, topics := range lacking[:box.Clusters()] {
		for _, topic := range topics {
			box.Lacks(c, topic)
		}
	}
	return box
}

func amendClosed(ctx context.Context, dir string, a outbox.Amendment, lacking [2][]string) (effect outbox.Effect, err error) {
	store, stored, err := backlog.Open(dir, backlog.Options(dir).Capacity)
	if err != nil {
		return effect, err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	box, now := idleOutbox(stored, lacking), clock.New().Now
	if effect, err = box.Amend(a, now()); err != nil {
		return effect, err
	}
	for box.Amending() {
		if err := ctx.Err(); err != nil {
			return effect, err
		}
		if span, wanted := box.NextRecall(); wanted {
			entries, err := store.Read(span)
			if err != nil {
				return effect, err
			}
			box.Recalled(span, entries, now())
		}
		if commit := box.NextCommit(amendMemory, now()); commit != nil {
			if err := store.Apply(commit); err != nil {
				return effect, err
			}
			box.Committed(commit, now())
		}
	}
	_ = store.Reclaim(ctx) // the change is made whatever comes of this, and a later compaction does the same
	return effect, nil
}
