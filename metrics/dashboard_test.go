package metrics_test

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

// A recorded is a metric as api/ has it. Other tests hold that to the collectors, dualctl's among them.
type recorded struct {
	kind   string
	labels []string
}

// recordedSeries returns the names that a query can use, and all the records' text.
func recordedSeries(t *testing.T) (series map[string]recorded, text string) {
	paths, err := filepath.Glob("../api/*.txt")
	rig.Must(t, err)
	for _, path := range paths {
		text += read(t, path)
	}
	series = map[string]recorded{}
	for _, m := range regexp.MustCompile(`(?m)\b(dualkafka_\w+) (\w+) \{(.*)\}$`).FindAllStringSubmatch(text, -1) {
		name, kind, labels := m[1], m[2], append(strings.Split(m[3], ","), "job", "instance")
		if kind == "histogram" {
			series[name+"_bucket"] = recorded{"counter", append(labels, "le")}
		} else {
			series[name] = recorded{kind, labels}
		}
	}
	return series, text
}

var (
	selector = regexp.MustCompile(`\b(dualkafka\w*)(?:\{(.*?)\})?(\[)?`)
	matcher  = regexp.MustCompile(`(\w+)(=~|=)"(.*?)"`)
	grouping = regexp.MustCompile(`by \((.*?)\)`)
	legend   = regexp.MustCompile(`\{\{(\w+)\}\}`)
)

func TestTheDashboardsQueriesMatchTheMetrics(t *testing.T) {
	var dashboard struct {
		Panels []struct {
			Title, Type string
			Targets     []struct{ Expr, LegendFormat string }
		}
	}
	rig.Must(t, json.Unmarshal([]byte(read(t, "dashboard.json")), &dashboard))
	series, records := recordedSeries(t)
	var shown []string
	for _, panel := range dashboard.Panels {
		if (len(panel.Targets) == 0) != (panel.Type == "row") {
			t.Errorf("%s has %d queries", panel.Title, len(panel.Targets))
		}
		for _, query := range panel.Targets {
			selectors := selector.FindAllStringSubmatch(query.Expr, -1)
			if len(selectors) == 0 {
				t.Errorf("%s: %q has no metric", panel.Title, query.Expr)
			}
			var kept []string
			for _, by := range grouping.FindAllStringSubmatch(query.Expr, -1) {
				kept = append(kept, strings.Split(by[1], ", ")...)
			}
			for _, label := range legend.FindAllStringSubmatch(query.LegendFormat, -1) {
				if !slices.Contains(kept, label[1]) {
					t.Errorf("%s: the legend has %s, which the query drops", panel.Title, label[1])
				}
			}
			for _, s := range selectors {
				name, ranged, used := s[1], s[3] != "", slices.Clone(kept)
				metric, found := series[name]
				if !found {
					t.Errorf("%s: there is no metric %s", panel.Title, name)
					continue
				}
				shown = append(shown, name)
				if ranged != (metric.kind == "counter") {
					t.Errorf("%s: %s is a %s, and only a counter has a rate", panel.Title, name, metric.kind)
				}
				for _, m := range matcher.FindAllStringSubmatch(s[2], -1) {
					used = append(used, m[1])
					if m[2] == "=" && !strings.Contains(records, name+" has "+m[1]+"="+m[3]+"\n") {
						t.Errorf("%s: %s never has %s", panel.Title, name, m[0])
					}
				}
				if unknown := slices.DeleteFunc(used, func(label string) bool { return slices.Contains(metric.labels, label) }); len(unknown) > 0 {
					t.Errorf("%s: %s has no label %s", panel.Title, name, unknown)
				}
			}
		}
	}
	// Whoever gets an alert can look at its metric.
	for _, name := range regexp.MustCompile(`\bdualkafka_\w+`).FindAllString(read(t, "alerts.yml"), -1) {
		if _, found := series[name]; found && !slices.Contains(shown, name) {
			t.Errorf("%s has an alert, and no panel", name)
		}
	}
}
