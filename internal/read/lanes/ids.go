package lanes

import (
	"time"

	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
)

// idLife is how long an id is remembered, by the writers' clocks.
const idLife = 24 * time.Hour

// An ID is a hash of the id that a record's producer gave it. The zero ID is none.
type ID [16]byte

// A window has the ids that were delivered last. It lasts only as long as its Partition, so it has that of a
// record which is yet to be finished only while the application has that record.
//
// A checkpoint has no room for it. The next owner rebuilds it from the records that the marks cover, and reads some
// again for that.
type window struct {
	times map[ID]Time
	queue []ID // the oldest first
	// from is after the time of every record with an id that the marks cover though it was not delivered.
	from Time
	// The mean cost of the last records, with an id or not, says how many the next owner can afford to read again.
	records, cost int64
	sinceID       int64 // the records since the last with an id, in both lanes
	inherited     int64
}

func newWindow(from checkpoint.Checkpoint) window {
	w := window{times: map[ID]Time{}, from: from.IDs.From, inherited: from.IDs.Recall}
	if !from.IDs.Known {
		for _, s := range from.Streams {
			w.from = max(w.from, s.Seen+time.Second) // a checkpoint rounds it down
		}
	}
	return w
}

// admit reports whether a record's id is new, and remembers it if so.
func (p *Partition[P]) admit(r *Record[P]) bool {
	w := &p.ids
	if at, seen := w.times[r.ID]; seen && (r.Time-at).Abs() <= idLife {
		return false
	} else if !seen {
		w.queue = append(w.queue, r.ID)
	}
	w.times[r.ID] = r.Time
	for len(w.queue) > p.cfg.MaxIDs {
		delete(w.times, w.queue[0])
		w.queue = w.queue[1:]
	}
	return true
}

// passOver notes a record that the marks are about to cover, though it is not delivered. It may be sent anew.
func (p *Partition[P]) passOver(r *Record[P]) {
	if r.ID != (ID{}) {
		p.ids.from = max(p.ids.from, r.Time+time.Microsecond)
	}
}

// Recall takes in the ids of records that were delivered before. It gives up no other id for them.
func (p *Partition[P]) Recall(c int, records []Record[P]) {
	for i := range records {
		p.weigh(&records[i])
		p.recall(c, &records[i])
	}
}

func (p *Partition[P]) recall(c int, r *Record[P]) {
	if r.ID == (ID{}) || r.Time < p.ids.from || len(p.ids.queue) >= p.cfg.MaxIDs {
		return
	}
	if s := p.known(c, r.Stamp); s != nil && s.Covers(r.Stamp.Seq) {
		p.admit(r)
	}
}

func (p *Partition[P]) weigh(r *Record[P]) {
	w := &p.ids
	if w.cost > int64(p.cfg.RecallBytes) && w.records > 1 {
		w.records, w.cost = w.records/2, w.cost/w.records*(w.records/2)
	}
	w.records, w.cost, w.sinceID = w.records+1, w.cost+int64(r.cost()), w.sinceID+1
	if r.ID != (ID{}) {
		w.sinceID = 0
	}
}

// IDs returns what the next owner needs to rebuild the window.
func (p *Partition[P]) IDs() checkpoint.IDs {
	w := &p.ids
	ids := checkpoint.IDs{Known: true, From: w.from}
	if !p.begun {
		ids.Recall = w.inherited
	} else if len(w.queue) > 0 {
		ids.Recall = min(int64(p.cfg.RecallBytes)/(w.cost/w.records)+1, int64(p.cfg.MaxIDs))
	}
	if w.sinceID > int64(p.cfg.Lanes)*ids.Recall {
		ids.Recall = 0 // it would find none
	}
	return ids
}
