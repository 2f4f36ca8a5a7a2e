package lanes

import (
	"slices"

	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
)

// BatchLen returns how many records the last batch has. Skip can add one.
func (p *Partition[P]) BatchLen() int { return len(p.batch) }

// BatchBytes returns their cost.
func (p *Partition[P]) BatchBytes() (bytes int) {
	for i := range p.batch {
		bytes += p.batch[i].cost()
	}
	return bytes
}

// Part returns some of the last batch again, with the gaps that open right before those records.
func (p *Partition[P]) Part(from, to int) (part []Delivery[P], gaps []Gap) {
	part = p.batch[from:to]
	for _, g := range p.gaps {
		follows := func(d Delivery[P]) bool { return d.Stamp.Seq == g.Last+1 && checkpoint.StreamOf(d.Stamp) == g.StreamID }
		if slices.ContainsFunc(part, follows) {
			gaps = append(gaps, g)
		}
	}
	return part, gaps
}

// Skip says that the application gives up on a record of the last batch, the first that is not finished. Its
// id is forgotten, so that it may be sent anew. A Pipelined merge has no Skip.
//
// It may have been already: in a replay, a record and its mended copy can meet in one batch. The copy was dropped for its
// id, and now takes its place in the batch after all.
func (p *Partition[P]) Skip(i int) {
	skipped := p.batch[i].Record
	if skipped.ID == (ID{}) {
		return
	}
	p.passOver(&skipped)
	p.steps++
	first := slices.IndexFunc(p.undo, func(u undo[P]) bool { return u.needs > i && u.dropped != nil && u.dropped.ID == skipped.ID })
	if first < 0 {
		p.ids.forget(skipped.ID)
		return
	}
	u := &p.undo[first]
	p.batch = slices.Insert(p.batch, u.needs, *u.dropped)
	p.counts.RepeatedIDs--
	p.count(u.dropped)
	u.dropped = nil
	for j := first; j < len(p.undo); j++ {
		p.undo[j].needs++
	}
}

func (w *window) forget(id ID) {
	delete(w.times, id)
	for i, queued := range slices.Backward(w.queue) { // it is among the newest
		if queued == id {
			w.queue = slices.Delete(w.queue, i, i+1)
			return
		}
	}
}
