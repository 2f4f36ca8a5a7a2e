package backlog

import (
	"cmp"
	"slices"

	"github.com/dualkafka/dualkafka/internal/outbox"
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

	next     uint64      // the old position after those seen so far
	previous stamp.Stamp // of the last entry kept
}

func (r *rescue) beginQueue(old outbox.State, found bool) *queueRescue {
	return &queueRescue{
		rescue:     r,
		old:        old,
		renumbered: outbox.State{QueueID: old.QueueID},
		sure:       found && r.from.Sure(queueKey(statePrefix, old.QueueID)),
		next:       old.Low(),
	}
}

// add takes a chunk that starts at an old position.
func (q *queueRescue) add(pos uint64, entries []outbox.Entry) error {
	if q.sure {
		end := pos + uint64(len(entries))
		first, stop := max(pos, q.old.Low()), min(end, q.old.End)
		if first >= stop {
			return nil
		}
		pos, entries = first, entries[first-pos:stop-pos]
	}
	if len(entries) == 0 {
		return nil
	}
	// Without a state nothing says that the entries before the first were still owed.
	if q.renumbered.End > 0 || !q.old.Empty() {
		q.lose(pos, entries[0].Stamp)
	}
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
	for c := range state.Cursors {
		if !q.sure || pos >= q.old.Cursors[c] || state.Cursors[c] != state.End {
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
	if pos <= q.next {
		return
	}
	loss := Loss{Queue: q.old.QueueID, Count: pos - q.next, OnlyOnDisk: pos - q.next, After: q.previous, Before: before}
	if held := min(pos, max(q.old.Cursors[0], q.old.Cursors[1])); held > q.next && q.sure {
		loss.OnlyOnDisk -= held - q.next
		for _, refusal := range q.old.Refusals {
			if q.next <= refusal.Pos && refusal.Pos < held {
				loss.OnlyOnDisk++
			}
		}
	}
	q.Losses = append(q.Losses, loss)
}

// finish does nothing to a nil queueRescue.
func (q *queueRescue) finish() error {
	if q == nil {
		return nil
	}
	q.lose(q.old.End, stamp.Stamp{})
	state := q.renumbered
	if q.Entries += state.End; !q.sure {
		q.InDoubt += state.End
	}
	if state.Empty() {
		return nil
	}
	q.twoCursors = q.twoCursors || state.Cursors[0] != state.Cursors[1]
	return q.set(queueKey(statePrefix, state.QueueID), appendState(nil, state))
}
