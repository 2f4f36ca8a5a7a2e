package demo

import (
	"testing"

	"github.com/dualkafka/dualkafka/internal/verdict"
)

func TestOnlyABrokenPromiseFails(t *testing.T) {
	slow := []PhaseReport{{ReceiptPause: 7000, DeliveryPause: 9000}, {DeliveryPause: 60_000, PauseReason: "no cluster"}}
	for _, c := range []struct {
		counts   verdict.Counts
		finished bool
		want     Outcome
	}{
		{verdict.Counts{Sent: 9, Acknowledged: 8, Delivered: 8, Late: 1}, true, Pass},
		{verdict.Counts{Lost: 1}, true, Fail},
		{verdict.Counts{Repeated: 1}, true, Fail},
		{verdict.Counts{OutOfOrder: 1}, true, Fail},
		{verdict.Counts{Lost: 1}, false, Interrupted},
		{verdict.Counts{Repeated: 1}, false, Fail},
	} {
		if got := judge(c.counts, slow, c.finished); got.Verdict != c.want || got.LongestPause != 9000 {
			t.Errorf("%+v: got %s and a pause of %s", c, got.Verdict, got.LongestPause)
		}
	}
}
