package bench

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

// TestMain stands in for dualctl when it is called as: bench trial JSON A B.
func TestMain(m *testing.M) {
	if len(os.Args) != 6 || os.Args[1] != "bench" {
		os.Exit(m.Run())
	}
	if err := Child(context.Background(), os.Args[3], cluster.At(os.Args[4]), cluster.At(os.Args[5]), os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func onEmbedded(t *testing.T, rows ...string) Options {
	embedded, err := StartEmbedded()
	rig.Must(t, err)
	t.Cleanup(embedded.Close)
	addrs := embedded.Addrs()
	return Options{
		Settings: Settings{Records: 10, Size: 10, Partitions: 1, Rate: 1, Rounds: 1}, Rows: rows, Shrink: 50,
		Clusters: [2]cluster.Config{cluster.At(addrs[0]), cluster.At(addrs[1])}, Link: embedded.Link(),
		Dir: t.TempDir(), Progress: func(string) {}, Logger: slog.New(slog.DiscardHandler),
		Command: func(ctx context.Context, args ...string) *exec.Cmd {
			return exec.CommandContext(ctx, os.Args[0], append(args, addrs[:]...)...)
		},
	}
}

func TestTheRowsOfFixedLoadsRun(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes half a minute")
	}
	for _, rows := range [][]string{
		{"wide", "resume", "far-spill", "far-latency"}, {"slow-reader", "blocked-reader", "threads", "connections"},
		{"start", "idle"}, {"headless-time"}, {"handover"}, {"watch", "watch-memory"},
	} {
		t.Run(rows[0], func(t *testing.T) {
			t.Parallel()
			report, err := Run(t.Context(), onEmbedded(t, rows...))
			if errors.Is(err, ErrRow) && runtime.GOOS != "linux" {
				t.Skip(err)
			}
			rig.Must(t, err)
			if len(report.Results) < len(rows) {
				t.Errorf("%+v", report.Results)
			}
			for _, result := range report.Results {
				if result.Unfinished > 0 || result.Ratio.Median <= 0 {
					t.Errorf("%+v", result)
				}
			}
		})
	}
}

func TestATrialThatRunsOutOfTimeLeavesItsCourseUnfinished(t *testing.T) {
	r := &runner{Options: onEmbedded(t), samples: map[string][]Sample{}}
	// There is no such topic, so no record ever comes.
	waits := Trial{Kind: Merger, Records: 1, Patience: time.Millisecond}
	rig.Must(t, r.run(t.Context(), course{{contender: "first", trial: waits}, {contender: "second", trial: Trial{Kind: "none"}}}, 1))
	if !r.samples["first"][0].Unfinished || !r.samples["second"][0].Unfinished {
		t.Errorf("%+v", r.samples)
	}
}

func TestWhatRunsByDefaultDependsOnTheClusters(t *testing.T) {
	tls := cluster.Config{Properties: kafka.ConfigMap{"bootstrap.servers": "b:9093", "security.protocol": "SSL"}}
	o := Options{Settings: Defaults, Clusters: [2]cluster.Config{cluster.At("a:9092"), tls}}
	tables, skipped, err := o.plan()
	rig.Must(t, err)
	var names []string
	for _, skip := range skipped {
		names = append(names, skip.Name)
	}
	if !slices.Equal(names, []string{"write-vs-franz", "merge-vs-franz", "stalls"}) || len(tables[2].courses) > 0 {
		t.Errorf("skipped %v, and scale has %d courses", names, len(tables[2].courses))
	}
	o.Disposable = true
	tables, _, err = o.plan()
	if err != nil || len(tables[2].courses) == 0 {
		t.Errorf("scale is left out on disposable clusters (%v)", err)
	}
}
