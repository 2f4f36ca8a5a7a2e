package demo

import (
	"context"
	"time"

	"github.com/dualkafka/dualkafka/internal/wake"
)

const pollInterval = 20 * time.Millisecond

// every calls f at once, and then at each interval until the context ends.
func every(ctx context.Context, interval time.Duration, f func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for ctx.Err() == nil {
		f()
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
}

// await reports whether the condition was met before the bound passed or the context ended.
func await(ctx context.Context, bound time.Duration, condition func() bool) (met bool) {
	ctx, cancel := context.WithTimeout(ctx, bound)
	defer cancel()
	every(ctx, pollInterval, func() {
		if met = condition(); met {
			cancel()
		}
	})
	return met
}

// linger gives the viewer time to look.
func linger(ctx context.Context, d time.Duration) { _ = wake.Sleep(ctx, d) }
