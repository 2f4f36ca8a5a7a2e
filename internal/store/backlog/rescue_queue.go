package backlog

import (
	"cmp"
	"math"
	"slices"

	"github.com/dualkafka/dualkafka/internal/write/outbox"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// A queueRescue gives the readable entries of one queue new positions, from 0 and consecutive.
//
// The old cursors count only if the old state is surely the last one written. Positions start again when a queue
// has been empty, so a stale cursor could pass entries that its cluster never had. In doubt, every readable entry
// is owed to every cluster: a stamp that is sent twice is delivered once.
type queueRescue struct {
	*rescue
	old, renumbered outbox.State
	sure            bool
	// owed are the old positions that should have entries, in order: the holes, and from the lower cursor to the end.
	owed []stretch

	next     uint64      // the old position after those seen so far
	previous stamp.Stamp // of the last entry kept
}

// A stretch is the positions from first up to end.
type stretch struct{ first, end uint64 }

func (s stretch) within(other stretch) (both stretch, ok bool) {
	both = stretch{max(s.first, other.first), min(s.end, other.end)}
	return both, both.first < both.end
}

func (r *rescue) beginQueue(old outbox.State, found bool) *queueRescue {
	q := &queueRescue{
		rescue:     r,
		old:        old,
		renumbered: outbox.State{QueueID: old.QueueID},
		sure:       found && r.from.Sure(queueKey(statePrefix, old.QueueID)),
	}
	for _, hole := range r.holes[old.QueueID] {
		if passed, ok := (stretch{hole.From, hole.To}).within(stretch{0, old.Low()}); ok {
			q.owed = append(q.owed, passed)
		}
	}
	q.owed = append(q.owed, stretch{old.Low(), old.End})
	return q
}

// add takes a chunk that starts at an old position.
func (q *queueRescue) add(pos uint64, entries []outbox.Entry) error {
	if !q.sure {
		return q.keepAll(pos, entries)
	}
	for _, owed := range q.owed {
		if part, ok := owed.within(stretch{pos, pos + uint64(len(entries))}); ok {
			if err := q.keepAll(part.first, entries[part.first-pos:part.end-pos]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (q *queueRescue) keepAll(pos uint64, entries []outbox.Entry) error {
	if len(entries) == 0 {
		return nil
	}
	// The state may end too soon. But without one, nothing says that the entries before the first were still owed.
	if !q.sure && (q.renumbered.End > 0 || !q.old.Empty()) {
		q.owed[len(q.owed)-1].end = math.MaxUint64
	}
	q.lose(pos, entries[0].Stamp)
	for range entries {
		q.keep(pos)
		pos++
	}
	q.next, q.previous = max(q.next, pos), entries[len(entries)-1].Stamp
	return q.set(chunkKey(q.old.QueueID, q.renumbered.End-1), appendEntries(nil, entries))
}

// keep gives the entry at an old position the next new one.
func (q *queueRescue) keep(pos uint64) {
	state := &q.renumbered
	passedOver := slices.ContainsFunc(q.holes[q.old.QueueID], func(h outbox.Hole) bool { return h.From <= pos && pos < h.To })
	for c := range state.Cursors {
		if !q.sure || passedOver || pos >= q.old.Cursors[c] || state.Cursors[c] != state.End {
			continue
		}
		if i, refused := slices.BinarySearchFunc(q.old.Refusals, pos, comparePos); refused {
			refusal := q.old.Refusals[i]
			refusal.Pos = state.End
			state.Refusals = append(state.Refusals, refusal)
		}
		state.Cursors[c]++
	}
	state.End++
}

func comparePos(r outbox.Refusal, pos uint64) int { return cmp.Compare(r.Pos, pos) }

// lose reports the entries that are missing before an old position.
func (q *queueRescue) lose(pos uint64, before stamp.Stamp) {
	loss := Loss{Queue: q.old.QueueID, After: q.previous, Before: before}
	for _, owed := range q.owed {
		if missing, ok := owed.within(stretch{q.next, pos}); ok {
			loss.Count += missing.end - missing.first
			loss.OnlyOnDisk += q.inNoCluster(missing)
		}
	}
	if loss.Count > 0 {
		q.Losses = append(q.Losses, loss)
	}
}

// inNoCluster counts the old positions whose entries no cluster is known to have.
func (q *queueRescue) inNoCluster(s stretch) uint64 {
	count := s.end - s.first
	passed, ok := s.within(stretch{0, max(q.old.Cursors[0], q.old.Cursors[1])})
	if !ok || !q.sure {
		return count
	}
	count -= passed.end - passed.first
	for _, refusal := range q.old.Refusals {
		if passed.first <= refusal.Pos && refusal.Pos < passed.end {
			count++
		}
	}
	for _, hole := range q.holes[q.old.QueueID] {
		if unsent, ok := passed.within(stretch{hole.To - hole.OnlyOnDisk, hole.To}); ok {
			count += unsent.end - unsent.first
		}
	}
	return min(count, s.end-s.first)
}

// finish does nothing to a nil queueRescue.
func (q *queueRescue) finish() error {
	if q == nil {
		return nil
	}
	q.lose(q.old.End, stamp.Stamp{})
	state := q.renumbered
	q.Entries += state.End
	if !q.sure {
		q.InDoubt += state.End
	}
	if state.Empty() {
		return nil
	}
	q.twoCursors = q.twoCursors || state.Cursors[0] != state.Cursors[1]
	return q.set(queueKey(statePrefix, state.QueueID), appendState(nil, state))
}
