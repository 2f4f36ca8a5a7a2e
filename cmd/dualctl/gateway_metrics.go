package main

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/cli/gateway"
	"github.com/dualkafka/dualkafka/merge"
	"github.com/dualkafka/dualkafka/metrics"
)

func (m *monitor) watchGateway(g *gateway.Gateway, w *dualwrite.Writer) {
	m.registry.MustRegister(metrics.Writer(w.Status), gatewayCollector(g.Status))
	m.health.Store(new(g.Ready))
}

// watchMember gives a member's merge the metrics of any consumer. Numbers are used again, so the series do not pile up.
func (m *monitor) watchMember(group string, number int, c *merge.Consumer) (closed func()) {
	labelled := prometheus.WrapRegistererWith(prometheus.Labels{"group": group, "member": strconv.Itoa(number)}, m.registry)
	collector := metrics.Consumer(c.Status)
	labelled.MustRegister(collector)
	return func() { labelled.Unregister(collector) }
}

func gatewayCollector(status func() gateway.Status) prometheus.Collector {
	return prometheus.CollectorFunc(func(to chan<- prometheus.Metric) {
		emit := func(kind prometheus.ValueType, name, help string, value float64) {
			to <- prometheus.MustNewConstMetric(prometheus.NewDesc("dualkafka_gateway_"+name, help, nil, nil), kind, value)
		}
		gauge := func(name, help string, value int) { emit(prometheus.GaugeValue, name, help, float64(value)) }
		counter := func(name, help string, value uint64) { emit(prometheus.CounterValue, name, help, float64(value)) }
		s := status()
		gauge("connections", "Clients' connections.", s.Connections)
		gauge("members", "Clients that are members of a group.", s.Members)
		gauge("readers", "Partitions that are read with no group.", s.Readers)
		gauge("consumers", "Merge consumers, for members and readers.", s.Consumers)
		gauge("max_consumers", "The limit of merge consumers.", s.MaxConsumers)
		gauge("uncommitted_bytes", "Records that clients have yet to commit.", s.Uncommitted)
		gauge("max_uncommitted_bytes", "The limit of the records that clients have yet to commit.", s.MaxUncommitted)
		gauge("starved_partitions", "Partitions whose delivery waits for their client to commit.", s.Starved)
		counter("refusals_total", "Connections, requests and batches that were refused.", s.Refusals)
		counter("retried_batches_total", "Batches that a producer sent again, and that were not written again.", s.Retries)
		counter("evictions_total", "Members that were silent, or did not join again in time.", s.Evictions)
	})
}
