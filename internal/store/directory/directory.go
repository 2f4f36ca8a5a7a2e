// Package directory reads a writer's directory in one way, whether it is closed or a writer has it open. A closed one
// is locked while it is read. An open one is read through its writer's control socket, and goes on changing.
//
// Nothing here raises the epoch, or creates a directory.
package directory

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/internal/store/backlog"
	"github.com/dualkafka/dualkafka/internal/store/control"
	"github.com/dualkafka/dualkafka/internal/store/disk"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
)

const (
	// lockPatience covers a writer that is opening or closing, and another tool's look.
	lockPatience = 3 * time.Second
	lockInterval = 20 * time.Millisecond
)

// Reach calls live if a writer answers for the directory, and otherwise closed, which takes the lock itself. It
// tries again for a moment if closed fails with disk.ErrLocked.
func Reach(ctx context.Context, dir string, live func(*control.Client, control.Status) error, closed func() error) error {
	for deadline := time.Now().Add(lockPatience); ; time.Sleep(lockInterval) {
		writer, status, unanswered := control.Dial(ctx, dir)
		if unanswered == nil {
			return live(writer, status)
		}
		if !errors.Is(unanswered, control.ErrNoListener) && !errors.Is(unanswered, control.ErrGone) {
			return unanswered
		}
		switch err := closed(); {
		case errors.Is(err, fs.ErrPermission) && errors.Is(unanswered, fs.ErrPermission):
			return fmt.Errorf("%s: %w: a writer's directory is private, so run this as its owner", dir, fs.ErrPermission)
		case !errors.Is(err, disk.ErrLocked), errors.Is(err, control.ErrNoListener): // the second has waited already
			return err
		case time.Now().After(deadline):
			return fmt.Errorf("%w or by a dualctl command, and %w", err, control.ErrNoListener)
		}
	}
}

// A View is a directory that is being read.
type View struct {
	// Stored is what it held when the reading began.
	outbox.Stored
	dir string
	// One of these is nil.
	writer *control.Client
	store  *backlog.Store
}

// Read calls use with a View of a directory.
func Read(ctx context.Context, dir string, use func(*View) error) error {
	v := &View{dir: dir}
	err := Reach(ctx, dir, func(writer *control.Client, _ control.Status) (err error) {
		v.writer = writer
		v.Stored, err = writer.Stored(ctx)
		return err
	}, func() (err error) {
		v.store, v.Stored, err = backlog.OpenReadOnly(dir)
		return err
	})
	if err != nil {
		return err
	}
	if err = use(v); v.store != nil {
		err = errors.Join(err, v.store.Close())
	}
	return err
}

// Live reports whether a writer has the directory open.
func (v *View) Live() bool { return v.writer != nil }

// Clusters returns how many clusters the cursors are for.
func (v *View) Clusters() int { return clusters(v.Meta) }

func clusters(meta outbox.Meta) int { return min(max(meta.Clusters, 1), 2) }

// Entries returns some of a queue's entries from a position on. A writer may have let go of the first, or of all.
func (v *View) Entries(ctx context.Context, q outbox.QueueID, pos uint64, maxBytes int) (control.Page, error) {
	if v.Live() {
		return v.writer.Read(ctx, control.Place{Queue: q, Pos: pos, MaxBytes: maxBytes})
	}
	entries, err := v.store.Read(outbox.Span{Queue: q, From: pos, MaxBytes: maxBytes})
	return control.Page{From: pos, Entries: entries}, err
}

// DeadLetters visits those that were there when the reading began, oldest first, until visit fails.
func (v *View) DeadLetters(ctx context.Context, visit func(outbox.DeadLetter) error) error {
	for after := uint64(0); ctx.Err() == nil; {
		var letters []outbox.DeadLetter
		var err error
		if v.Live() {
			letters, err = v.writer.DeadLetters(ctx, after)
		} else {
			letters, err = v.store.DeadLettersAfter(after, control.PageBytes)
		}
		if len(letters) == 0 {
			return err
		}
		for _, letter := range letters {
			after = letter.ID
			if v.Live() && after > v.Meta.LastDeadLetter {
				return nil
			}
			if err := visit(letter); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

// Unread returns the damage that a writer has had to pass over in the given topics, or in any.
func (v *View) Unread(topics []string) error {
	return backlog.HoleError(v.dir, slices.DeleteFunc(slices.Clone(v.Holes), func(h outbox.Hole) bool {
		return len(topics) > 0 && !slices.Contains(topics, h.Queue.Topic)
	}))
}

// Damaged words damage that the caller found in what it was given.
func (v *View) Damaged(format string, args ...any) error {
	return fmt.Errorf("%s: %w: %w", backlog.Options(v.dir).Dir, disk.ErrDamaged, fmt.Errorf(format, args...))
}
