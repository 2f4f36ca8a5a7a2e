package gateway

import (
	"context"
	"fmt"

	"github.com/dualkafka/dualkafka/internal/base/private"
	"github.com/dualkafka/dualkafka/internal/read/feed"
	"github.com/dualkafka/dualkafka/merge"
)

// reserveConsumer returns a number for a merge consumer. Readers that have gone make way for it. The caller holds the mutex.
func (g *Gateway) reserveConsumer() (number int, _ error) {
	most := g.opts.MaxMembers
	sets, full := g.abandonedSets(), len(g.consumers)-g.closingSets >= most
	if full {
		sets = append(sets, g.idleSets()...)
	}
	if len(sets) >= maxAbandoned || len(sets) > 0 && full {
		sets[0].close()
	}
	if len(g.consumers)-min(g.closingSets, maxAbandoned) >= most {
		return 0, fmt.Errorf("the gateway has %d members and readers, which is its --max-members", most)
	}
	for _, taken := g.consumers[number]; taken; _, taken = g.consumers[number] {
		number++
	}
	g.consumers[number] = nil
	return number, nil
}

// consume runs a merge consumer until the context ends and the application has released its partitions.
func (g *Gateway) consume(ctx context.Context, number int, opts merge.Options, app feed.Application) error {
	c, err := merge.Open(opts)
	if err != nil {
		return err
	}
	if g.opts.Opened != nil {
		defer g.opts.Opened(opts.Group, number, c)()
	}
	g.locked(func() { g.consumers[number] = c })
	defer g.locked(func() { g.consumers[number] = nil })
	return private.Of(c).Feed(ctx, app)
}
