package directory

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/dualkafka/dualkafka/internal/store/control"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
)

type walker struct {
	outbox.State
	pos    uint64
	loaded []outbox.Entry // from pos on
}

// Walk visits the entries of one partition's queues, until visit fails. Each queue keeps its order, and of their next
// entries the one that was produced first is taken. It holds about a page of each queue in memory.
//
// It leaves out the entries that a writer lets go of before they are reached: a cluster has those.
func (v *View) Walk(ctx context.Context, queues []outbox.State, visit func(outbox.QueueID, outbox.Entry) error) error {
	walkers := make([]walker, len(queues))
	for i, q := range queues {
		walkers[i] = walker{State: q, pos: q.Low()}
	}
	for ctx.Err() == nil {
		var first *walker
		for i := range walkers {
			w := &walkers[i]
			if err := v.load(ctx, w); err != nil {
				return err
			}
			if w.pos < w.End && (first == nil || compareAge(w.loaded[0], first.loaded[0]) < 0) {
				first = w
			}
		}
		if first == nil {
			return nil
		}
		if err := visit(first.QueueID, first.loaded[0]); err != nil {
			return err
		}
		first.pos, first.loaded = first.pos+1, first.loaded[1:]
	}
	return ctx.Err()
}

func (v *View) load(ctx context.Context, w *walker) error {
	if w.pos >= w.End || len(w.loaded) > 0 {
		return nil
	}
	page, err := v.Entries(ctx, w.QueueID, w.pos, control.PageBytes)
	if err != nil {
		return err
	}
	from, entries := page.From, page.Entries
	if len(entries) == 0 {
		from = w.End
	}
	// An entry that leaves its queue for another is passed over while it is still only here. Earlier releases' writers
	// do not say so, and move only these two kinds.
	passedRefused := slices.ContainsFunc(w.Refusals, func(r outbox.Refusal) bool { return w.pos <= r.Pos && r.Pos < from })
	if from > w.pos && w.Kind == outbox.Unrouted || passedRefused || page.Moved {
		return fmt.Errorf("the writer moved records of topic %q while they were being read; run this again", w.Topic)
	}
	w.pos, w.loaded = from, entries
	return nil
}

// compareAge trusts the clock only where the stamps have no order: a salvage can give a directory a new producer.
func compareAge(a, b outbox.Entry) int {
	if a.Stamp.Producer != b.Stamp.Producer {
		return cmp.Compare(a.At, b.At)
	}
	return a.Stamp.Compare(b.Stamp)
}
