//go:build kafka

package bench_test

import (
	"context"
	"flag"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/bench"
	"github.com/dualkafka/dualkafka/internal/kafkatest"
	"github.com/dualkafka/dualkafka/internal/rig"
)

var (
	size       = flag.Int("size", bench.Defaults.Size, "bytes in a value")
	partitions = flag.Int("partitions", bench.Defaults.Partitions, "partitions of each topic")
	rounds     = flag.Int("rounds", bench.Defaults.Rounds, "rounds")
	rows       = flag.String("rows", "", "the rows to run, with commas between")
)

// BenchmarkOnApacheKafka is dualctl bench with brokers that it can freeze. It prints the command's own report.
func BenchmarkOnApacheKafka(b *testing.B) {
	dualctl := filepath.Join(b.TempDir(), "dualctl")
	if out, err := exec.Command("go", "build", "-o", dualctl, "../../cmd/dualctl").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	project := kafkatest.Start(b, kafkatest.Options{})
	brokers := [2]*kafkatest.Cluster{project.A, project.B}
	opts := bench.Options{
		Settings: bench.Defaults, Dir: b.TempDir(), Progress: func(string) {}, Logger: slog.Default(),
		Clusters: [2]cluster.Config{cluster.At(project.A.Addr()), cluster.At(project.B.Addr())},
		Rows:     strings.FieldsFunc(*rows, func(r rune) bool { return r == ',' }),
		Command: func(ctx context.Context, args ...string) *exec.Cmd {
			return exec.CommandContext(ctx, dualctl, append([]string{"-a", project.A.Addr(), "-b", project.B.Addr()}, args...)...)
		},
		Freeze: func(c cluster.Name, frozen bool) error {
			if frozen {
				return brokers[c].Freeze()
			}
			return brokers[c].Thaw()
		},
	}
	opts.Size, opts.Partitions, opts.Rounds = *size, *partitions, *rounds
	for b.Loop() {
		report, err := bench.Run(b.Context(), opts)
		rig.Must(b, err)
		rig.Must(b, report.Print(os.Stdout))
	}
}
