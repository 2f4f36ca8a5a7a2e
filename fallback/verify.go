package fallback

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/dualkafka/dualkafka/internal/store/backlog"
	"github.com/dualkafka/dualkafka/internal/store/control"
	"github.com/dualkafka/dualkafka/internal/store/counter"
	"github.com/dualkafka/dualkafka/internal/store/directory"
	"github.com/dualkafka/dualkafka/internal/store/disk"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
)

// Damage is what is wrong with one file.
type Damage struct {
	// Path is the file's, or a store's directory if no one file is to blame.
	Path    string
	Problem string
}

// Verify reads every record and every checksum of the fallback and of the sequencer, and returns each damaged file.
// A last write that a crash left torn is no damage: it had no receipt. The error is for a check that could not be
// made.
//
// A live writer's files change under a reader. So of those it checks only what the writer would replay: the backlog
// and the dead letters, up to the first damage.
func Verify(ctx context.Context, dir string) (damage []Damage, err error) {
	err = directory.Reach(ctx, dir, func(*control.Client, control.Status) (err error) {
		damage, err = verifyLive(ctx, dir)
		return err
	}, func() error {
		e, err := examine(ctx, dir)
		if err != nil {
			return err
		}
		damage = e.damage()
		return e.close()
	})
	return damage, err
}

func verifyLive(ctx context.Context, dir string) ([]Damage, error) {
	err := readFallback(ctx, dir)
	if errors.Is(err, ErrDamaged) {
		return []Damage{damageOf(backlog.Options(dir), err)}, nil
	}
	return nil, err
}

func damageOf(store disk.Options, readErr error) Damage {
	text := readErr.Error()
	if _, problem, found := strings.Cut(text, ErrDamaged.Error()+": "); found {
		text = problem
	}
	return Damage{store.Dir, text}
}

// An examination holds the locks of both stores.
type examination struct{ fallback, sequencer finding }

type finding struct {
	raw    *disk.Raw // nil if the store does not exist
	damage []Damage
}

func examine(ctx context.Context, dir string) (e examination, err error) {
	if e.fallback, err = examineStore(ctx, backlog.Options(dir), readFallback(ctx, dir)); err != nil {
		return e, err
	}
	// A writer that crashed before its first stamp leaves no sequencer, and the next one makes it.
	if _, err = counter.Peek(dir); errors.Is(err, ErrNotFound) {
		return e, nil
	}
	if e.sequencer, err = examineStore(ctx, counter.Options(dir), err); err != nil {
		return e, errors.Join(err, e.close())
	}
	return e, nil
}

func (e examination) damage() []Damage { return append(e.fallback.damage, e.sequencer.damage...) }

func (e examination) close() (err error) {
	for _, f := range []finding{e.sequencer, e.fallback} {
		if f.raw != nil {
			err = errors.Join(err, f.raw.Close())
		}
	}
	return err
}

// examineStore takes the error of reading the store as a writer does. That stops at the first damage, and skips
// blocks that only a compaction would meet, so each file is then read by itself.
func examineStore(ctx context.Context, opts disk.Options, readErr error) (f finding, err error) {
	if readErr != nil && !errors.Is(readErr, ErrDamaged) && !errors.Is(readErr, syscall.EIO) {
		return f, readErr
	}
	if f.raw, err = disk.OpenRaw(ctx, opts); err != nil {
		return f, err
	}
	for _, fault := range f.raw.Faults {
		f.damage = append(f.damage, Damage{filepath.Join(f.raw.Dir, fault.File), fault.Problem})
	}
	if readErr != nil && f.damage == nil || errors.Is(readErr, disk.ErrReplacing) {
		f.damage = append(f.damage, damageOf(opts, readErr))
	}
	return f, nil
}

func readFallback(ctx context.Context, dir string) error {
	return directory.Read(ctx, dir, func(v *directory.View) error {
		if err := export(ctx, v, nil, func(Record) error { return nil }); err != nil {
			return err
		}
		var dead uint64
		if err := v.DeadLetters(ctx, func(outbox.DeadLetter) error { dead++; return nil }); err != nil {
			return err
		}
		if !v.Live() && dead != v.Meta.DeadLetters {
			return v.Damaged("it has %d dead letters, and should have %d", dead, v.Meta.DeadLetters)
		}
		return nil
	})
}
