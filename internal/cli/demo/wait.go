package demo

import (
	"context"
	"time"

	"github.com/dualkafka/dualkafka/internal/base/wake"
)

const pollInterval = 20 * time.Millisecond

// every calls f at once, and then at each interval until the context ends.
func every(ctx context.Context, interval time.Duration, f func()) {
	wake.Poll(ctx, interval, func() bool { f(); return false })
}

// await reports whether the condition was met before the bound passed or the context ended.
func await(ctx context.Context, bound time.Duration, condition func() bool) bool {
	ctx, cancel := context.WithTimeout(ctx, bound)
	defer cancel()
	return ctx.Err() == nil && wake.Poll(ctx, pollInterval, condition)
}

// sleep gives the viewer time to look.
func sleep(ctx context.Context, d time.Duration) { _ = wake.Sleep(ctx, d) }
