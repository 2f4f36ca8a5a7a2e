package fallback

import (
	"context"
	"errors"
	"fmt"

	"github.com/dualkafka/dualkafka/internal/store/backlog"
	"github.com/dualkafka/dualkafka/internal/store/control"
	"github.com/dualkafka/dualkafka/internal/store/directory"
	"github.com/dualkafka/dualkafka/internal/store/disk"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// A SalvageReport says what Salvage did, or what it would do.
type SalvageReport struct {
	// Damage is what Verify finds. If it is empty there is nothing to do, and the other fields are zero.
	Damage []Damage
	// Originals are the directories that the damaged stores are kept in, untouched.
	Originals []string
	// NewProducer says that the sequencer is damaged. The next writer takes a new producer id, so no stamp can
	// repeat. The backlog keeps its stamps.
	NewProducer bool

	// Records and DeadLetters count what the directory holds afterwards.
	Records, DeadLetters uint64
	// InDoubt counts the records that every cluster is owed, because the note of which have them may be lost.
	// Consumers drop the repeats by their stamps. A record that waits to be routed has none, and may come twice.
	InDoubt uint64

	// Losses and LostDeadLetters are what is known to have been there, and cannot be read.
	Losses          []Loss
	LostDeadLetters uint64
	// MayHaveLostMore says that the damage reaches the counts themselves. If it is false the losses are exact.
	MayHaveLostMore bool
}

// A Loss is a run of one partition's records that cannot be read.
type Loss struct {
	Topic string
	// Partition is kafka.PartitionAny for records that waited to be routed.
	Partition int32
	// Records is how many they are, and OnlyOnDisk how many of them no cluster is known to have.
	Records, OnlyOnDisk uint64
	// After and Before are the stamps of the rescued records on each side. One is zero if there is none.
	After, Before stamp.Stamp
}

// PlanSalvage returns what Salvage would do, and changes nothing.
func PlanSalvage(ctx context.Context, dir string) (SalvageReport, error) {
	return salvage(ctx, dir, func(_ *disk.Raw, fill func(*disk.Store) error) error { return fill(nil) })
}

// Salvage replaces each damaged store of a directory with a new one that holds all that can be read, so that a
// writer can open it again. It keeps the original beside it, and so needs room for a second copy.
//
// If it is interrupted, run it again. Until then the directory may refuse to open, with ErrDamaged.
//
// A live writer has to be stopped first: if Verify finds damage through it, Salvage and PlanSalvage fail with ErrLocked.
func Salvage(ctx context.Context, dir string) (SalvageReport, error) {
	return salvage(ctx, dir, (*disk.Raw).Replace)
}

// A replacer puts a new store, which fill writes, in the place of a damaged one.
type replacer func(damaged *disk.Raw, fill func(*disk.Store) error) error

func salvage(ctx context.Context, dir string, replace replacer) (r SalvageReport, err error) {
	err = directory.Reach(ctx, dir, func(*control.Client, control.Status) error {
		damage, err := verifyLive(ctx, dir)
		if len(damage) > 0 {
			err = fmt.Errorf("%s is damaged (%s), and cannot be salvaged while it is %w", damage[0].Path, damage[0].Problem, ErrLocked)
		}
		return err
	}, func() (err error) {
		r, err = salvageClosed(ctx, dir, replace)
		return err
	})
	return r, err
}

func salvageClosed(ctx context.Context, dir string, replace replacer) (r SalvageReport, err error) {
	e, err := examine(ctx, dir)
	if err != nil {
		return r, err
	}
	defer func() { err = errors.Join(err, e.close()) }()
	r.Damage = e.damage()
	if r.Damage == nil {
		return r, nil
	}
	// The fallback goes last, so that nothing can fail after its losses have become history.
	if f := e.sequencer; f.damage != nil {
		// Whatever epoch can still be read may not be the last one used, so the counter starts afresh.
		if err := replace(f.raw, func(*disk.Store) error { return nil }); err != nil {
			return SalvageReport{}, err
		}
		r.NewProducer, r.Originals = true, append(r.Originals, f.raw.KeptAs)
	}
	var rescued backlog.Rescued
	f := e.fallback
	fill := func(to *disk.Store) (err error) { rescued, err = backlog.Rescue(ctx, f.raw, to); return err }
	if f.damage == nil {
		err = fill(nil)
	} else {
		err, r.Originals = replace(f.raw, fill), append(r.Originals, f.raw.KeptAs)
	}
	if err != nil {
		return SalvageReport{}, err
	}
	r.Records, r.DeadLetters, r.InDoubt = rescued.Entries, rescued.DeadLetters, rescued.InDoubt
	r.LostDeadLetters, r.MayHaveLostMore = rescued.LostDeadLetters, !rescued.Exact
	for _, l := range rescued.Losses {
		r.Losses = append(r.Losses, Loss{l.Queue.Topic, l.Queue.Partition, l.Count, l.OnlyOnDisk, l.After, l.Before})
	}
	return r, nil
}
