package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/admin"
	"github.com/dualkafka/dualkafka/internal/admin/audit"
	"github.com/dualkafka/dualkafka/internal/base/words"
	"github.com/dualkafka/dualkafka/internal/cli/console"
)

func (a *app) auditCommand() *cobra.Command {
	opts := new(audit.Options)
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Find the records that one cluster lacks, or both",
		Long: `Read each --topic in both clusters and compare the stamps. It counts the records
that are in both, those in only one and the holes in both, and shows where the holes
are. What retention may have taken from one cluster is counted apart, as trimmed.
A copy that fails its checksum counts as lacking, and its offsets are shown.
Nothing is changed, and it can run beside live traffic.

The exit code is 3 if there is a hole, or damage with no whole copy.`,
		Example: "  dualctl audit -a kafka-a:9092 -b kafka-b:9092 -t orders\n  dualctl audit -a kafka-a:9092 -b kafka-b:9092 -t orders --since 6h --json",
		Args:    atMost(0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.auditTopics(cmd.Context(), opts) },
	}
	addAuditFlags(cmd.Flags(), opts)
	return cmd
}

func (a *app) auditTopics(ctx context.Context, opts *audit.Options) error {
	if err := a.completeAudit(opts); err != nil {
		return err
	}
	report, err := audit.Run(ctx, *opts)
	a.stderr.Progress("")
	if err != nil {
		return unfinishedAudit(ctx, err)
	}
	err = a.printReport(report, auditLines(report)...)
	a.noteAudit(report)
	if report.Sound() {
		return err
	}
	var found []string
	if single := report.OnlyA + report.OnlyB; single > 0 {
		found = append(found, fmt.Sprintf("%s in one cluster only: unless a writer is still refilling the other, run dualctl repair with the same flags",
			words.Count(single, "record")))
	}
	if report.Missing > 0 {
		found = append(found, missingAdvice(report.Counts))
	}
	if report.Unaccounted > 0 {
		found = append(found, unaccountedAdvice(report.Unaccounted))
	}
	return errors.Join(err, foundError{errors.New(strings.Join(found, "; "))})
}

func missingAdvice(c audit.Counts) string {
	where := " in neither cluster"
	if c.Damaged > 0 {
		where = " with no whole copy in either cluster"
	}
	return words.Count(c.Missing, "record") + where + ": look in the writer's backlog and dead letters with dualctl status --dir DIR"
}

func unaccountedAdvice(offsets uint64) string {
	return words.Count(offsets, "damaged offset") + " for which no whole copy was found: another replica of the partition may have one"
}

// unfinishedAudit words the error of an audit that has no report.
func unfinishedAudit(ctx context.Context, err error) error {
	switch {
	case errors.Is(err, cluster.ErrSame):
		return err
	case errors.Is(err, admin.ErrOptions):
		return usageError{err}
	case ctx.Err() != nil:
		return errors.New("stopped before the clusters were compared; nothing was changed")
	default:
		return err
	}
}

// addAuditFlags adds the flags that audit and repair share.
func addAuditFlags(flags *pflag.FlagSet, opts *audit.Options) {
	opts.Timeout = defaultTimeout
	flags.Var((*sinceFlag)(&opts.Since), "since", "only records from this time on: 2026-01-31T09:00:00Z, a date, Unix milliseconds, or a duration ago such as 6h or 7d")
	flags.DurationVar(&opts.Settle, "settle", 5*time.Second, "how long records in flight are given to arrive")
	flags.Var((*period)(&opts.Timeout), "timeout", "how long to wait for a cluster that stops answering")
	flags.BoolVar(&opts.IncludeTrimmed, "include-trimmed", false, "take for a hole what is older than the start of a cluster's log, too")
}

// completeAudit adds what the flags of all commands say.
func (a *app) completeAudit(opts *audit.Options) error {
	pair, err := a.clustersForTopics()
	if opts.Settle < 0 {
		err = errors.Join(err, usagef("--settle cannot be negative"))
	}
	opts.A, opts.B, opts.Topics, opts.Logger = pair.A, pair.B, a.topics, a.logger()
	opts.Progress = func(p audit.Progress) {
		line := string(p.Phase)
		if p.Total > 0 && p.Phase != audit.Settling {
			line += fmt.Sprintf(": %s of %s offsets (%d%%)", words.Number(p.Done), words.Number(p.Total), 100*p.Done/p.Total)
		}
		a.stderr.Progress(line)
	}
	return err
}

// holesShown bounds the holes in the table, for each partition, and the runs of damage, for each log.
const holesShown = 5

func auditLines(report audit.Report) []string {
	row := func(topic, partition string, c audit.Counts) []string {
		cells := []string{topic, partition}
		for _, n := range []uint64{c.Both, c.OnlyA, c.OnlyB, c.Missing, c.Trimmed, c.Unstamped} {
			cells = append(cells, words.Number(n))
		}
		return cells
	}
	rows := [][]string{{"TOPIC", "PARTITION", "BOTH", "ONLY A", "ONLY B", "MISSING", "TRIMMED", "UNSTAMPED"}}
	var holes []string
	for _, p := range report.Partitions {
		rows = append(rows, row(p.Topic, strconv.Itoa(int(p.Number)), p.Counts))
		if !p.Sound() || p.Damaged > 0 {
			holes = append(append(holes, holeLines(p)...), damageLines(p)...)
		}
	}
	if len(report.Partitions) > 1 {
		rows = append(rows, row("total", "", report.Counts))
	}
	if report.Sound() {
		return append(console.Table(rows), append(holes, "", "no holes")...)
	}
	return append(console.Table(rows), append(holes, "", "oldest on the left:   "+audit.Legend)...)
}

func holeLines(p audit.Partition) []string {
	lines := []string{"", fmt.Sprintf("topic %s, partition %d", p.Topic, p.Number)}
	for _, name := range []cluster.Name{cluster.A, cluster.B} {
		line := fmt.Sprintf("  %s [%s]", name, p.Log(name).Chart)
		if !p.Log(name).Exists {
			line += " has no such partition"
		}
		lines = append(lines, line)
	}
	for _, h := range p.Holes[:min(len(p.Holes), holesShown)] {
		who, seqs := h.In+" lacks", strconv.FormatUint(h.First, 10)
		if h.In == "both" {
			who = "both lack"
		}
		if h.Last > h.First {
			seqs += "-" + strconv.FormatUint(h.Last, 10)
		}
		lines = append(lines, fmt.Sprintf("  %s %s:%s (%s, %s to %s)", who, h.Stream, seqs,
			words.Count(h.Last-h.First+1, "record"), h.From.Format(time.RFC3339), h.To.Format(time.RFC3339)))
	}
	if more := p.HoleCount - holesShown; more > 0 {
		lines = append(lines, "  and "+words.Count(more, "more hole"))
	}
	return lines
}

func damageLines(p audit.Partition) (lines []string) {
	for _, name := range []cluster.Name{cluster.A, cluster.B} {
		log := p.Log(name)
		more := log.Damaged
		for _, d := range log.Damage[:min(len(log.Damage), holesShown)] {
			offsets := fmt.Sprint("offset ", d.First)
			if d.Last > d.First {
				offsets = fmt.Sprintf("offsets %d-%d", d.First, d.Last)
			}
			lines, more = append(lines, fmt.Sprintf("  %s is damaged at %s", name, offsets)), more-uint64(d.Last-d.First+1)
		}
		if more > 0 {
			lines = append(lines, "  and at "+words.Count(more, "more offset"))
		}
	}
	return lines
}

// noteAudit tells of what was counted but is no hole.
func (a *app) noteAudit(report audit.Report) {
	if report.Trimmed > 0 {
		a.stderr.Printf("note: %s in one cluster only, but older than the start of the other's log; --include-trimmed takes these for holes",
			words.Count(report.Trimmed, "record"))
	}
	if report.Damaged > 0 {
		a.stderr.Printf("note: %s, which repair cannot remove; check the disks of the brokers that lead those partitions",
			words.Count(report.Damaged, "damaged offset"))
	}
	if report.Unstamped > 0 {
		a.stderr.Printf("note: %s without a stamp, which can be neither compared nor repaired", words.Count(report.Unstamped, "record"))
	}
	var absent int
	for _, p := range report.Partitions {
		if !p.A.Exists || !p.B.Exists {
			absent++
		}
	}
	if absent > 0 {
		a.stderr.Printf("note: %s in one cluster only; see dualctl check", words.Count(absent, "partition"))
	}
}
