package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/dualkafka/dualkafka/internal/admin/groups"
	"github.com/dualkafka/dualkafka/internal/base/words"
	"github.com/dualkafka/dualkafka/internal/cli/console"
	"github.com/dualkafka/dualkafka/internal/cli/recordio"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// mostSkipped bounds the records that a plan holds in memory. To pass more, a reset is the tool.
const mostSkipped = 1000

func (a *app) groupSkipCommand() *cobra.Command {
	req := groups.SkipRequest{Count: 1}
	var only partitionFlag
	var expected string
	var execute bool
	cmd := &cobra.Command{
		Use:   "skip",
		Short: "Move a stopped group past a partition's next records",
		Long: `Print the next --count records that --group would be given in one partition, a
line of JSON each, and mark them finished on both clusters. Nothing else moves. The
group must have no members. One cluster that answers is enough.

Without --execute it prints the records and changes nothing. With --stamp it refuses
unless that record is among them, so it is safe to run twice. It has no effect on an
application that keeps its own checkpoints.`,
		Example: "  dualctl group skip --group billing -t orders --partition 3\n" +
			"  dualctl group skip --group billing -t orders --partition 3 --stamp " + exampleStamp + " --execute > skipped.json",
		Args: atMost(0),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if len(only) == 0 || len(a.topics) != 1 {
				return usagef("give one --topic, and its --partition")
			}
			req.Partition = only[0]
			if cmd.Flags().Changed("stamp") {
				if req.Stamp, err = stamp.Parse([]byte(expected)); err != nil {
					return usagef("--stamp: %w", err)
				}
			}
			return a.skip(cmd.Context(), req, execute)
		},
	}
	flags := cmd.Flags()
	flags.Var(&only, "partition", "the partition to skip in")
	flags.Var(number{&req.Count, 1, mostSkipped}, "count", "how many records to skip")
	flags.StringVar(&expected, "stamp", "", "refuse unless one of the records has this `stamp`")
	flags.Var(choice{&req.Unstamped}, "unstamped", "what the group does with records without a stamp: both, a, b, drop or fail")
	addExecute(flags, &execute)
	return cmd
}

// A skipDocument is the plan, and whether it was carried out.
type skipDocument struct {
	Executed bool `json:"executed"`
	groups.SkipPlan
	Records []recordLine `json:"records"`
}

// A recordLine is a record as consume prints it in JSON.
type recordLine struct{ line []byte }

func (r recordLine) MarshalJSON() ([]byte, error) { return r.line, nil }

func (a *app) skip(ctx context.Context, req groups.SkipRequest, execute bool) error {
	opts, err := a.groupOptions()
	if err != nil {
		return err
	}
	skip, err := groups.PrepareSkip(ctx, opts, req)
	if err != nil {
		return groupError(ctx, err)
	}
	defer skip.Close()
	a.warn(skip.Warnings)
	p := &printer{app: a, format: recordio.JSON, terminal: console.IsTerminal(os.Stdout)}
	for i := range skip.Records {
		p.add(&skip.Records[i])
	}
	if !a.json { // A record that could not be printed is not skipped.
		if _, err := a.stdout.Write(p.lines); err != nil {
			return fmt.Errorf("printing the records: %w", err)
		}
	}
	if execute {
		err = a.executeSkip(ctx, skip)
	} else {
		a.stderr.Printf("plan: skip %s", skipped(skip.SkipPlan))
		guard := ""
		if last := skip.Records[len(skip.Records)-1].Stamp; !last.IsZero() && req.Stamp.IsZero() {
			guard = "--stamp " + last.String() + " "
		}
		a.stderr.Printf("nothing was changed; to skip, run this again with %s--execute", guard)
	}
	document := skipDocument{Executed: execute && err == nil, SkipPlan: skip.SkipPlan}
	for line := range bytes.Lines(p.lines) {
		document.Records = append(document.Records, recordLine{line})
	}
	return errors.Join(err, a.printReport(document))
}

func (a *app) executeSkip(ctx context.Context, skip *groups.Skip) error {
	told := len(skip.Warnings)
	if err := skip.Execute(ctx); err != nil {
		return groupError(ctx, err)
	}
	a.warn(skip.Warnings[told:])
	for _, c := range skip.Written {
		a.stderr.Printf("cluster %s: skipped %s", c, skipped(skip.SkipPlan))
	}
	return nil
}

func skipped(plan groups.SkipPlan) string {
	return fmt.Sprintf("%s of topic %s, partition %d for group %s", words.Count(len(plan.Records), "record"), plan.Topic, plan.Partition, plan.Group)
}
