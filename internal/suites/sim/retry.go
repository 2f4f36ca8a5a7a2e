package sim

import (
	"encoding/binary"
	"time"

	"github.com/dualkafka/dualkafka/internal/read/lanes"
)

const (
	orderWait = 100 * time.Millisecond
	maxIDs    = 10_000
)

// A writerClock says what time a directory's records carry.
type writerClock struct {
	none bool // as from an earlier release
	skew time.Duration
}

func (w *world) drawClock() writerClock {
	switch {
	case w.skews:
		return writerClock{skew: pick(&w.schedule, 0, -time.Hour, -50*time.Millisecond, 50*time.Millisecond, 2*time.Second, time.Hour)}
	case w.oneIn(12):
		return writerClock{none: true}
	default:
		return writerClock{}
	}
}

// name gives the record that is about to be offered its writer's time and, in a run with retries, perhaps an id: its own,
// or that of one of the last records, whichever writer had that.
func (w *writer) name(r *record) {
	r.named = len(w.records)
	if w.dir.clock.none {
		return
	}
	r.written = (w.now + w.dir.clock.skew).Truncate(time.Microsecond)
	r.hasID = w.retried && w.oneIn(2)
	if r.hasID && r.named > 0 && w.oneIn(3) {
		if earlier := w.records[r.named-1-w.random.IntN(min(r.named, pick(&w.schedule, 3, 100)))]; earlier.hasID {
			r.named = earlier.named
		}
	}
}

func (r *record) id() (id lanes.ID) {
	if r.hasID {
		binary.BigEndian.PutUint64(id[:], uint64(r.named)+1)
	}
	return id
}
