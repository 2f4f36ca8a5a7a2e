package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/admin/risk"
	"github.com/dualkafka/dualkafka/internal/base/words"
	"github.com/dualkafka/dualkafka/internal/cli/connect"
	"github.com/dualkafka/dualkafka/internal/cli/console"
	"github.com/dualkafka/dualkafka/internal/cli/send"
)

const fallbackReplayExample = "  dualctl fallback replay -a kafka-a:9092 -b kafka-b:9092 --dir ./writer"

func (a *app) fallbackReplayCommand() *cobra.Command {
	var patience time.Duration
	cmd := &cobra.Command{
		Use:   "replay",
		Short: "Send what a writer's directory still owes the clusters",
		Long: `Send the backlog of a writer's directory, including what the spool strategy set
aside. It is safe to stop and to run again.

If a writer is running, it is asked to do the sending, to its own clusters, and no
cluster flag is needed. Records that it accepts meanwhile are not waited for.

The exit code is 0 when nothing is owed.`,
		Example: fallbackReplayExample + "\n  dualctl fallback replay --dir /var/lib/orders   # of a running service",
		Args:    atMost(0),
		PreRunE: a.needDir,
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
	s, err := a.findSender(ctx, true)
	if err != nil {
		return err
	}
	report, err := s.send(ctx, patience)
	if report == nil {
		return err
	}
	return errors.Join(err, a.printReport(report, replayLines(report)...))
}

// A sender sends a directory's backlog: through its running writer, or else to the clusters of the flags.
type sender struct {
	*app
	live *send.Live
	pair connect.Pair
}

// findSender returns nil if no writer is running, no cluster is given, and none is required.
func (a *app) findSender(ctx context.Context, required bool) (*sender, error) {
	live, err := send.FindLive(ctx, a.dir)
	if err != nil {
		return nil, err
	}
	if live != nil {
		a.stderr.Printf("note: a writer is running, and does the sending, to its own clusters")
		return &sender{app: a, live: live}, nil
	}
	if !required && !a.clustersGiven() {
		return nil, nil
	}
	pair, err := a.clusters()
	return &sender{app: a, pair: pair}, err
}

// send fails if anything is still owed. The report is nil if the directory could not be reached.
func (s *sender) send(ctx context.Context, patience time.Duration) (*send.ReplayReport, error) {
	report, err := s.run(ctx, patience)
	s.stderr.Progress("")
	if report == nil {
		return nil, err
	}
	err = errors.Join(err, deadLetterError(s.dir, report.Totals))
	if !report.Owed() {
		return report, err
	}
	next := "run this again when the clusters take records"
	if s.live != nil {
		next = "the writer goes on trying; to see what holds it up, run: " + s.command("status")
	} else if s.pair.B.IsZero() && report.Backlog[cluster.B] > 0 {
		next = "run this again with -b"
	}
	return report, errors.Join(err, fmt.Errorf("%s; %s", describeBacklog(s.dir, report.Totals), next))
}

func (s *sender) run(ctx context.Context, patience time.Duration) (*send.ReplayReport, error) {
	monitor, err := s.startMonitor()
	if s.live != nil && errors.Is(err, syscall.EADDRINUSE) {
		// In the writer's own environment DUALCTL_LISTEN is the writer's address, which has the metrics that matter.
		s.stderr.Printf("note: the address of --listen is in use, so this command serves nothing")
	} else if err != nil {
		return nil, err
	}
	defer monitor.close()
	if s.live != nil {
		monitor.watchNothing()
		return s.live.Replay(ctx, patience, func(owed map[cluster.Name]uint64) { s.stderr.Progress("owed: " + risk.PerCluster(owed)) })
	}
	return send.Replay(ctx, send.ReplayOptions{
		Writer: dualwrite.Options{
			Dir: s.dir, A: s.pair.A, B: s.pair.B, Logger: s.logger(), Events: dualwrite.Events{DeadLetter: s.tellDeadLetters()},
		},
		Patience: patience,
		Progress: func(status dualwrite.Status) { s.stderr.Progress(backlogProgress(status)) },
		Opened:   monitor.watchWriter,
	})
}

func replayLines(r *send.ReplayReport) []string {
	rows := [][]string{{"CLUSTER", "SHIPPED", "OWED"}}
	for c := range cluster.Name(len(r.Backlog)) {
		rows = append(rows, []string{c.String(), words.Number(r.Shipped[c]), words.Number(r.Backlog[c])})
	}
	return console.Table(rows)
}

// backlogProgress is each cluster's part of a line of progress.
func backlogProgress(s dualwrite.Status) string {
	var parts []string
	for _, c := range s.Clusters {
		parts = append(parts, fmt.Sprintf("%s is %s, owed %s", c.Name, c.State, words.Number(c.Backlog)))
	}
	return strings.Join(parts, "; ")
}

// describeBacklog says what a directory still owes.
func describeBacklog(dir string, r send.Totals) string {
	return fmt.Sprintf("left on disk in %s: %s (%s in no cluster)", dir, risk.PerCluster(r.Backlog), words.Number(r.OnlyOnDisk))
}

// deadLetterError is nil unless the run added dead letters.
func deadLetterError(dir string, r send.Totals) error {
	if r.NewDeadLetters == 0 {
		return nil
	}
	return fmt.Errorf("%s kept in %s, refused for good by every cluster", words.Count(r.NewDeadLetters, "dead letter"), dir)
}

// tellDeadLetters reports those that no receipt tells of.
func (a *app) tellDeadLetters() func(dualwrite.DeadLetter) {
	tell := a.firstFew()
	return func(letter dualwrite.DeadLetter) {
		if letter.Acknowledged {
			tell("dead letter "+letter.Stamp.String(), letter.Err)
		}
	}
}
