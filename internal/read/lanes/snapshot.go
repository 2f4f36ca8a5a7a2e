package lanes

import (
	"slices"
	"sort"

	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
)

// An undo takes a delivery back out of a snapshot, or the drop of a record whose id may be that of an unfinished one.
type undo[P any] struct {
	needs   int // so many records must be finished for it to stand, the base among them
	written Time
	seq     uint64
	before  [2]checkpoint.Position // from which the lanes would show this record, and all delivered after it, again
	stream  *stream[P]             // nil for an unstamped record
	mark    uint64                 // the stream's, before
	// dropped is the record, if it was not delivered. Skip may yet need it.
	dropped *Delivery[P]
}

func (p *Partition[P]) positions() [2]checkpoint.Position {
	return [2]checkpoint.Position{p.lanes[0].position(), p.lanes[1].position()}
}

// unfinished returns the undos that apply if only so much of the last batch is finished.
func (p *Partition[P]) unfinished(finished int) []undo[P] {
	return p.undo[sort.Search(len(p.undo), func(i int) bool { return p.undo[i].needs > p.base+finished }):]
}

// Finish says that no Snapshot will be asked for with less finished than this.
func (p *Partition[P]) Finish(finished int) {
	left := p.unfinished(finished)
	clear(p.undo[:len(p.undo)-len(left)])
	if len(left) == 0 {
		left = p.undo[:0]
	}
	p.undo = left
}

// Undoable returns how many records a Snapshot may yet have to take back: those unfinished, and those dropped among them.
func (p *Partition[P]) Undoable() int { return len(p.undo) }

// Snapshot returns the state to resume from if only the first finished records of the last batch are finished. In a
// Pipelined merge, -n says that the n records before that batch are unfinished too.
func (p *Partition[P]) Snapshot(finished int) (lanes [2]checkpoint.Lane, streams []checkpoint.Stream) {
	positions, undos := p.positions(), p.unfinished(finished)
	undone := map[*stream[P]]*checkpoint.Stream{}
	for i := range undos {
		if i == 0 || undos[i].stream != undos[i-1].stream {
			undone[undos[i].stream] = nil
		}
	}
	streams = make([]checkpoint.Stream, 0, len(p.streams))
	for _, s := range p.streams {
		streams = append(streams, p.summary(s))
		summary := &streams[len(streams)-1]
		summary.Gaps = slices.Clone(summary.Gaps)
		if _, unfinished := undone[s]; unfinished {
			undone[s] = summary
		}
	}
	for _, u := range slices.Backward(undos) {
		positions = u.before
		switch s := undone[u.stream]; {
		case s == nil:
		case u.seq > u.mark:
			s.Mark = u.mark
			s.Gaps.Cut(u.mark)
		default:
			s.Gaps.Reopen(u.seq)
		}
	}
	streams = slices.DeleteFunc(streams, func(s checkpoint.Stream) bool { return s.Mark == 0 })
	slices.SortFunc(streams, func(a, b checkpoint.Stream) int { return a.Compare(b.StreamID) })
	for c, l := range p.lanes {
		lanes[c] = checkpoint.Lane{Identity: l.Identity, Position: positions[c], Floor: l.floor}
		if p.scanning(c) {
			lanes[c].Unscanned = l.adopted - l.next
		}
	}
	return lanes, streams
}
