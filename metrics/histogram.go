package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/dualkafka/dualkafka/internal/base/histogram"
)

// A histogramSeries is one histogram, read from a snapshot of type S.
type histogramSeries[S any] struct {
	desc *prometheus.Desc
	read func(S) histogram.Snapshot
}

func (c *collector[S]) histogram(name, help string, read func(S) histogram.Snapshot) {
	c.histograms = append(c.histograms, histogramSeries[S]{prometheus.NewDesc(c.prefix+name, help, nil, nil), read})
}

func (h histogramSeries[S]) metric(s S) prometheus.Metric {
	times := h.read(s)
	var total uint64
	atMost := make(map[float64]uint64, len(times.Bounds))
	for i, count := range times.Counts {
		total += count
		if i < len(times.Bounds) {
			atMost[times.Bounds[i].Seconds()] = total
		}
	}
	metric, err := prometheus.NewConstHistogram(h.desc, total, times.Seconds, atMost)
	if err != nil {
		return prometheus.NewInvalidMetric(h.desc, err)
	}
	return metric
}
