package main

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dualkafka/dualkafka/internal/testkit/clitest"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

var fallbackCommands = []string{
	"list", "export", "verify", "salvage --execute", "dead list", "dead retry", "dead purge --execute",
	"discard --execute", "move --to other --execute", "retire --cluster b --execute",
}

func fallbackArgs(command string) []string { return strings.Fields("fallback " + command) }

// spill leaves a writer running, with the lines on disk and both clusters dead.
func (s site) spill(t *testing.T, lines []string, args ...string) *clitest.Process {
	s.killBoth()
	p, input := startOnPipe(t, s.Command, append([]string{"produce", "--receipts"}, args...)...)
	feed(t, input, lines...)
	p.Until(func() error {
		if n := len(p.Stdout.Lines()); n < len(lines) {
			return fmt.Errorf("%d receipts", n)
		}
		return nil
	})
	return p
}

func TestFallbackCommandsNeedAWritersDirectory(t *testing.T) {
	s := newSite(t)
	for _, command := range fallbackCommands {
		s.Run(t, 2, fallbackArgs(command+" --dir=")...).Says(`--dir is not set`)
		s.Run(t, 2, fallbackArgs(command+" --dir=.")...).Says(`not a writer's directory`)
	}
	if entries, err := os.ReadDir(s.Dir); err != nil || len(entries) > 0 {
		t.Errorf("they left %v (%v)", entries, err)
	}
}

func TestListAndExportAfterAnOutage(t *testing.T) {
	s := newSite(t)
	p := s.spill(t, []string{
		`{"partition":0,"key":"k","value":"one","headers":[{"key":"h","value_base64":"/w=="}],"timestamp":1000}`,
		`{"partition":0,"key":"","value":null,"timestamp":2000}`,
		`{"value":"three","timestamp":3000}`,
	}, "--format", "json")
	live := s.Run(t, 0, "fallback", "export").Stdout.Lines()
	p.Kill()

	s.Run(t, 0, "fallback", "verify").Prints(`^no damage$`)
	s.Run(t, 0, "fallback", "salvage", "--execute", "--json").Prints(`"damage":\[\].*"executed":false`)
	s.Run(t, 0, "fallback", "list").Prints(`^orders +0 +2 +2 +2 +0 +\w+s$`).Prints(`^orders +unrouted +1 +1 +1 +0 `)
	s.Run(t, 0, "fallback", "list", "--json").Prints(`"partition":null,"backlog":\{"a":1,"b":1\},"only_on_disk":1,"set_aside":0,"unrouted":1`)
	s.Run(t, 0, "fallback", "list", "-t", "other").Says(`nothing is owed in the topics given`)
	export := s.Run(t, 0, "fallback", "export").Stdout.Lines()
	sameLines(t, live, export)

	s.restartBoth(t)
	s.Reading(text(export)).Run(t, 0, "produce", "--format", "json", "--dir", t.TempDir())
	consumed := s.Run(t, 0, "consume", "--until-end", "--json").Stdout.Lines()
	place := regexp.MustCompile(`"topic".*"partition":\w+,|,"stamp".*`)
	want := []string{
		`{"key":"k","value":"one","headers":[{"key":"h","value_base64":"/w=="}],"timestamp":1000`,
		`{"key":"","value":null,"headers":[],"timestamp":2000`,
		`{"key":null,"value":"three","headers":[],"timestamp":3000`,
	}
	for i := range consumed {
		consumed[i] = place.ReplaceAllString(consumed[i], "")
	}
	sameLines(t, consumed, want)
}

func TestSalvageAfterKill9AndDamageToBothStores(t *testing.T) {
	s, lines := newSite(t), numbered(1000)
	s.Reading("first\n").Run(t, 0, "produce")
	s.spill(t, lines).Kill()
	logs, err := filepath.Glob(filepath.Join(s.dir, "fallback", "*.log"))
	rig.Must(t, err)
	log := slices.Max(logs)
	content, err := os.ReadFile(log)
	rig.Must(t, err)
	content[bytes.Index(content, []byte("500  "))] ^= 1
	rig.Must(t, os.WriteFile(log, content, 0o600))
	manifests, err := filepath.Glob(filepath.Join(s.dir, "sequencer", "MANIFEST-*"))
	rig.Must(t, err)
	rig.Must(t, os.Remove(slices.Max(manifests)))

	for _, command := range []string{"produce", "fallback replay", "fallback list", "fallback export", "fallback dead list"} {
		s.Run(t, 1, strings.Fields(command)...).Says(`dualctl fallback salvage.*` + filepath.Base(log))
	}
	s.Run(t, 0, "fallback", "salvage").Prints(`^lost: `).Says(`nothing was changed.*--execute`)
	s.Run(t, 3, "fallback", "verify").Prints(filepath.Base(log) + ` +cannot be read`).Prints(`sequencer/MANIFEST-\d+ +is missing`).
		Says(`dualctl fallback salvage --dir`)
	s.Run(t, 3, "fallback", "verify", "--json").Prints(`^\{"damage":\[\{"file":".*\.log","problem":`)
	report := decode[struct {
		Executed    bool
		NewProducer bool `json:"new_producer"`
		Records     int
		Originals   []string
	}](t, s.Run(t, 3, "fallback", "salvage", "--execute", "--json").Says(`fit for use, but salvage could not read`).Stdout.String())
	if !report.Executed || !report.NewProducer || len(report.Originals) != 2 || report.Records == 0 || report.Records >= len(lines) {
		t.Fatalf("got %+v", report)
	}
	s.Run(t, 0, "fallback", "verify")

	want := []string{"first"}
	for _, line := range s.Run(t, 0, "fallback", "export").Stdout.Lines() {
		want = append(want, decode[struct{ Value string }](t, line).Value)
	}
	if len(want) != 1+report.Records || slices.Contains(want, lines[499]) {
		t.Fatalf("exported %d of %d records", len(want)-1, report.Records)
	}
	s.restartBoth(t)
	s.Reading("last\n").Run(t, 0, "produce")
	s.bothHold(t, append(want, "last"))
	s.Run(t, 0, "status", "--check").Prints(`^No data is at risk now, but this directory has lost `)
}

func TestStatusRemembersWhatSalvageLost(t *testing.T) {
	s, lines := newSite(t), make([]string, 300)
	for i := range lines {
		lines[i] = hex.EncodeToString(rig.Noise(uint64(i), 500))
	}
	s.killBoth()
	s.Reading(text(lines)).Run(t, 0, "produce", "--drain-timeout", "0s")
	logs, err := filepath.Glob(filepath.Join(s.dir, "fallback", "*.log"))
	rig.Must(t, err)
	for _, log := range logs {
		rig.Must(t, os.Remove(log)) // or it would make up for the table
	}
	tables, err := filepath.Glob(filepath.Join(s.dir, "fallback", "*.sst"))
	rig.Must(t, err)
	for _, table := range tables {
		content, err := os.ReadFile(table)
		rig.Must(t, err)
		if at := bytes.Index(content, []byte(lines[150][:20])); at >= 0 {
			content[at] ^= 1
			rig.Must(t, os.WriteFile(table, content, 0o600))
		}
	}
	kept := decode[struct{ Records int }](t, s.Run(t, 3, "fallback", "salvage", "--execute", "--json").Stdout.String()).Records
	lost := fmt.Sprintf(`"lost":%d,"may_have_lost_more":false,"damaged":false`, len(lines)-kept)
	s.Run(t, 0, "status", "--json").Prints(lost)
	s.Run(t, 0, "fallback", "salvage", "--execute").Prints(`^no damage$`)
	s.spill(t, []string{"more"})
	s.Run(t, 0, "status", "--json").Prints(`"live":true.*` + lost)
}

func TestProduceDeliversPastDamageAndSaysWhatToRun(t *testing.T) {
	s, lines := newSite(t), make([]string, 1000)
	for i := range lines {
		lines[i] = fmt.Sprintf("%0200d", i)
	}
	s.killBoth()
	s.Reading(text(lines)).Run(t, 0, "produce", "--drain-timeout", "0s")
	tables, err := filepath.Glob(filepath.Join(s.dir, "fallback", "*.sst"))
	rig.Must(t, err)
	table := slices.Max(tables)
	content, err := os.ReadFile(table)
	rig.Must(t, err)
	clear(content[len(content)/2:][:16])
	rig.Must(t, os.WriteFile(table, content, 0o600))
	s.restartBoth(t)

	s.Reading("new\n").Run(t, 1, "produce").Says(`could not be read and were passed over`).Says(`run: dualctl fallback salvage --dir`)
	s.Run(t, 0, "consume", "--until-end").Prints(`^new$`).Prints(`^` + lines[len(lines)-1] + `$`)
	s.Run(t, 1, "fallback", "replay").Says(`run: dualctl fallback salvage --dir`)
	s.Run(t, 3, "status", "--check", "--json").Prints(`"damaged":true`)
}

func TestCheckNamesARefusedProducerID(t *testing.T) {
	s := newSite(t)
	s.b.Fake().Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.InitProducerID}, Err: kerr.ClusterAuthorizationFailed, Count: -1})
	s.Run(t, 3, "check").Prints(`^problem: producer id given: yes on a, no \(the cluster refuses a producer id; .*\) on b$`)
}
