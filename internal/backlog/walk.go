package backlog

import (
	"cmp"
	"fmt"

	"github.com/dualkafka/dualkafka/internal/disk"
	"github.com/dualkafka/dualkafka/internal/outbox"
)

// walkBytes is about how much of each queue a walk holds in memory.
const walkBytes = 1 << 20

type walker struct {
	outbox.State
	pos    uint64
	loaded []outbox.Entry // from pos on
}

// Walk visits all the entries of one partition's queues, until visit fails. Each queue keeps its order, and of
// their next entries the one that was produced first is taken.
func (s *Store) Walk(queues []outbox.State, visit func(outbox.QueueID, outbox.Entry) error) error {
	walkers := make([]walker, len(queues))
	for i, q := range queues {
		walkers[i] = walker{State: q, pos: q.Low()}
	}
	for {
		var first *walker
		for i := range walkers {
			w := &walkers[i]
			if w.pos == w.End {
				continue
			}
			if len(w.loaded) == 0 {
				var err error
				if w.loaded, err = s.Read(outbox.Span{Queue: w.QueueID, From: w.pos, MaxBytes: walkBytes}); err != nil {
					return err
				}
			}
			if first == nil || compareAge(w.loaded[0], first.loaded[0]) < 0 {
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
}

// compareAge trusts the clock only where the stamps have no order: a salvage can give a directory a new producer.
func compareAge(a, b outbox.Entry) int {
	if a.Stamp.Producer != b.Stamp.Producer {
		return cmp.Compare(a.At, b.At)
	}
	return a.Stamp.Compare(b.Stamp)
}

// Damaged words damage that the caller found in what the store gave it.
func (s *Store) Damaged(format string, args ...any) error {
	return s.named(fmt.Errorf("%w: %w", disk.ErrDamaged, fmt.Errorf(format, args...)))
}
