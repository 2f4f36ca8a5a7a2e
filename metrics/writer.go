package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/base/histogram"
)

// Writer returns a collector of the metrics dualkafka_writer_*. Give it a writer's Status method.
func Writer(status func() dualwrite.Status) prometheus.Collector {
	type S = dualwrite.Status
	c := &collector[S]{prefix: "dualkafka_writer_", snapshot: status}

	c.counter("accepted_records_total", "Records that Produce took.", func(s S) uint64 { return s.Accepted })
	c.counter("dropped_records_total", "Records turned away under the strategy drop.", func(s S) uint64 { return s.Dropped })
	c.counter("spilled_records_total", "Records written to the fallback.", func(s S) uint64 { return s.Spilled })
	c.counter("given_up_records_total", "Records that one cluster holds and the other will never be sent, over the directory's life.",
		func(s S) uint64 { return s.GivenUp })
	c.counter("lost_records_total", "Acknowledged records of which no copy is left, over the directory's life.",
		func(s S) uint64 { return s.Lost })

	c.histogram("receipt_seconds", "Time from when Produce took a record until its receipt or its error.",
		func(s S) histogram.Snapshot { return histogram.Snapshot(s.TimeToReceipt) })

	c.gauge("epoch", "The epoch of this run's stamps.", func(s S) float64 { return float64(s.Epoch) })
	c.gauge("pending_records", "Records that wait for their receipt.", func(s S) float64 { return float64(s.Pending) })
	c.gauge("only_on_disk_records", "Records in the fallback that no cluster has.", func(s S) float64 { return float64(s.OnlyOnDisk) })
	c.gauge("only_on_disk_age_seconds", "Age of the oldest record that is only on disk, or 0.", func(s S) float64 {
		if s.OnlyOnDiskSince.IsZero() {
			return 0
		}
		return max(time.Since(s.OnlyOnDiskSince), 0).Seconds()
	})
	c.gauge("dead_letters", "Records in the directory that every cluster refused for good.", func(s S) float64 { return float64(s.DeadLetters) })

	c.gauge("memory_bytes", "Memory held by records and pending receipts.", func(s S) float64 { return float64(s.MemoryBytes) })
	c.gauge("memory_limit_bytes", "The option MaxMemory.", func(s S) float64 { return float64(s.MaxMemory) })
	c.gauge("disk_bytes", "Size of the fallback.", func(s S) float64 { return float64(s.DiskBytes) })
	c.gauge("disk_limit_bytes", "The option MaxDisk.", func(s S) float64 { return float64(s.MaxDisk) })
	c.gauge("disk_room_bytes", "What the fallback may still take, by its quota and by its volume's free space.",
		func(s S) float64 { return float64(s.DiskRoom) })
	c.gauge("disk_working", "0 if the fallback has failed or is at a limit, else 1.", func(s S) float64 { return oneIf(s.DiskErr == nil) })

	type C = dualwrite.ClusterStatus
	perCluster := func(kind prometheus.ValueType, name, help string, value func(C) uint64) {
		c.add(kind, name, help, func(s S, emit emit) {
			for _, cluster := range s.Clusters {
				emit(float64(value(cluster)), cluster.Name.String())
			}
		}, "cluster")
	}
	perCluster(prometheus.GaugeValue, "backlog_records", "Records that the cluster is owed, those in flight included.", func(c C) uint64 { return c.Backlog })
	perCluster(prometheus.GaugeValue, "set_aside_records", "Records of the backlog that wait for a replay, under the strategy spool.",
		func(c C) uint64 { return c.SetAside })
	perCluster(prometheus.CounterValue, "confirmed_records_total", "Records that the cluster took.", func(c C) uint64 { return c.Confirmed })
	perCluster(prometheus.CounterValue, "refused_records_total", "Records that the cluster refused for good.", func(c C) uint64 { return c.Refused })

	c.add(prometheus.GaugeValue, "cluster_state", "1 for the cluster's state, and 0 for the others. Its breaker is open in refilling, stalled and down.",
		func(s S, emit emit) {
			for _, cluster := range s.Clusters {
				for state := dualwrite.Connecting; state <= dualwrite.Down; state++ {
					emit(oneIf(cluster.State == state), cluster.Name.String(), state.String())
				}
			}
		}, "cluster", "state")
	return c
}
