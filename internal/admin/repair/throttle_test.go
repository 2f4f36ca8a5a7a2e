package repair

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestThrottleKeepsTheRateAndSavesNothingUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limit := &throttle{rate: 1000}
		for _, step := range []struct {
			idle  time.Duration
			bytes int
			wait  time.Duration
		}{
			{0, 100, 0}, {0, 5000, 100 * time.Millisecond}, {time.Second, 100, 4 * time.Second},
			{time.Hour, 100, 0}, {0, 100, 100 * time.Millisecond},
		} {
			time.Sleep(step.idle)
			start := time.Now()
			if err := limit.admit(t.Context(), step.bytes); err != nil || time.Since(start) != step.wait {
				t.Errorf("%+v: waited %v, and got %v", step, time.Since(start), err)
			}
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		if err := limit.admit(ctx, 1); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v after the context ended", err)
		}
	})
}
