package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/cli/console"
	"github.com/dualkafka/dualkafka/internal/cli/demo"
)

func (a *app) demoCommand() *cobra.Command {
	var compose, gateway bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch a stream ride out every failure, in under a minute",
		Long: `Send 1,000 records a second while cluster a dies and returns, cluster b freezes and
thaws, both die, the writer is killed, and both return. Then count what was lost,
repeated or out of order. It needs neither Docker nor Java, and touches no cluster
but its own.

The exit code is 1 if a promise was broken. Pauses are reported, never judged.`,
		Example: `  dualctl demo
  dualctl demo --gateway
  dualctl demo --compose --json`,
		Args: atMost(0),
		RunE: func(cmd *cobra.Command, _ []string) error { return a.demo(cmd.Context(), compose, gateway) },
	}
	cmd.Flags().BoolVar(&compose, "compose", false, "play the failures on the Apache Kafka clusters of ./docker-compose.yml")
	cmd.PersistentFlags().BoolVar(&gateway, "gateway", false, "produce and consume with an unchanged Kafka client, through the gateway")
	cmd.AddCommand(&cobra.Command{
		Use: "writer DIR A B", Short: "The process that the demo kills", Hidden: true, Args: cobra.ExactArgs(3),
		RunE: func(cmd *cobra.Command, args []string) error {
			return demo.Child(cmd.Context(), args[0], cluster.At(args[1]), cluster.At(args[2]), gateway, console.Input(cmd.Context(), os.Stdin), a.stdout)
		},
	})
	return cmd
}

func (a *app) demo(ctx context.Context, compose, gateway bool) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	opts := demo.Options{
		Stage:   demo.Embedded(),
		View:    demo.NewView(a.stdout),
		Gateway: gateway,
		Child: func(dir, a, b string) *exec.Cmd {
			return exec.Command(self, "demo", "writer", "--gateway="+strconv.FormatBool(gateway), dir, a, b)
		},
	}
	if a.json {
		opts.View = demo.NewView(console.NewOutput(ctx, os.Stderr))
	}
	if compose {
		if opts.Stage, err = demo.Compose(); err != nil {
			return usageError{err}
		}
	}
	report, err := demo.Run(ctx, opts)
	switch {
	case report == nil:
		return err
	case a.json:
		err = errors.Join(err, a.printReport(report))
	default:
		err = errors.Join(err, report.Print(a.stdout))
	}
	if report.Verdict == demo.Fail {
		err = errors.Join(err, errors.New("a promise was broken; please report it, with this output"))
	}
	return err
}
