package main

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/admin/watch"
	"github.com/dualkafka/dualkafka/internal/admin/watch/ledger"
)

// The topics after so many are summed under one name, as a consumer's are.
const maxTopicLabels, otherTopics = 100, "(other)"

// watchCollector takes one snapshot for each scrape. It is not in package metrics, since no library has a watch.
func watchCollector(status func() watch.Status) prometheus.Collector {
	return prometheus.CollectorFunc(func(to chan<- prometheus.Metric) {
		s := status()
		topics := fewTopics(s.Topics)
		for c, in := range s.Clusters {
			labels := prometheus.Labels{"cluster": cluster.Name(c).String()}
			emit := func(kind prometheus.ValueType, name, help string, value float64) {
				to <- prometheus.MustNewConstMetric(prometheus.NewDesc("dualkafka_watch_"+name, help, nil, labels), kind, value)
			}
			up := 0.0
			if in.Err == nil {
				up = 1
			}
			emit(prometheus.GaugeValue, "cluster_up", "1 if the cluster answers.", up)
			emit(prometheus.CounterValue, "read_records_total", "Records read from the cluster to be compared.", float64(in.Read))
			emit(prometheus.CounterValue, "copied_records_total", "Copies that the cluster has confirmed.", float64(in.Copied))
			for why := range ledger.Reasons {
				labels["reason"] = why.String()
				emit(prometheus.CounterValue, "given_up_records_total", "Records that the cluster lacks and will not be sent.", float64(in.GivenUp[why]))
			}
			delete(labels, "reason")
			for _, t := range topics {
				labels["topic"] = t.Name
				emit(prometheus.GaugeValue, "single_copy_records", "Records that the cluster lacks and the other has.", float64(t.In[c].Lacks))
				emit(prometheus.GaugeValue, "single_copy_age_seconds", "The age of the oldest record that the cluster lacks, or 0.", t.In[c].Age.Seconds())
				emit(prometheus.GaugeValue, "lag_records", "Offsets in the cluster that have yet to be compared.", float64(t.In[c].Unread))
				emit(prometheus.GaugeValue, "lag_seconds", "The time since the topic was last read to its end in the cluster.", time.Since(t.In[c].AsOf).Seconds())
			}
		}
	})
}

func fewTopics(topics []watch.TopicStatus) []watch.TopicStatus {
	if len(topics) <= maxTopicLabels {
		return topics
	}
	other := topics[maxTopicLabels]
	other.Name = otherTopics
	for _, t := range topics[maxTopicLabels+1:] {
		for c, in := range t.In {
			sum := &other.In[c]
			sum.Lacks, sum.Unread, sum.Age = sum.Lacks+in.Lacks, sum.Unread+in.Unread, max(sum.Age, in.Age)
			if in.AsOf.Before(sum.AsOf) {
				sum.AsOf = in.AsOf
			}
		}
	}
	return append(topics[:maxTopicLabels:maxTopicLabels], other)
}
