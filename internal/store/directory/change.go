package directory

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/internal/base/clock"
	"github.com/dualkafka/dualkafka/internal/base/wake"
	"github.com/dualkafka/dualkafka/internal/store/backlog"
	"github.com/dualkafka/dualkafka/internal/store/control"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

const (
	amendingInterval = 20 * time.Millisecond
	// amendMemory bounds the records that an amendment to a closed directory holds.
	amendMemory = 32 << 20
	// maxRetryBytes bounds one commit of a retry, which has to hold its records in memory.
	maxRetryBytes = 64 << 20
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
		return edit(ctx, dir, lacking, func(e editor) (err error) {
			effect, err = e.amend(ctx, a.Amendment)
			return err
		})
	})
	return effect, err
}

// Remove retries or purges dead letters that were read from the directory, and counts those that were still there.
func Remove(ctx context.Context, dir string, r control.Removal) (found int, err error) {
	err = Reach(ctx, dir, func(writer *control.Client, _ control.Status) error {
		for len(r.IDs) > 0 {
			removed, err := writer.Remove(ctx, r)
			if err != nil {
				return err
			}
			r.IDs, found = r.IDs[removed.Seen:], found+removed.Found
		}
		return nil
	}, func() error {
		return edit(ctx, dir, [2][]string{}, func(e editor) (err error) {
			found, err = e.remove(ctx, r)
			return err
		})
	})
	return found, err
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

// An editor changes a closed directory as its writer would: through an outbox.
type editor struct {
	store *backlog.Store
	box   *outbox.Outbox
	clock.Clock
}

func edit(ctx context.Context, dir string, lacking [2][]string, change func(editor) error) error {
	store, stored, err := backlog.Open(dir, backlog.Options(dir).Capacity)
	if err != nil {
		return err
	}
	if err = change(editor{store, idleOutbox(stored, lacking), clock.New()}); err == nil {
		_ = store.Reclaim(ctx) // the change is made whatever comes of this, and a later compaction does the same
	}
	return errors.Join(err, store.Close())
}

func (e editor) amend(ctx context.Context, a outbox.Amendment) (outbox.Effect, error) {
	effect, err := e.box.Amend(a, e.Now())
	for err == nil && e.box.Amending() {
		if err := ctx.Err(); err != nil {
			return effect, err
		}
		if span, wanted := e.box.NextReadBack(); wanted {
			entries, err := e.store.Read(span)
			if err != nil {
				return effect, err
			}
			e.box.ReadBack(span, entries, e.Now())
		}
		err = e.commit()
	}
	return effect, err
}

func (e editor) remove(ctx context.Context, r control.Removal) (removed int, _ error) {
	for found := 0; len(r.IDs) > 0; {
		letters, seen, err := e.store.FindDeadLetters(r.IDs, maxRetryBytes)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return removed, err
		}
		for _, letter := range letters {
			if r.Retry {
				e.box.Retry(letter)
			} else {
				e.box.Purge(letter.ID)
			}
		}
		r.IDs, found = r.IDs[seen:], found+len(letters)
		if r.Retry || len(r.IDs) == 0 { // A purge holds no record, so all of it fits in one commit.
			if err := e.commit(); err != nil {
				return removed, err
			}
			removed = found
		}
	}
	return removed, nil
}

func (e editor) commit() error {
	commit := e.box.NextCommit(amendMemory, e.Now())
	if commit == nil {
		return nil
	}
	if err := e.store.Apply(commit); err != nil {
		return err
	}
	e.box.Committed(commit, e.Now())
	return nil
}
