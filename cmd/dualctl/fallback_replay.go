package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/connect"
	"github.com/dualkafka/dualkafka/internal/console"
	"github.com/dualkafka/dualkafka/internal/ship"
)

const fallbackReplayExample = "  dualctl fallback replay -a kafka-a:9092 -b kafka-b:9092 --dir ./writer"

func (a *app) fallbackReplayCommand() *cobra.Command {
	var patience time.Duration
	cmd := &cobra.Command{
		Use:   "replay",
		Short: "Send what a writer's directory still owes the clusters",
		Long: `Send the backlog of a directory that no writer has open, including what the spool
strategy set aside. It is safe to stop and to run again.

The exit code is 0 when nothing is owed.`,
		Example: fallbackReplayExample,
		Args:    atMost(0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.replay(cmd.Context(), patience) },
	}
	patienceFlag(cmd, &patience)
	return cmd
}

func patienceFlag(cmd *cobra.Command, patience *time.Duration) {
	*patience = 10 * time.Second
	cmd.Flags().Var((*period)(patience), "drain-timeout", "give up when the backlog has not moved for this long")
}

func (a *app) replay(ctx context.Context, patience time.Duration) error {
	pair, err := a.clusters()
	if a.dir == "" {
		err = errors.Join(err, errNoDir)
	}
	if err != nil {
		return err
	}
	report, err := a.sendBacklog(ctx, pair, patience)
	if report == nil {
		return err
	}
	return errors.Join(err, a.printReplay(report))
}

// sendBacklog fails if anything is still owed. The report is nil if the directory could not be opened.
func (a *app) sendBacklog(ctx context.Context, pair connect.Pair, patience time.Duration) (*ship.ReplayReport, error) {
	report, err := ship.Replay(ctx, ship.ReplayOptions{
		Writer: dualwrite.Options{
			Dir: a.dir, A: pair.A, B: pair.B, Logger: a.logger(), Events: dualwrite.Events{DeadLetter: a.tellDeadLetters()},
		},
		Patience: patience,
		Progress: func(s dualwrite.Status) { a.stderr.Progress(backlogProgress(s)) },
	})
	a.stderr.Progress("")
	if report == nil {
		return nil, err
	}
	err = errors.Join(err, deadLetterError(a.dir, report.Remains))
	if !report.Owed() {
		return report, err
	}
	next := "run this again when the clusters take records"
	if pair.B.IsZero() && report.Backlog[cluster.B] > 0 {
		next = "run this again with -b"
	}
	return report, errors.Join(err, fmt.Errorf("%s; %s", describeBacklog(a.dir, report.Remains), next))
}

func (a *app) printReplay(r *ship.ReplayReport) error {
	if a.json {
		return a.printJSON(r)
	}
	rows := [][]string{{"CLUSTER", "SHIPPED", "OWED"}}
	for c := range cluster.Name(len(r.Backlog)) {
		rows = append(rows, []string{c.String(), console.Number(r.Shipped[c]), console.Number(r.Backlog[c])})
	}
	return console.Table(a.stdout, rows)
}
