package main

import (
	"context"
	"errors"
	"math"
	"os"
	"os/exec"

	"github.com/spf13/cobra"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/base/bytesize"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/cli/bench"
)

// maxBenchSize leaves room under a broker's default limit for a record.
const maxBenchSize = 900 << 10

func (a *app) benchCommand() *cobra.Command {
	opts, size := bench.Options{Settings: bench.Defaults}, bytesize.Size(bench.Defaults.Size)
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Measure throughput and latency beside the plain client",
		Long: `Run dualkafka and hand-written baselines in turn on the same brokers, and report
each one's rate, CPU, allocations and memory, and the ratios between them.

It writes as fast as the clusters take records, a few gigabytes in each round, to
topics named dualkafka-bench-* that it creates and deletes. With no cluster given,
it uses two embedded ones, and only then can it stall or slow them. A missed target
is reported, and does not change the exit code.

The rows are in four tables. The flags give the load of speed and gateway; wide and
scale have their own. scale creates up to 5,000 partitions, and gateway 50 members,
so on clusters that you name those two run only if --rows asks for them.`,
		Example: `  dualctl bench --rounds 3
  dualctl bench -a kafka-a:9092 -b kafka-b:9092 --rows write,merge,latency --size 10KiB`,
		Args: atMost(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if size < 1 || size > maxBenchSize {
				return usagef("--size must be from 1 byte to %s", bytesize.Size(maxBenchSize))
			}
			opts.Size = int(size)
			return a.bench(cmd.Context(), opts)
		},
	}
	flags := cmd.Flags()
	flags.Var(&size, "size", "of each record's value")
	flags.Var(number{&opts.Records, 1, math.MaxInt32}, "records", "records in each trial (default 100 MB of them, and at most 500,000)")
	flags.Var(number{&opts.Lines, 1, math.MaxInt32}, "lines", "lines for produce and consume (default twice --records)")
	flags.Var(number{&opts.Partitions, 1, 10_000}, "partitions", "partitions of each topic")
	flags.Var(number{&opts.Rate, 1, 1_000_000}, "rate", "records offered each second while latency is measured")
	flags.Var(number{&opts.Rounds, 1, 1000}, "rounds", "how often to run each trial")
	flags.StringSliceVar(&opts.Rows, "rows", nil, "`names` of the rows to run, or of their tables: speed, wide, scale, gateway (default all, but the last two only on embedded clusters)")
	cmd.AddCommand(&cobra.Command{
		Use: "trial JSON", Short: "One measured process", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			collectLessOften() // the baselines too, so that no row compares settings of the collector
			pair, err := a.clusters()
			if err != nil {
				return err
			}
			return bench.Child(cmd.Context(), args[0], pair.A, pair.B, a.stdout)
		},
	})
	return cmd
}

func (a *app) bench(ctx context.Context, opts bench.Options) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if !a.settings.NameClusters() {
		embedded, err := bench.StartEmbedded()
		if err != nil {
			return err
		}
		defer embedded.Close()
		a.settings.Servers, opts.Freeze = embedded.Addrs(), embedded.Freeze
		opts.Disposable, opts.Link = true, embedded.Link()
	}
	pair, err := a.clusters()
	if err != nil {
		return err
	} else if pair.B.IsZero() {
		return usagef("bench needs two clusters, or none for embedded ones")
	} else if err := client.CheckPair(pair.A, pair.B, client.Producing); err != nil {
		return usageError{err}
	}
	opts.Clusters, opts.Dir, opts.Logger, opts.Progress = [2]cluster.Config{pair.A, pair.B}, a.dir, a.logger(), a.stderr.Progress
	opts.Command = func(ctx context.Context, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, self, args...)
		cmd.Env = environmentFor(a.settings)
		return cmd
	}
	report, err := bench.Run(ctx, opts)
	a.stderr.Progress("")
	switch {
	case errors.Is(err, bench.ErrRow):
		return usageError{err}
	case err != nil:
		return err
	case a.json:
		return a.printReport(report)
	}
	return report.Print(a.stdout)
}
