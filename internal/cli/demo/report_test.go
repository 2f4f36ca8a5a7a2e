package demo

import (
	"testing"
)

func TestOnlyABrokenPromiseFails(t *testing.T) {
	slow := []PhaseReport{{ReceiptPause: 7000, DeliveryPause: 9000}, {DeliveryPause: 60_000, PauseReason: "no cluster"}}
	for _, c := range []struct {
		counts   Counts
		finished bool
		want     Outcome
	}{
		{Counts{Sent: 9, Acknowledged: 8, Delivered: 8, Late: 1}, true, Pass},
		{Counts{Lost: 1}, true, Fail},
		{Counts{Repeated: 1}, true, Fail},
		{Counts{OutOfOrder: 1}, true, Fail},
		{Counts{Lost: 1}, false, Interrupted},
		{Counts{Repeated: 1}, false, Fail},
	} {
		if got := newReport(c.counts, slow, c.finished); got.Verdict != c.want || got.LongestPause != 9000 {
			t.Errorf("%+v: got %s and a pause of %s", c, got.Verdict, got.LongestPause)
		}
	}
}
