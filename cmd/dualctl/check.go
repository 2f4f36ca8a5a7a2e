package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dualkafka/dualkafka/internal/admin"
	"github.com/dualkafka/dualkafka/internal/admin/check"
	"github.com/dualkafka/dualkafka/internal/base/words"
)

func (a *app) checkCommand() *cobra.Command {
	timeout := period(defaultTimeout)
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Tell whether the two clusters are fit to pair",
		Long: `Check that both clusters answer and are not the same one, and that each --topic is
in both, with the same partition count and limits, and is not compacted. Without
--topic it takes every topic whose name does not start with _. The brokers' settings
and the topic dualkafka.checkpoints are always checked. Nothing is changed.

Each finding gives the setting, its value in each cluster and the fix. The exit code
is 3 if any is a problem; warnings leave it at 0.`,
		Example: "  dualctl check -a kafka-a:9092 -b kafka-b:9092 -t orders",
		Args:    atMost(0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.checkPair(cmd.Context(), time.Duration(timeout)) },
	}
	cmd.Flags().Var(&timeout, "timeout", "how long to wait for a cluster that stops answering")
	return cmd
}

func (a *app) checkPair(ctx context.Context, timeout time.Duration) error {
	pair, err := a.clusters()
	if err != nil {
		return err
	}
	report, err := check.Run(ctx, check.Options{A: pair.A, B: pair.B, Topics: a.topics, Timeout: timeout, Logger: a.logger()})
	if errors.Is(err, admin.ErrOptions) {
		return usageError{err}
	} else if err != nil {
		return fmt.Errorf("the check was not finished: %w", err)
	}
	for i := range report.Findings {
		f := &report.Findings[i]
		f.A, f.B = a.stderr.Redact(f.A), a.stderr.Redact(f.B)
	}
	err = a.printReport(report, checkLines(report)...)
	if !report.Fit {
		err = errors.Join(err, foundError{fmt.Errorf("found %s; mend each as its fix says, and run this again", words.Count(report.Problems, "problem"))})
	}
	return err
}

func checkLines(report check.Report) []string {
	verdict := "fit"
	if !report.Fit {
		verdict = "NOT FIT"
	}
	lines := []string{fmt.Sprintf("%s: %s, %s", verdict, words.Count(report.Problems, "problem"), words.Count(report.Warnings, "warning"))}
	for _, c := range report.Clusters {
		if c.Reachable {
			lines = append(lines, fmt.Sprintf("cluster %s: id %s, %s", c.Name, c.ID, words.Count(c.Brokers, "broker")))
		} else {
			lines = append(lines, fmt.Sprintf("cluster %s: does not answer", c.Name))
		}
	}
	lines = append(lines, "topics: "+cmp.Or(strings.Join(report.Topics, ", "), "none"))
	for _, f := range report.Findings {
		subject, values := f.Setting, f.A+" on a"
		if f.Topic != "" {
			subject = "topic " + f.Topic + ": " + subject
		}
		if f.B != "" {
			values += ", " + f.B + " on b"
		}
		lines = append(lines, "", fmt.Sprintf("%s: %s: %s", f.Severity, subject, values), "  why: "+f.Why, "  fix: "+f.Fix)
	}
	return lines
}
