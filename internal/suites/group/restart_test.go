//go:build kafka

package group

import (
	"slices"
	"testing"
	"time"
)

// BenchmarkRollingRestart restarts each of three members in turn, as soon as it has stopped, and reports the
// partitions' longest times without a record. A partition has paused if it was released.
func BenchmarkRollingRestart(bench *testing.B) {
	w := newWorld(bench)
	for _, kind := range []struct {
		name string
		join func(f *fleet, name string) *member
	}{
		{"eager", func(f *fleet, name string) *member { return f.join(name, eager...) }},
		{"cooperative", func(f *fleet, name string) *member { return f.join(name) }},
		{"static", (*fleet).joinStatic},
	} {
		bench.Run(kind.name, func(bench *testing.B) {
			f := w.newFleet(bench, w.nextName())
			f.writeBoth()
			for _, name := range []string{"m1", "m2", "m3"} {
				kind.join(f, name)
			}
			f.settleBoth()
			var all, paused []time.Duration
			var total time.Duration
			for bench.Loop() {
				for _, m := range f.Members {
					f.Stop(m)
					kind.join(f, m.Name)
					c := f.settle(a)
					for i, pause := range c.pauses {
						all = append(all, pause)
						if c.before[i].claim != c.after[i].claim {
							paused, total = append(paused, pause), total+pause
						}
					}
				}
			}
			f.finishInOrder()
			restarts := float64(len(all) / len(f.Partitions))
			bench.ReportMetric(0, "ns/op")
			bench.ReportMetric(float64(median(all).Milliseconds()), "median-ms")
			bench.ReportMetric(float64(median(paused).Milliseconds()), "paused-median-ms")
			bench.ReportMetric(float64(slices.Max(all).Milliseconds()), "max-ms")
			bench.ReportMetric(float64(len(paused))/restarts, "paused/restart")
			bench.ReportMetric(total.Seconds()/restarts, "partition-s/restart")
		})
	}
}
