package merge

import (
	"time"

	"github.com/dualkafka/dualkafka/internal/read/consume"
)

// AgeCheckpoints has each partition look for news to commit as it would after so many times consume.KeepAlive.
func (c *Consumer) AgeCheckpoints(times int) {
	for _, p := range c.known() {
		p.mu.Lock()
		p.core.Uncommitted(0, c.sources[0].view().of(p.id), c.clock.Now()+time.Duration(times)*consume.KeepAlive)
		p.mu.Unlock()
	}
}

// SetGoneTime is to be called before Run.
func (c *Consumer) SetGoneTime(d time.Duration) { c.topics.goneTime = d }

// Known returns how many partitions have workers.
func (c *Consumer) Known() int { return len(c.known()) }
