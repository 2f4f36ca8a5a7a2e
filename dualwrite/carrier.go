package dualwrite

import (
	"context"
	"fmt"
	"time"

	"github.com/dualkafka/dualkafka/internal/client"
	"github.com/dualkafka/dualkafka/internal/outbox"
	"github.com/dualkafka/dualkafka/internal/wake"
)

// rebuildInterval keeps a producer that fails at once from being rebuilt in a tight loop.
const rebuildInterval = 250 * time.Millisecond

// A carrier keeps a gapless producer in service. Any failure ends one, and the next starts from the cursors.
type carrier struct {
	link    *link
	role    outbox.Carrier
	rebuild wake.Signal
	builtAt time.Time

	// Written only by run, with the writer's mutex held.
	producer   *producer // nil until first needed, and while it is being replaced
	rebuilding bool
}

func (c *carrier) build() (*producer, error) {
	c.builtAt = time.Now()
	l := c.link
	return client.NewProducer(l.target, client.ProducerOptions[outbox.Ticket]{
		OnReports: l.report,
		OnFatal: func(err error) {
			l.w.step(func(*outbox.Outbox, outbox.Time) { l.fatal = err })
			c.rebuild.Ring()
		},
	})
}

// stranded reports whether the producer finds no broker of a cluster that answers surveys.
func (c *carrier) stranded() bool {
	c.link.w.mu.Lock()
	p, answers := c.producer, c.link.err == nil
	c.link.w.mu.Unlock()
	return p != nil && answers && p.Stranded()
}

func (c *carrier) run(ctx context.Context) {
	for {
		select {
		case <-c.rebuild:
			c.replace(ctx)
		case <-ctx.Done():
			if c.producer != nil {
				c.producer.Close()
			}
			return
		}
	}
}

func (c *carrier) replace(ctx context.Context) {
	l, old := c.link, c.producer
	l.w.mu.Lock()
	c.producer, c.rebuilding = nil, true
	l.w.mu.Unlock()
	if old != nil {
		old.Retire() // its last reports name the suspects
		l.tasks.Go(old.Close)
	}
	select {
	case <-time.After(rebuildInterval - time.Since(c.builtAt)):
	case <-ctx.Done():
		return
	}

	c.rebuild.Clear() // the old producer's failures are all answered by this
	p, err := c.build()
	l.w.mu.Lock()
	defer l.w.unlock()
	if err != nil {
		l.fatal = fmt.Errorf("creating a producer: %w", err)
		c.rebuild.Ring()
		return
	}
	c.producer, c.rebuilding = p, false
	l.w.outbox.Rewind(int(l.name), c.role)
}
