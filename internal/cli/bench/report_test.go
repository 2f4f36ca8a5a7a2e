package bench

import (
	"context"
	"encoding/json"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
)

func TestRatiosAreTakenWithinEachRound(t *testing.T) {
	took := func(seconds ...int) (samples []Sample) {
		for _, s := range seconds {
			d := time.Duration(s) * time.Second
			samples = append(samples, Sample{Records: 1, Took: d, P50: d})
		}
		return samples
	}
	r := runner{samples: map[string][]Sample{"ours": took(2, 8, 4), "theirs": took(1, 2, 8)}}
	results := r.report([]Row{versus("", Rate, "ours", "theirs", 0.9), versus("", P50, "ours", "theirs", 2)}).Results
	if got := results[0]; got.Ratio != (Spread{0.5, 0.25, 2}) || got.Met {
		t.Errorf("%+v", got)
	}
	if got := results[1]; got.Ratio != (Spread{2, 0.5, 4}) || !got.Met {
		t.Errorf("%+v", got)
	}
}

func TestEachClusterIsStalledForATwentiethOfTheTimeOnItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const periods = 1000
		ctx, cancel := context.WithTimeout(t.Context(), periods*stallPeriod)
		defer cancel()
		var stalls, frozen, overlaps atomic.Int32
		err := stall(ctx, 1, func(_ cluster.Name, freeze bool) error {
			if !freeze {
				frozen.Add(-1)
				return nil
			}
			stalls.Add(1)
			if frozen.Add(1) == 2 {
				overlaps.Add(1)
			}
			return nil
		})
		// Two independent stalls in one period overlap about one time in ten.
		if err != nil || stalls.Load() != 2*periods || frozen.Load() != 0 || overlaps.Load() < 70 || overlaps.Load() > 140 {
			t.Fatalf("%d stalls, %d overlaps, %d left frozen, %v", stalls.Load(), overlaps.Load(), frozen.Load(), err)
		}
	})
}

func TestAnAllowanceAddsToTheBaselineAndAnUnfinishedRoundIsAMiss(t *testing.T) {
	r := runner{samples: map[string][]Sample{"ours": {{Took: 3 * time.Second}}, "theirs": {{Took: time.Second}}, "late": {{Unfinished: true}}}}
	if got := r.result(Row{Metric: Time, Ours: "ours", Baseline: "theirs", Allowance: 0.5, Target: 2}); got.Ratio.Median != 2 || !got.Met {
		t.Errorf("%+v", got)
	}
	if got := r.result(against("", Time, "ours", 2, 1)); got.Ratio.Median != 1.5 || got.Met {
		t.Errorf("%+v", got)
	}
	report := r.report([]Row{versus("", CPU, "ours", "late", 12), against("", Memory, "late", 300, 1)})
	if _, err := json.Marshal(report); err != nil || report.Results[0].Met || report.Results[1].Met {
		t.Errorf("%+v, %v", report.Results, err)
	}
}
