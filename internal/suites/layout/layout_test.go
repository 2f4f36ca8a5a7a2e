// Package layout_test holds the direction of the module's imports, and keeps its cores pure.
package layout_test

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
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
		pebble:             {"internal/store/disk", "internal/store/salvage"},
		"spf13/":           {"cmd/dualctl"},
	} {
		for name, p := range packages(t, adapters...) {
			if found := having(p.Imports, library); (len(found) > 0) != slices.Contains(adapters, name) {
				t.Errorf("%s imports %q of %s, whose adapters are %s", name, found, library, adapters)
			}
		}
	}
}

// Besides the seam, the binding is imported for the types that the exported API shows, and by those who call that API.
func TestOnlyTheSeamDrivesLibrdkafka(t *testing.T) {
	for name, p := range packages(t) {
		drives := name == "internal/broker/client" || name == "internal/broker/native" || name == "internal/cli/bench" // which measures it by itself too
		if drives || isTestCode(name) || len(having(p.Imports, "confluentinc/")) == 0 {
			continue
		}
		if layer, ok := layerOf(name); ok && layer != "cli" {
			t.Errorf("%s imports the binding", name)
		}
		for _, base := range p.GoFiles {
			if source, err := os.ReadFile(filepath.Join(p.Dir, base)); err != nil || makesAClient.Match(source) {
				t.Errorf("%s/%s makes a client of its own (%v)", name, base, err)
			}
		}
	}
}

var makesAClient = regexp.MustCompile(`kafka\.New(Producer|Consumer|AdminClient)`)

// layers has the folders of internal/, each with those that it may import besides itself. "api" is the top level,
// apart from cluster and sequencer/stamp, which all may import.
var layers = map[string]string{
	"base":    "",
	"broker":  "base",
	"codec":   "base broker",
	"write":   "base codec",
	"read":    "base broker codec",
	"store":   "base codec write",
	"admin":   "base broker codec read store api",
	"cli":     "base broker codec write read store admin api",
	"testkit": "base broker codec write read store admin cli api",
	"suites":  "base broker codec write read store admin cli api testkit",
}

func layerOf(name string) (layer string, internal bool) {
	rest, internal := strings.CutPrefix(name, "internal/")
	if !internal {
		return "api", false
	}
	layer, _, _ = strings.Cut(rest, "/")
	return layer, true
}

func isTestCode(name string) bool {
	layer, _ := layerOf(name)
	return layer == "testkit" || layer == "suites"
}

func TestEachFolderImportsOnlyThoseBelowIt(t *testing.T) {
	for name, p := range packages(t) {
		layer, internal := layerOf(name)
		below, known := layers[layer]
		if internal && !known {
			t.Errorf("%s is in none of the folders", name)
		}
		for _, path := range having(p.Imports, module) {
			other := strings.TrimPrefix(path, module)
			to, _ := layerOf(other)
			allowed := to == layer || other == "cluster" || other == "sequencer/stamp" || slices.Contains(strings.Fields(below), to)
			if internal && !allowed || !internal && isTestCode(other) {
				t.Errorf("%s imports %s", name, other)
			}
		}
	}
}

// dualtest is for users' tests. dualctl, which has embedded clusters of its own, does not depend on it.
func TestOnlyDualtestGivesAUserKfake(t *testing.T) {
	for name, p := range packages(t, "dualtest") {
		if !isTestCode(name) && slices.Contains(p.Deps, module+"dualtest") {
			t.Errorf("%s links dualtest", name)
		}
		if _, internal := layerOf(name); internal || name == "cmd/dualctl" {
			continue
		}
		if found := having(p.Deps, "twmb/franz-go"); (len(found) > 0) != (name == "dualtest") {
			t.Errorf("%s links %q of franz-go", name, found)
		}
		if found := having(p.Deps, module+"internal/cli/"); len(found) > 0 {
			t.Errorf("%s links %s", name, found)
		}
	}
}

func TestImportsPointOneWay(t *testing.T) {
	const kfake, binding, cobra = "twmb/franz-go", "confluentinc/", "spf13/"
	for name, forbidden := range map[string][]string{
		"dualtest":  {pebble, cobra, prometheus},
		"metrics":   {cobra},
		"merge":     {pebble, cobra, prometheus, module + "dualwrite"},
		"dualwrite": {cobra, module + "merge"},
		"fallback":  {cobra, module + "dualwrite"},
		"sequencer": {cobra, binding},
		"cluster":   {pebble, cobra},

		"internal/broker/client": {pebble, kfake, module + "sequencer"},
		"internal/codec/record":  {binding},
		"internal/store/disk":    {binding, kfake},

		"sequencer/stamp":        {"."},
		"internal/testkit/judge": {module},
	} {
		for _, part := range forbidden {
			if found := having(slices.DeleteFunc(packages(t, name)[name].Deps, standard), part); len(found) > 0 {
				t.Errorf("%s links %s", name, found)
			}
		}
	}
}
