// Package layout_test holds the direction of the module's imports.
package layout_test

import (
	"os/exec"
	"strings"
	"testing"
)

const module = "github.com/dualkafka/dualkafka/"

const prometheus = "github.com/prometheus/"

// Pebble links Prometheus's client itself, so for most packages only their own imports can be held to this.
func TestOnlyMetricsAndDualctlImportPrometheus(t *testing.T) {
	out, err := exec.Command("go", "list", "-f", "{{.ImportPath}} {{.Imports}}", module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(out)) {
		pkg, imports, _ := strings.Cut(strings.TrimPrefix(line, module), " ")
		uses := strings.Contains(imports, prometheus) || strings.Contains(imports, module+"metrics")
		if allowed := pkg == "metrics" || pkg == "cmd/dualctl"; uses != allowed {
			t.Errorf("%s imports %s", pkg, imports)
		}
	}
}

func TestImportsPointOneWay(t *testing.T) {
	const pebble, kfake, binding, cobra = "cockroachdb/pebble", "twmb/franz-go", "confluentinc/", "spf13/"
	for pkg, forbidden := range map[string][]string{
		"metrics":   {kfake, cobra},
		"merge":     {pebble, kfake, cobra, prometheus, module + "dualwrite"},
		"dualwrite": {kfake, cobra, module + "merge"},
		"fallback":  {kfake, cobra, module + "dualwrite"},
		"sequencer": {kfake, cobra, binding},
		"cluster":   {pebble, kfake, cobra},

		"sequencer/stamp":     {"."},
		"internal/outbox":     {pebble, binding},
		"internal/lanes":      {pebble, binding},
		"internal/checkpoint": {pebble, binding},
		"internal/ownership":  {pebble, binding},
		"internal/verdict":    {module},
	} {
		out, err := exec.Command("go", "list", "-deps", "-f", "{{if and .DepOnly (not .Standard)}}{{.ImportPath}}{{end}}", module+pkg).Output()
		if err != nil {
			t.Fatalf("%s: %v", pkg, err)
		}
		for dependency := range strings.FieldsSeq(string(out)) {
			for _, part := range forbidden {
				if strings.Contains(dependency, part) {
					t.Errorf("%s links %s", pkg, dependency)
				}
			}
		}
	}
}
