//go:build kafka

package bench_test

import (
	"context"
	"flag"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/cli/bench"
	"github.com/dualkafka/dualkafka/internal/testkit/harness"
	"github.com/dualkafka/dualkafka/internal/testkit/kafkatest"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

var (
	size       = flag.Int("size", bench.Defaults.Size, "bytes in a value")
	partitions = flag.Int("partitions", bench.Defaults.Partitions, "partitions of each topic")
	rate       = flag.Int("rate", bench.Defaults.Rate, "records a second, while latency is measured")
	rounds     = flag.Int("rounds", bench.Defaults.Rounds, "rounds")
	rows       = flag.String("rows", "", "the rows or tables to run, with commas between")
)

// BenchmarkOnApacheKafka is dualctl bench with brokers that it can freeze and slow. It prints the command's own report.
func BenchmarkOnApacheKafka(b *testing.B) {
	// The compose file's heap is too small for 5,000 partitions.
	project := harness.New(b, kafkatest.Options{Environment: map[string]string{"KAFKA_HEAP_OPTS": "-Xms128m -Xmx1g"}})
	link := project.B.AddLink(b)
	rig.Must(b, project.Up())
	brokers := project.Clusters()
	opts := bench.Options{
		Settings: bench.Defaults, Dir: b.TempDir(), Progress: func(string) {}, Logger: slog.Default(),
		Clusters:   [2]cluster.Config{cluster.At(project.A.Addr()), cluster.At(project.B.Addr())},
		Disposable: true, Link: bench.Link{Addr: link.Addr(), Delay: link.Delay},
		Rows: strings.FieldsFunc(*rows, func(r rune) bool { return r == ',' }),
		Command: func(ctx context.Context, args ...string) *exec.Cmd {
			return exec.CommandContext(ctx, project.Dualctl.Path, append([]string{"-a", project.A.Addr(), "-b", project.B.Addr()}, args...)...)
		},
		Freeze: func(c cluster.Name, frozen bool) error {
			if frozen {
				return brokers[c].Freeze()
			}
			return brokers[c].Thaw()
		},
	}
	opts.Size, opts.Partitions, opts.Rate, opts.Rounds = *size, *partitions, *rate, *rounds
	for b.Loop() {
		report, err := bench.Run(b.Context(), opts)
		rig.Must(b, err)
		rig.Must(b, report.Print(os.Stdout))
	}
}
