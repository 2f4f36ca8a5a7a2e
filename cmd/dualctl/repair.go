package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/dualkafka/dualkafka/internal/admin/audit"
	"github.com/dualkafka/dualkafka/internal/admin/repair"
	"github.com/dualkafka/dualkafka/internal/base/bytesize"
	"github.com/dualkafka/dualkafka/internal/base/words"
	"github.com/dualkafka/dualkafka/internal/cli/console"
)

func (a *app) repairCommand() *cobra.Command {
	opts, execute := new(audit.Options), false
	var maxRate bytesize.Size
	cmd := &cobra.Command{
		Use:   "repair",
		Short: "Copy to each cluster what only the other has",
		Long: `Audit each --topic, and append to each cluster the stamped records that only the
other has. A copy keeps its partition, key, value, timestamp and headers, and its
stamp is marked as repaired. It is safe beside live traffic, to interrupt, and to run
twice. A compacted topic is refused.

Without --execute it shows its plan and changes nothing. With it, the exit code is 0
if every record of the plan has been read back from both clusters.`,
		Example: "  dualctl repair -a kafka-a:9092 -b kafka-b:9092 -t orders\n  dualctl repair -a kafka-a:9092 -b kafka-b:9092 -t orders --since 6h --max-rate 5MiB --execute",
		Args:    atMost(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.repairTopics(cmd.Context(), opts, maxRate, execute)
		},
	}
	addAuditFlags(cmd.Flags(), opts)
	cmd.Flags().Var(&maxRate, "max-rate", "limit of the bytes copied in a second, such as 5MiB (default none)")
	addExecute(cmd.Flags(), &execute)
	return cmd
}

// A repairDocument is the audit that the plan was made from, and what became of it.
type repairDocument struct {
	Executed bool `json:"executed"`
	repair.Result
	audit.Report
}

func (a *app) repairTopics(ctx context.Context, opts *audit.Options, maxRate bytesize.Size, execute bool) error {
	if err := a.completeAudit(opts); err != nil {
		return err
	}
	plan, err := repair.Prepare(ctx, *opts)
	a.stderr.Progress("")
	if err != nil {
		return unfinishedAudit(ctx, err)
	}
	defer plan.Close()
	plan.MaxRate = int64(maxRate)
	if !a.json {
		if err := console.Print(a.stdout, planLines(plan.Report)...); err != nil {
			return err
		}
	}
	a.noteAudit(plan.Report)
	if plan.Missing > 0 {
		a.stderr.Printf("note: %s", missingAdvice(plan.Counts))
	}
	if plan.Unaccounted > 0 {
		a.stderr.Printf("note: %s", unaccountedAdvice(plan.Unaccounted))
	}
	result := plan.Untouched()
	switch {
	case result.Remaining == 0:
		execute = false
	case execute:
		result, err = plan.Execute(ctx)
		a.stderr.Progress("")
		if err != nil && ctx.Err() != nil {
			err = errors.New("stopped before the repair was finished; run this again to copy the rest")
		}
	default:
		if obstacles := plan.Obstacles(); obstacles != nil {
			a.stderr.Printf("note: %s", obstacles)
		}
		a.stderr.Printf("nothing was changed; to make the copies, run this again with --execute")
	}
	var lines []string
	if execute {
		lines = repairLines(result)
	}
	return errors.Join(err, a.printReport(repairDocument{execute, result, plan.Report}, lines...))
}

func planLines(report audit.Report) []string {
	plan := "plan: nothing to copy"
	if report.OnlyA+report.OnlyB > 0 {
		plan = fmt.Sprintf("plan: copy %s to a and %s to b", words.Count(report.OnlyB, "record"), words.Number(report.OnlyA))
	}
	return append(auditLines(report), "", plan)
}

func repairLines(r repair.Result) []string {
	lines := []string{fmt.Sprintf("copied %s to a and %s to b; %s left in one cluster only",
		words.Count(r.CopiedToA, "record"), words.Number(r.CopiedToB), words.Number(r.Remaining))}
	for _, f := range r.Refusals {
		lines = append(lines, fmt.Sprintf("cluster %s refused %s of topic %s, partition %d: %s", f.Cluster, f.Stamp, f.Topic, f.Partition, f.Reason))
	}
	if more := r.Refused - uint64(len(r.Refusals)); more > 0 {
		lines = append(lines, "and "+words.Count(more, "more refusal"))
	}
	return lines
}
