package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

// A manifest has the parts of a Kubernetes object that dualctl must understand.
type manifest struct {
	Data map[string]string
	Spec struct {
		Template struct {
			Spec struct {
				Containers     []container
				InitContainers []container `yaml:"initContainers"`
			}
		}
	}
}

type container struct {
	Image string
	Args  []string
	Env   []struct{ Name string }
}

func readManifests(t *testing.T, path string) (all []manifest) {
	text, err := os.ReadFile(path)
	rig.Must(t, err)
	for documents := yaml.NewDecoder(strings.NewReader(string(text))); ; {
		var m manifest
		err := documents.Decode(&m)
		if errors.Is(err, io.EOF) {
			return all
		}
		rig.Must(t, err)
		all = append(all, m)
	}
}

func TestTheManifestsCommandsAndVariablesExist(t *testing.T) {
	variables := map[string]bool{}
	new(app).rootCommand().PersistentFlags().VisitAll(func(flag *pflag.Flag) { variables[variableOf(flag)] = true })
	paths, err := filepath.Glob("../../deploy/*.yaml")
	rig.Must(t, err)
	commands := 0
	for _, path := range paths {
		exists := func(name string) {
			if strings.HasPrefix(name, "DUALCTL_") && !variables[name] {
				t.Errorf("%s: no flag has the variable %s", path, name)
			}
		}
		for _, m := range readManifests(t, path) {
			for name := range m.Data {
				exists(name)
			}
			for _, c := range append(m.Spec.Template.Spec.InitContainers, m.Spec.Template.Spec.Containers...) {
				for _, variable := range c.Env {
					exists(variable.Name)
				}
				if strings.HasPrefix(c.Image, "dualctl:") {
					commands++
					wouldRun(t, path, "dualctl "+strings.Join(c.Args, " "))
				}
			}
		}
	}
	if commands == 0 {
		t.Error("no manifest runs dualctl")
	}
}
