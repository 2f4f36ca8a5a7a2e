package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dualkafka/dualkafka/internal/broker/client"
)

// commit is set by the Makefile, with "-dirty" after it if files were changed. Go records one by itself only for some
// builds: not for go run, in a linked work tree, or with -buildvcs=false.
var commit string

// A build says what this binary was made from.
type build struct {
	Version    string `json:"version"`
	Commit     string `json:"commit,omitempty"`
	Modified   bool   `json:"modified,omitempty"`
	Go         string `json:"go"`
	Librdkafka string `json:"librdkafka"`
	Platform   string `json:"platform"`
}

func thisBuild() build {
	b := build{Version: "(devel)", Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	b.Librdkafka = client.Version()
	if info, ok := debug.ReadBuildInfo(); ok {
		b.Version = cmp.Or(info.Main.Version, b.Version)
		for _, setting := range info.Settings {
			switch setting.Key {
			case "vcs.revision":
				b.Commit = setting.Value
			case "vcs.modified":
				b.Modified = setting.Value == "true"
			}
		}
	}
	if commit != "" {
		b.Commit, b.Modified = strings.CutSuffix(commit, "-dirty")
	}
	return b
}

func (b build) String() string {
	details := []string{b.Go, "librdkafka " + b.Librdkafka, b.Platform}
	if b.Commit != "" {
		details = append(details, fmt.Sprintf("commit %.12s", b.Commit))
	}
	if b.Modified {
		details = append(details, "modified")
	}
	return fmt.Sprintf("%s (%s)", b.Version, strings.Join(details, ", "))
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the versions of dualctl, Go and librdkafka, and the commit",
		Example: "  dualctl version --json",
		Args:    atMost(0),
		RunE: func(*cobra.Command, []string) error {
			return a.printReport(thisBuild(), "dualctl "+thisBuild().String())
		},
	}
}
