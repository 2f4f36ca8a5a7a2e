package merge

import (
	"sync"
	"time"

	"github.com/dualkafka/dualkafka/internal/base/histogram"
)

// delays are the times from Produce to delivery.
type delays struct {
	mu    sync.Mutex
	times histogram.Histogram
}

// add counts a batch, for one reading of the clock. That is the wall clock, as the writers' are.
func (d *delays) add(batch []delivery) {
	wall := time.Duration(time.Now().UnixNano())
	d.mu.Lock()
	defer d.mu.Unlock()
	for i := range batch {
		if written := batch[i].Time; written != 0 {
			d.times.Add(wall - written)
		}
	}
}

func (d *delays) snapshot() Histogram { return Histogram(locked(&d.mu, d.times.Snapshot)) }
