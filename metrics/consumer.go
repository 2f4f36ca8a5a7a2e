package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/base/histogram"
	"github.com/dualkafka/dualkafka/merge"
)

const (
	maxTopics = 100
	// otherTopics cannot be a topic's name.
	otherTopics = "(other)"
)

// Consumer returns a collector of the metrics dualkafka_consumer_*. Give it a consumer's Status method.
func Consumer(status func() merge.Status) prometheus.Collector {
	type S = consumerSnapshot
	c := &collector[S]{prefix: "dualkafka_consumer_", snapshot: func() S { return sumByTopic(status()) }}

	c.counter("delivered_records_total", "Records put in batches.", func(s S) uint64 { return s.Delivered })
	c.counter("late_records_total", "Records delivered out of order, flagged late.", func(s S) uint64 { return s.Late })
	c.counter("unstamped_records_total", "Records delivered without a stamp.", func(s S) uint64 { return s.Unstamped })
	c.counter("duplicate_records_total", "Copies dropped because their stamp had been seen.", func(s S) uint64 { return s.Duplicates })
	c.counter("overtaken_records_total", "Records delivered after one with a later writer's time.", func(s S) uint64 { return s.Overtaken })
	c.counter("order_timeouts_total", "Times that a record went on before the other cluster had shown its next.", func(s S) uint64 { return s.OrderTimeouts })
	c.counter("future_records_total", "Copies whose writer's time was ahead of the consumer's clock.", func(s S) uint64 { return s.FromTheFuture })
	c.counter("repeated_ids_total", "Records dropped because one with their id had been delivered.", func(s S) uint64 { return s.RepeatedIDs })
	c.counter("gaps_total", "Gaps reported.", func(s S) uint64 { return s.Gaps })
	c.gauge("buffered_bytes", "Memory of the records that are fetched or held.", func(s S) float64 { return float64(s.BufferedBytes) })
	c.gauge("forgotten_streams", "Streams forgotten, or left out of the latest checkpoints. Their records may be repeated.",
		func(s S) float64 { return float64(s.Forgotten) })
	c.add(prometheus.CounterValue, "dropped_records_total", "Records dropped by the policy for late or for unstamped ones.", func(s S, emit emit) {
		emit(float64(s.LateDropped), "late")
		emit(float64(s.UnstampedDropped), "unstamped")
	}, "reason")
	c.histogram("delivery_seconds", "Time from Produce, by the writer's clock, until a record was put in a batch.",
		func(s S) histogram.Snapshot { return histogram.Snapshot(s.TimeToDelivery) })
	c.counter("handler_failures_total", "Errors of the handler that went to its policy for failures.", func(s S) uint64 { return s.Failures })
	c.counter("skipped_records_total", "Records skipped after the handler failed on them.", func(s S) uint64 { return s.Skipped })
	c.counter("dead_lettered_records_total", "Records written to a dead-letter topic after the handler failed on them.", func(s S) uint64 { return s.DeadLettered })

	c.gauge("group_members", "Members of the group, or 0 outside one.", func(s S) float64 { return float64(s.Group.Members) })
	c.counter("rebalances_total", "Rebalances that have ended.", func(s S) uint64 { return s.Group.Rebalances })
	c.gauge("last_rebalance_pause_seconds", "The pause of the latest rebalance.", func(s S) float64 { return s.Group.LastPause.Seconds() })
	c.counter("lost_partitions_total", "Partitions taken from the member without a handover.", func(s S) uint64 { return s.Group.Lost })
	c.gauge("unowned_partitions", "Partitions that no member of the group has had for 15 s or more.", func(s S) float64 { return float64(s.Group.Unowned) })
	c.add(prometheus.CounterValue, "unread_offsets_total", "Offsets that retention or damage took from the cluster before they were read.", func(s S, emit emit) {
		for _, cluster := range s.Clusters {
			emit(float64(cluster.Trimmed), cluster.Name.String(), "retention")
			emit(float64(cluster.Damaged), cluster.Name.String(), "damage")
		}
	}, "cluster", "reason")

	perCluster := func(name, help string, holds func(S, merge.ClusterStatus) bool) {
		c.add(prometheus.GaugeValue, name, help, func(s S, emit emit) {
			for _, cluster := range s.Clusters {
				emit(oneIf(holds(s, cluster)), cluster.Name.String())
			}
		}, "cluster")
	}
	perCluster("cluster_up", "1 if the cluster answers, and refuses the consumer nothing.",
		func(_ S, c merge.ClusterStatus) bool { return c.Reachable && c.Err == nil })
	perCluster("authority", "1 if the member follows the cluster's assignment.",
		func(s S, c merge.ClusterStatus) bool { return s.Group.Members > 0 && s.Group.Authority == c.Name })

	perTopic := func(name, help string, value func(*topicSums) int) {
		c.add(prometheus.GaugeValue, name, help, func(s S, emit emit) {
			for topic, sums := range s.topics {
				emit(float64(value(sums)), topic)
			}
		}, "topic")
	}
	perTopic("partitions", "Partitions being read.", func(t *topicSums) int { return t.partitions })
	perTopic("retrying_partitions", "Partitions that wait for a record that the handler has failed on.", func(t *topicSums) int { return t.retrying })
	perTopic("paused_partitions", "Partitions that the application has paused.", func(t *topicSums) int { return t.paused })
	perTopic("held_records", "Records that wait for an earlier one.", func(t *topicSums) int { return t.held })
	perTopic("open_gaps", "Gaps whose records would still be delivered, late.", func(t *topicSums) int { return t.openGaps })
	c.add(prometheus.GaugeValue, "lag_records", "Offsets between what has been merged and the cluster's end as last heard.", func(s S, emit emit) {
		for topic, sums := range s.topics {
			for name, lag := range sums.lag {
				emit(float64(lag), cluster.Name(name).String(), topic)
			}
		}
	}, "cluster", "topic")
	c.add(prometheus.GaugeValue, "lag_seconds", "Age of the oldest record that is next to be finished in any partition, or 0.", func(s S, emit emit) {
		for topic, sums := range s.topics {
			emit(sums.lagTime.Seconds(), topic)
		}
	}, "topic")
	return c
}

type consumerSnapshot struct {
	merge.Status
	topics map[string]*topicSums
}

type topicSums struct {
	partitions, held, openGaps int
	retrying, paused           int
	lag                        []int64
	lagTime                    time.Duration // the longest
}

func sumByTopic(s merge.Status) consumerSnapshot {
	topics := map[string]*topicSums{}
	for _, p := range s.Partitions {
		name := p.Topic
		if topics[name] == nil && len(topics) >= maxTopics {
			name = otherTopics
		}
		if topics[name] == nil {
			topics[name] = &topicSums{lag: make([]int64, len(p.Lag))}
		}
		t := topics[name]
		t.partitions, t.held, t.openGaps = t.partitions+1, t.held+p.Held, t.openGaps+p.OpenGaps
		t.lagTime = max(t.lagTime, p.LagTime)
		t.retrying, t.paused = t.retrying+min(p.Attempts, 1), t.paused+int(oneIf(p.Paused))
		for c := range min(len(t.lag), len(p.Lag)) {
			t.lag[c] += p.Lag[c]
		}
	}
	return consumerSnapshot{s, topics}
}
