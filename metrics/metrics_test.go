package metrics_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"go.yaml.in/yaml/v3"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/merge"
	"github.com/dualkafka/dualkafka/metrics"
)

// Each field has a value of its own, so that none can stand in for another.
func writerStatus() dualwrite.Status {
	return dualwrite.Status{
		Epoch: 2, Accepted: 3, Pending: 4, Dropped: 5, Spilled: 6, OnlyOnDisk: 7, DeadLetters: 8, GivenUp: 9, Lost: 19,
		MemoryBytes: 10, MaxMemory: 11, DiskBytes: 12, MaxDisk: 13, DiskRoom: 14, DiskErr: os.ErrClosed,
		OnlyOnDiskSince: time.Now().Add(-1000 * time.Hour),
		TimeToReceipt:   dualwrite.Histogram{Bounds: []time.Duration{time.Millisecond, time.Second}, Counts: []uint64{20, 30, 40}, Seconds: 50},
		Clusters: []dualwrite.ClusterStatus{
			{Name: cluster.A, State: dualwrite.Healthy},
			{Name: cluster.B, State: dualwrite.Down, Backlog: 15, SetAside: 16, Confirmed: 17, Refused: 18},
		},
	}
}

func consumerStatus(topics int) func() merge.Status {
	s := merge.Status{
		Delivered: 2, Late: 3, Unstamped: 4, Duplicates: 5, LateDropped: 6, UnstampedDropped: 7, Gaps: 8, Forgotten: 9,
		TimeToDelivery: merge.Histogram{Bounds: []time.Duration{time.Second}, Counts: []uint64{17, 18}, Seconds: 19},
		Group:          merge.GroupStatus{Authority: cluster.B, Members: 11, Rebalances: 12, Lost: 13, Unowned: 14, LastPause: 1500 * time.Millisecond},
		Clusters:       []merge.ClusterStatus{{Name: cluster.A, Reachable: true, Trimmed: 15, Damaged: 16}, {Name: cluster.B, Reachable: true, Err: os.ErrPermission}},
	}
	for i := range 2 * topics {
		s.Partitions = append(s.Partitions, merge.PartitionStatus{Topic: fmt.Sprintf("t%03d", i/2), Lag: []int64{10, 20}, LagTime: time.Duration(i) * time.Second, Held: 30, OpenGaps: 40})
	}
	return func() merge.Status { return s }
}

// scrape returns the values by name and label values, as "dualkafka_writer_backlog_records b".
func scrape(t *testing.T, collectors ...prometheus.Collector) map[string]float64 {
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(collectors...)
	if problems, err := testutil.GatherAndLint(registry); len(problems) > 0 || err != nil {
		t.Fatal(problems, err)
	}
	families, err := registry.Gather()
	rig.Must(t, err)
	values := map[string]float64{}
	for _, family := range families {
		for _, m := range family.Metric {
			name := family.GetName()
			for _, label := range m.Label {
				name += " " + label.GetValue()
			}
			values[name] = m.GetGauge().GetValue() + m.GetCounter().GetValue() + float64(m.GetHistogram().GetSampleCount())
		}
	}
	return values
}

func wantValues(t *testing.T, got map[string]float64, prefix string, series int, want map[string]float64) {
	t.Helper()
	if len(got) != series {
		t.Errorf("%d series, and the documented bound is %d", len(got), series)
	}
	for name, value := range want {
		if v, found := got[prefix+name]; !found || v != value {
			t.Errorf("%s is %v (found: %v), want %v", name, v, found, value)
		}
	}
}

func TestWriter(t *testing.T) {
	got := scrape(t, metrics.Writer(writerStatus))
	wantValues(t, got, "dualkafka_writer_", 35, map[string]float64{
		"epoch": 2, "accepted_records_total": 3, "pending_records": 4, "dropped_records_total": 5, "spilled_records_total": 6,
		"only_on_disk_records": 7, "dead_letters": 8, "given_up_records_total": 9, "memory_bytes": 10, "memory_limit_bytes": 11,
		"disk_bytes": 12, "disk_limit_bytes": 13, "disk_room_bytes": 14, "disk_working": 0, "lost_records_total": 19,
		"backlog_records b": 15, "set_aside_records b": 16, "confirmed_records_total b": 17, "refused_records_total b": 18,
		"cluster_state a healthy": 1, "cluster_state a down": 0, "cluster_state b down": 1,
	})
	if hours := int(got["dualkafka_writer_only_on_disk_age_seconds"] / 3600); hours != 1000 {
		t.Errorf("the age is %d hours", hours)
	}
	idle := scrape(t, metrics.Writer(func() dualwrite.Status { return dualwrite.Status{} }))
	wantValues(t, idle, "dualkafka_writer_", 17, map[string]float64{"only_on_disk_age_seconds": 0, "disk_working": 1})
}

func TestConsumerSumsPartitionsAndBoundsTopics(t *testing.T) {
	wantValues(t, scrape(t, metrics.Consumer(consumerStatus(150))), "dualkafka_consumer_", 30+8*101, map[string]float64{
		"delivered_records_total": 2, "late_records_total": 3, "unstamped_records_total": 4, "duplicate_records_total": 5,
		"dropped_records_total late": 6, "dropped_records_total unstamped": 7, "gaps_total": 8, "forgotten_streams": 9,
		"cluster_up a": 1, "cluster_up b": 0, "authority a": 0, "authority b": 1,
		"group_members": 11, "rebalances_total": 12, "lost_partitions_total": 13, "last_rebalance_pause_seconds": 1.5,
		"partitions t099": 2, "lag_records a t099": 20, "lag_records b t099": 40, "held_records t099": 60, "open_gaps t099": 80,
		"unowned_partitions": 14, "unread_offsets_total a retention": 15, "unread_offsets_total a damage": 16, "unread_offsets_total b damage": 0,
		"partitions (other)": 100, "lag_records b (other)": 2000,
		"lag_seconds t099": 199, "lag_seconds (other)": 299, "delivery_seconds": 35,
	})
}

func TestAHistogramsBucketsAreCumulative(t *testing.T) {
	rig.Must(t, testutil.CollectAndCompare(metrics.Writer(writerStatus), strings.NewReader(`
# HELP dualkafka_writer_receipt_seconds Time from when Produce took a record until its receipt or its error.
# TYPE dualkafka_writer_receipt_seconds histogram
dualkafka_writer_receipt_seconds_bucket{le="0.001"} 20
dualkafka_writer_receipt_seconds_bucket{le="1"} 50
dualkafka_writer_receipt_seconds_bucket{le="+Inf"} 90
dualkafka_writer_receipt_seconds_sum 50
dualkafka_writer_receipt_seconds_count 90
`), "dualkafka_writer_receipt_seconds"))
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	rig.Must(t, err)
	return string(text)
}

func TestRulesAndDocsMatchTheMetrics(t *testing.T) {
	var names []string
	manual := read(t, "../docs/monitoring.md")
	for series := range scrape(t, metrics.Writer(writerStatus), metrics.Consumer(consumerStatus(1))) {
		names = append(names, strings.Fields(series)[0])
	}
	for line := range strings.Lines(read(t, "../api/watch-metrics.txt") + read(t, "../api/gateway-metrics.txt")) { // whose collectors are dualctl's
		names = append(names, strings.Fields(line)[0])
	}
	for _, name := range names {
		if !strings.Contains(manual, "`"+strings.SplitN(name, "_", 3)[2]+"`") {
			t.Errorf("%s is not documented", name)
		}
	}

	var file struct {
		Groups []struct {
			Rules []struct {
				Alert, Expr string
				Annotations struct{ Runbook string }
			}
		}
	}
	rig.Must(t, yaml.Unmarshal([]byte(read(t, "alerts.yml")), &file))
	runbook, tests, rules := read(t, "../docs/runbook.md"), read(t, "testdata/alerts_test.yml"), 0
	for _, group := range file.Groups {
		for _, rule := range group.Rules {
			rules++
			for _, name := range regexp.MustCompile(`\bdualkafka\w*`).FindAllString(rule.Expr, -1) {
				if !slices.Contains(names, name) {
					t.Errorf("%s: there is no metric %s", rule.Alert, name)
				}
			}
			if !strings.Contains(runbook, "\n### "+rule.Alert+"\n") || rule.Annotations.Runbook != "docs/runbook.md#"+strings.ToLower(rule.Alert) {
				t.Errorf("%s has no entry in the runbook, or no link to it", rule.Alert)
			}
			if !strings.Contains(tests, `"`+rule.Alert+`"`) {
				t.Errorf("no test sees %s fire", rule.Alert)
			}
		}
	}
	if entries := strings.Count(runbook, "\n### Dualkafka"); entries != rules {
		t.Errorf("the runbook has %d entries for %d rules", entries, rules)
	}
}
