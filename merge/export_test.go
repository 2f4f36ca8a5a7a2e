package merge

import (
	"time"

	"github.com/dualkafka/dualkafka/internal/tenure"
)

// AgeCheckpoints has each partition look for news to commit as it would after so many times tenure.KeepAlive.
func (c *Consumer) AgeCheckpoints(times int) {
	for _, p := range c.known() {
		p.mu.Lock()
		p.core.Uncommitted(0, c.sources[0].view().of(p.id), c.clock.Now()+time.Duration(times)*tenure.KeepAlive)
		p.mu.Unlock()
	}
}
