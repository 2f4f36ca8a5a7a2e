package send

import (
	"context"
	"errors"
	"time"

	"github.com/dualkafka/dualkafka/dualwrite"
)

// Serve opens a writer for serve, which is to return when its context ends. The backlog then gets so long to be sent, and the
// writer is closed. The totals are nil if it could not be opened. The options need Events.DeadLetter.
func Serve(ctx context.Context, opts dualwrite.Options, drain time.Duration, serve func(context.Context, *dualwrite.Writer) error) (*Totals, error) {
	r, err := begin(ctx, opts, func(*dualwrite.Writer) {}, func(dualwrite.Status) {})
	if err != nil {
		return nil, err
	}
	served := serve(r.ctx, r.writer)
	draining, cancel := context.WithTimeout(context.Background(), drain)
	defer cancel()
	r.poll(draining, pollInterval, func(s dualwrite.Status) bool { return served != nil || s.Pending == 0 && r.due(s) == 0 })
	totals, err := r.end()
	return &totals, errors.Join(served, err)
}
