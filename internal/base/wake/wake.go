// Package wake lets any goroutine tell one worker that there is something to look at, without ever waiting for it.
package wake

import (
	"context"
	"time"
)

// A Signal is received from by its worker. Any number of rings before the worker gets to it count as one.
type Signal chan struct{}

// New returns a Signal that has not rung.
func New() Signal { return make(Signal, 1) }

// Ring wakes the worker.
func (s Signal) Ring() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// RingIf wakes the worker if needed.
func (s Signal) RingIf(needed bool) {
	if needed {
		s.Ring()
	}
}

// Clear forgets a ring that has not been received.
func (s Signal) Clear() {
	select {
	case <-s:
	default:
	}
}

// Wait returns at a ring or after the timeout. It reports false if the context has ended.
func (s Signal) Wait(ctx context.Context, timeout time.Duration) bool {
	select {
	case <-s:
	case <-time.After(timeout):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// Closed reports whether a channel, on which nothing is ever sent, has been closed.
func Closed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// Within runs wait, but stops waiting for it after the timeout or when the context ends.
func Within(ctx context.Context, timeout time.Duration, wait func()) {
	done := New()
	go func() {
		wait()
		done.Ring()
	}()
	done.Wait(ctx, timeout)
}

// Sleep waits for so long, or returns the cause of the context's end.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Poll calls done at once, and then at each interval. It reports whether that returned true before the context ended.
func Poll(ctx context.Context, interval time.Duration, done func() bool) bool {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for !done() {
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			return false
		}
	}
	return true
}
