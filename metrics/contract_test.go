package metrics_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/dualkafka/dualkafka/internal/testkit/contract"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/metrics"
)

func TestMetricsAreAsRecorded(t *testing.T) {
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(metrics.Writer(writerStatus), metrics.Consumer(consumerStatus(1)))
	families, err := registry.Gather()
	rig.Must(t, err)
	var lines []string
	for _, family := range families {
		var names []string
		for _, label := range family.Metric[0].Label {
			names = append(names, label.GetName())
		}
		lines = append(lines, fmt.Sprintf("%s %s {%s}", family.GetName(), strings.ToLower(family.GetType().String()), strings.Join(names, ",")))
		// Alert rules select by these values.
		for _, m := range family.Metric {
			for _, label := range m.Label {
				if name := label.GetName(); name != "topic" && name != "cluster" {
					lines = append(lines, fmt.Sprintf("%s has %s=%s", family.GetName(), name, label.GetValue()))
				}
			}
		}
	}
	contract.Check(t, "../api/metrics.txt", lines)
}
