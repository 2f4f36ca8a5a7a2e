// Package metrics gives Prometheus the Status of a writer or a consumer.
//
// A collector takes one snapshot for each scrape, so records pay nothing for it. To register several of one kind,
// tell them apart with prometheus.WrapRegistererWith.
//
// No label holds a partition, a stamp or an error's text. A writer has at most 55 series. A consumer has at most 50,
// and 8 for each topic; the topics after the first 100 are summed under the name "(other)".
//
// The file alerts.yml beside this package has alert rules over these metrics, and dashboard.json a Grafana dashboard.
package metrics

import "github.com/prometheus/client_golang/prometheus"

// A series is one metric, read from a snapshot of type S.
type series[S any] struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
	read func(S, emit)
}

// An emit takes one value of a metric, with its labels.
type emit func(value float64, labels ...string)

type collector[S any] struct {
	prefix     string
	snapshot   func() S
	all        []series[S]
	histograms []histogramSeries[S]
}

func (c *collector[S]) add(kind prometheus.ValueType, name, help string, read func(S, emit), labels ...string) {
	c.all = append(c.all, series[S]{prometheus.NewDesc(c.prefix+name, help, labels, nil), kind, read})
}

func (c *collector[S]) counter(name, help string, value func(S) uint64) {
	c.add(prometheus.CounterValue, name, help, func(s S, emit emit) { emit(float64(value(s))) })
}

func (c *collector[S]) gauge(name, help string, value func(S) float64) {
	c.add(prometheus.GaugeValue, name, help, func(s S, emit emit) { emit(value(s)) })
}

func (c *collector[S]) Describe(to chan<- *prometheus.Desc) {
	for _, m := range c.all {
		to <- m.desc
	}
	for _, h := range c.histograms {
		to <- h.desc
	}
}

func (c *collector[S]) Collect(to chan<- prometheus.Metric) {
	s := c.snapshot()
	for _, m := range c.all {
		m.read(s, func(value float64, labels ...string) {
			metric, err := prometheus.NewConstMetric(m.desc, m.kind, value, labels...)
			if err != nil {
				metric = prometheus.NewInvalidMetric(m.desc, err)
			}
			to <- metric
		})
	}
	for _, h := range c.histograms {
		to <- h.metric(s)
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
