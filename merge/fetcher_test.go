package merge

import (
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/broker/client"
)

func TestAWaitForRoomIsNotHeldAgainstTheReader(t *testing.T) {
	f, now := &fetcher{active: map[client.Partition]*fetch{{Topic: "orders"}: {}}}, time.Hour
	f.still(now)
	check := func(after time.Duration, throttled bool, stalled int, verdict client.Verdict) {
		t.Helper()
		now += after
		if throttled {
			f.throttledAt.Store(int64(now))
		}
		if got := len(f.still(now)); got != stalled {
			t.Errorf("at %v, %d fetches are stalled, want %d", now, got, stalled)
		}
		if got := f.excuse(client.Awaited, now); got != verdict {
			t.Errorf("at %v, the verdict is %d, want %d", now, got, verdict)
		}
		if f.excuse(client.Stuck, now) != client.Stuck {
			t.Errorf("at %v, a stuck reader is excused", now)
		}
	}
	check(time.Second, false, 1, client.Awaited)
	check(time.Second, true, 0, client.Unserved)
	check(queueTime, true, 1, client.Unserved)
	check(queueTime, false, 1, client.Awaited)
}
