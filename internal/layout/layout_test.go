// Package layout_test holds the direction of the module's imports, and keeps its cores pure.
package layout_test

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
)

const (
	module     = "github.com/dualkafka/dualkafka/"
	prometheus = "github.com/prometheus/"
	pebble     = "cockroachdb/pebble"
)

// A pkg is a package of the module, without its tests.
type pkg struct {
	ImportPath, Dir        string
	GoFiles, Imports, Deps []string
}

var listing = sync.OnceValues(exec.Command("go", "list", "-tags=kafka", "-json=ImportPath,Dir,GoFiles,Imports,Deps", module+"...").Output)

// packages returns them by their paths within the module. Each that is named must be there.
func packages(t *testing.T, named ...string) map[string]pkg {
	t.Helper()
	out, err := listing()
	if err != nil {
		t.Fatal(err)
	}
	all := map[string]pkg{}
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var p pkg
		if err := decoder.Decode(&p); err != nil {
			t.Fatal(err)
		}
		all[strings.TrimPrefix(p.ImportPath, module)] = p
	}
	for _, name := range named {
		if all[name].Dir == "" {
			t.Fatalf("there is no package %s", name)
		}
	}
	return all
}

func standard(path string) bool {
	first, _, _ := strings.Cut(path, "/")
	return !strings.Contains(first, ".")
}

func having(paths []string, part string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !strings.Contains(path, part) })
}

// Pebble links Prometheus's client itself, so for most packages only their own imports can be held to this.
func TestOnlyItsAdaptersImportALibrary(t *testing.T) {
	for library, adapters := range map[string][]string{
		prometheus:         {"metrics", "cmd/dualctl"},
		module + "metrics": {"cmd/dualctl"},
		pebble:             {"internal/disk", "internal/wreck"},
		"spf13/":           {"cmd/dualctl"},
	} {
		for name, p := range packages(t, adapters...) {
			if found := having(p.Imports, library); (len(found) > 0) != slices.Contains(adapters, name) {
				t.Errorf("%s imports %q of %s, whose adapters are %s", name, found, library, adapters)
			}
		}
	}
}

func TestTheProductLinksNoTestSupport(t *testing.T) {
	// Whatever imports package testing is test support too.
	support := []string{"internal/sim", "internal/sim/judge", "internal/proxy"}
	all := packages(t, support...)
	for name, p := range all {
		if slices.Contains(p.Imports, "testing") {
			support = append(support, name)
		}
	}
	for name, p := range all {
		for _, other := range support {
			if !strings.HasPrefix(name, "internal/") && slices.Contains(p.Deps, module+other) {
				t.Errorf("%s links %s", name, other)
			}
		}
	}
}

func TestImportsPointOneWay(t *testing.T) {
	const kfake, binding, cobra = "twmb/franz-go", "confluentinc/", "spf13/"
	for name, forbidden := range map[string][]string{
		"metrics":   {kfake, cobra},
		"merge":     {pebble, kfake, cobra, prometheus, module + "dualwrite"},
		"dualwrite": {kfake, cobra, module + "merge"},
		"fallback":  {kfake, cobra, module + "dualwrite"},
		"sequencer": {kfake, cobra, binding},
		"cluster":   {pebble, kfake, cobra},

		"internal/client": {pebble, kfake},
		"internal/disk":   {binding, kfake},

		"sequencer/stamp":    {"."},
		"internal/verdict":   {module},
		"internal/sim/judge": {module},
	} {
		for _, part := range forbidden {
			if found := having(slices.DeleteFunc(packages(t, name)[name].Deps, standard), part); len(found) > 0 {
				t.Errorf("%s links %s", name, found)
			}
		}
	}
}
