package repair

import (
	"context"
	"time"

	"github.com/dualkafka/dualkafka/internal/base/wake"
)

// roundsPerSecond keeps a throttled repair's bursts small.
const roundsPerSecond = 10

// A throttle spaces rounds so that they average at most rate bytes a second. The zero throttle never waits.
type throttle struct {
	rate int64
	// next is when the rounds so far are paid for. Time spent on anything else earns no burst.
	next time.Time
}

// roundBytes returns the size at which a round is sent.
func (t *throttle) roundBytes() int {
	if t.rate == 0 {
		return maxRoundBytes
	}
	return int(min(t.rate/roundsPerSecond, maxRoundBytes))
}

// admit waits until a round of some bytes may be sent.
func (t *throttle) admit(ctx context.Context, bytes int) error {
	if t.rate == 0 {
		return nil
	}
	if err := wake.Sleep(ctx, time.Until(t.next)); err != nil {
		return err
	}
	t.next = time.Now().Add(time.Duration(bytes) * time.Second / time.Duration(t.rate))
	return nil
}
