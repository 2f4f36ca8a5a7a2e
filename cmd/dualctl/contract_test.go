package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/fallback"
	"github.com/dualkafka/dualkafka/internal/admin/audit"
	"github.com/dualkafka/dualkafka/internal/admin/check"
	"github.com/dualkafka/dualkafka/internal/admin/groups"
	"github.com/dualkafka/dualkafka/internal/admin/topics"
	"github.com/dualkafka/dualkafka/internal/cli/bench"
	"github.com/dualkafka/dualkafka/internal/cli/console"
	"github.com/dualkafka/dualkafka/internal/cli/demo"
	"github.com/dualkafka/dualkafka/internal/cli/recordio"
	"github.com/dualkafka/dualkafka/internal/cli/send"
	"github.com/dualkafka/dualkafka/internal/testkit/contract"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

// reports has the type of what each call of printReport prints.
var reports = map[string]reflect.Type{
	"audit":               reflect.TypeFor[audit.Report](),
	"bench":               reflect.TypeFor[bench.Report](),
	"check":               reflect.TypeFor[check.Report](),
	"demo":                reflect.TypeFor[demo.Report](),
	"fallback dead list":  reflect.TypeFor[deadListDocument](),
	"fallback dead purge": reflect.TypeFor[purgeDocument](),
	"fallback dead retry": reflect.TypeFor[retryDocument](),
	"fallback discard":    reflect.TypeFor[amendDocument](),
	"fallback move":       reflect.TypeFor[amendDocument](),
	"fallback retire":     reflect.TypeFor[amendDocument](),
	"fallback list":       reflect.TypeFor[listDocument](),
	"fallback replay":     reflect.TypeFor[send.ReplayReport](),
	"fallback salvage":    reflect.TypeFor[salvageDocument](),
	"fallback verify":     reflect.TypeFor[verifyDocument](),
	"gateway":             reflect.TypeFor[send.Totals](),
	"group delete":        reflect.TypeFor[deletionDocument](),
	"group list":          reflect.TypeFor[groups.Listing](),
	"group skip":          reflect.TypeFor[skipDocument](),
	"group describe":      reflect.TypeFor[groups.Report](),
	"group reset":         reflect.TypeFor[resetDocument](),
	"produce":             reflect.TypeFor[send.ProduceReport](),
	"repair":              reflect.TypeFor[repairDocument](),
	"sandbox":             reflect.TypeFor[map[cluster.Name]string](),
	"sequencer parse":     reflect.TypeFor[parsedStamp](),
	"sequencer show":      reflect.TypeFor[counterDocument](),
	"status":              reflect.TypeFor[statusDocument](),
	"status (damaged)":    reflect.TypeFor[damagedDocument](),
	"topic create":        reflect.TypeFor[topicsDocument](),
	"topic list":          reflect.TypeFor[topics.Listing](),
	"version":             reflect.TypeFor[build](),
	"watch":               reflect.TypeFor[watchDocument](),
}

func TestInterfaceIsAsRecorded(t *testing.T) {
	s := newSite(t)
	lines := append(commandLines(new(app).rootCommand()), exitLines(t)...)
	for command, report := range reports {
		lines = append(lines, fieldsOfType(t, "json "+command+" ", report)...)
	}
	// Records and receipts are written without a type, so samples stand for them.
	for _, data := range [][]byte{[]byte("text"), {0xff}} {
		record := recordio.Record{
			Topic: "t", Key: data, Value: data, Headers: []kafka.Header{{Key: string(data), Value: data}},
			Timestamp: time.UnixMilli(1), Stamp: exampleStamp, Cluster: "a", ID: string(data), WriterTime: time.UnixMilli(1),
		}
		lines = append(lines, fieldsOfSample("json (record) ", decode[any](t, string(recordio.JSON.Append(nil, &record))))...)
	}
	unknown := recordio.Record{Partition: -1, Offset: -1, Headers: []kafka.Header{{}}}
	lines = append(lines, fieldsOfSample("json (record) ", decode[any](t, string(recordio.JSON.Append(nil, &unknown))))...)
	for _, receipt := range s.Reading(text([]string{`{"partition":0}`, "no record"})).Run(t, 2, "produce", "--format", "json", "--receipts").Stdout.Lines() {
		lines = append(lines, fieldsOfSample("json (receipt) ", decode[any](t, receipt))...)
	}
	contract.Check(t, "../../api/dualctl.txt", lines)
}

func TestEveryReportIsListed(t *testing.T) {
	files, err := filepath.Glob("*.go")
	rig.Must(t, err)
	calls := 0
	for _, file := range files {
		source, err := os.ReadFile(file)
		rig.Must(t, err)
		if !strings.HasSuffix(file, "_test.go") {
			calls += strings.Count(string(source), ".printReport(")
		}
	}
	types := map[reflect.Type]bool{}
	for _, report := range reports {
		types[report] = true
	}
	if calls != len(types) {
		t.Errorf("printReport is called in %d places, and reports has %d types", calls, len(types))
	}
}

func commandLines(cmd *cobra.Command) []string {
	if cmd.Hidden {
		return nil
	}
	lines := []string{"command " + cmd.CommandPath()}
	for _, alias := range cmd.Aliases {
		lines = append(lines, fmt.Sprintf("command %s alias %s", cmd.CommandPath(), alias))
	}
	cmd.InitDefaultVersionFlag()
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		name := fmt.Sprintf("flag %s --%s", cmd.CommandPath(), f.Name)
		for kind := range strings.SplitSeq(f.Value.Type(), "|") {
			lines = append(lines, name+" "+kind)
		}
		// These have lines of their own, since a flag may gain them.
		if f.Shorthand != "" {
			lines = append(lines, name+" shorthand -"+f.Shorthand)
		}
		if cmd.PersistentFlags().Lookup(f.Name) != nil {
			lines = append(lines, name+" inherited")
		}
	})
	for _, sub := range cmd.Commands() {
		lines = append(lines, commandLines(sub)...)
	}
	return lines
}

func exitLines(t *testing.T) (lines []string) {
	stderr, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	rig.Must(t, err)
	defer func() { rig.Must(t, stderr.Close()) }()
	a, failure := &app{stderr: console.NewMessages(console.NewOutput(t.Context(), stderr))}, errors.New("failure")
	for meaning, err := range map[string]error{
		"done":                      nil,
		"failed":                    failure,
		"directory damaged":         fallback.ErrDamaged,
		"directory in use":          fallback.ErrLocked,
		"directory of a new format": fallback.ErrNewerFormat,
		"wrong flags":               usageError{failure},
		"wrong input":               errors.Join(failure, errMalformed),
		"not a writer's directory":  fallback.ErrNotFound,
		"no such dead letter":       fallback.ErrNoDeadLetter,
		"a and b are one cluster":   cluster.ErrSame,
		"a check found a problem":   errors.Join(usageError{failure}, foundError{failure}),
	} {
		lines = append(lines, fmt.Sprintf("exit %d %s", a.exit(&cobra.Command{}, err), meaning))
	}
	return lines
}
