package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/dualkafka/dualkafka/internal/broker/sandbox"
	"github.com/dualkafka/dualkafka/internal/testkit/clitest"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

// asDualctl makes the test binary the command itself, which so runs under the race detector too.
const asDualctl = "TEST_AS_DUALCTL"

func TestMain(m *testing.M) {
	if os.Getenv(asDualctl) != "" {
		main()
	}
	testscript.Main(m, map[string]func(){"dualctl": main})
}

// dualctl has no flag set, and works in an empty directory.
func dualctl(t *testing.T) clitest.Command {
	path, err := os.Executable()
	rig.Must(t, err)
	return clitest.Command{Path: path, Dir: t.TempDir(), Env: []string{asDualctl + "=1", "GORACE=atexit_sleep_ms=0"}}
}

// A site is two clusters with a topic "orders" of one partition, and a dualctl that is set up to use them.
type site struct {
	clitest.Command
	a, b *sandbox.Cluster
	dir  string
}

func newSite(t *testing.T) site {
	t.Parallel()
	orders := map[string]int32{"orders": 1}
	s := site{a: rig.Cluster(t, orders), b: rig.Cluster(t, orders), dir: filepath.Join(t.TempDir(), "writer")}
	s.Command = dualctl(t).With("DUALCTL_CLUSTER_A="+s.a.Addr(), "DUALCTL_CLUSTER_B="+s.b.Addr(), "DUALCTL_DIR="+s.dir, "DUALCTL_TOPIC=orders")
	return s
}

func (s site) killBoth() {
	s.a.Kill()
	s.b.Kill()
}

func (s site) restartBoth(t *testing.T) {
	rig.Must(t, s.a.Restart())
	rig.Must(t, s.b.Restart())
}

// bothHold checks each cluster's values with a client that is not ours. A resend may have repeated one.
func (s site) bothHold(t *testing.T, want []string) {
	t.Helper()
	for _, c := range []*sandbox.Cluster{s.a, s.b} {
		var got []string
		seen := map[string]bool{}
		for _, m := range rig.Read(t, c.Addr(), "orders") {
			if value := string(m.Value); !seen[value] {
				seen[value], got = true, append(got, value)
			}
		}
		sameLines(t, got, want)
	}
}

func sameLines(t *testing.T, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got %d lines, want %d:\n%.400s\n%.400s", len(got), len(want), fmt.Sprint(got), fmt.Sprint(want))
	}
}

// numbered returns distinct lines of 100 bytes.
func numbered(n int) []string {
	lines := make([]string, n)
	for i := range lines {
		lines[i] = fmt.Sprintf("%-100d", i+1)
	}
	return lines
}

func text(lines []string) string { return strings.Join(lines, "\n") + "\n" }

func decode[T any](t *testing.T, document string) (value T) {
	t.Helper()
	rig.Must(t, json.Unmarshal([]byte(document), &value))
	return value
}

func TestWrongFlagsExitWith2AndAreNamed(t *testing.T) {
	s := newSite(t)
	goNames := regexp.MustCompile(`\b(Dir|Strategy|Ack|SpillAfter|MaxMemory|MaxDisk|Topics|Group|InstanceID|GapTimeout)\b|hunter22|\x1b`)
	for args, want := range map[string]string{
		"prodce":                                 `no command "prodce"; the nearest is produce`,
		"topic make":                             `no command "make"`,
		"produce --nope":                         `(?s)unknown flag: --nope.*dualctl produce --help`,
		"produce one two":                        `1 argument too many`,
		"produce missing\x1b.txt":                `missing\\x1b.txt: no such file`,
		"produce --dir=":                         `--dir is not set`,
		"produce -t x -t y":                      `--topic can name only one`,
		"produce -t a/b":                         `--topic: "a/b" is not a topic name`,
		"produce --strategy luck":                `--strategy.*not one of breaker`,
		"produce --spill-after 0s":               `--spill-after.*above 0`,
		"produce --max-disk lots":                `--max-disk.*such as 64MiB`,
		"produce --max-memory 1KiB --max-disk 1": `--max-memory is 1024 bytes.*--max-disk is 1 bytes`,
		"produce --ack all --strategy drop":      `--ack all needs a --strategy that spills`,
		"produce -X acks=1":                      `acks=1 is refused`,
		"produce -X delivery.timeout.ms=1":       `see --spill-after`,
		"produce -X c:sasl.password=hunter22":    `-X number 1 is not key=value`,
		"produce -xsasl.password=hunter22":       `unknown shorthand flag`,
		"produce -X a:sasl.pasword=hunter22":     `cluster a: .*sasl.pasword`,
		"produce --config-b nowhere":             `--config-b: .*no such file`,
		"produce --cluster-a=":                   `cluster a has no servers: give -a`,
		"produce --cluster-b= -X b:linger.ms=1":  `cluster b has no servers`,
		"produce -b " + s.a.Addr():               `(?s)same cluster.*Give -a and -b`,
		"produce --property parse.key=true":      `parse.key is for Kafka's console tools.* use -K`,
		"consume --property print.key=true":      `print.key is for Kafka's console tools.* use -K`,
		"produce -K : --format kcat":             `-K, -Z and --binary are for --format text, not kcat`,
		`produce -K \n`:                          `--key-delimiter.*no line end`,
		"consume -K : --json":                    `-K is for --format text`,
		"consume --format kcat":                  `use text or json`,
		"topic create --partitions 0":            `--partitions.*from 1`,
		"topic create --config retention":        `--config "retention" is not key=value`,
		"topic create -b " + s.a.Addr():          `same cluster`,
		"fallback replay --dir=":                 `--dir is not set`,
		"consume -b " + s.a.Addr():               `same cluster`,
		"consume --from yesterday":               `--from.*earliest, latest`,
		"consume --late never":                   `--late`,
		"consume --count 0":                      `--count`,
		"consume --instance-id one":              `--instance-id.*--group`,
		"consume -X enable.auto.commit=true":     `enable.auto.commit=true is refused`,
		"sandbox --port-a 70000":                 `--port-a`,
	} {
		p := s.Run(t, 2, strings.Fields(args)...).Says(want)
		if found := goNames.FindString(p.Stderr.String()); found != "" || p.Stdout.String() != "" {
			t.Errorf("%s: %q on stderr, %q on stdout", args, found, p.Stdout.String())
		}
	}
	s.With("DUALCTL_MAX_DISK=lots").Run(t, 2, "produce").Says(`DUALCTL_MAX_DISK`)
	if _, err := os.Stat(s.dir); !os.IsNotExist(err) {
		t.Errorf("a wrong command left a directory: %v", err)
	}
}
