package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dualkafka/dualkafka/internal/admin"
	"github.com/dualkafka/dualkafka/internal/admin/groups"
	"github.com/dualkafka/dualkafka/internal/base/words"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/cli/console"
	"github.com/dualkafka/dualkafka/merge"
)

// groupOptions takes the group as consume does: from --group, or else from the properties.
func (a *app) groupOptions() (groups.Options, error) {
	pair, err := a.clusters()
	opts := groups.Options{A: pair.A, B: pair.B, Group: a.group, Topics: a.topics, Logger: a.logger()}
	if opts.Group == "" {
		opts.Group = client.Property(pair.A, "group.id", client.Property(pair.B, "group.id", ""))
	}
	if opts.Group == "" {
		err = errors.Join(err, usagef("--group is not set"))
	}
	return opts, err
}

// groupError adds what to do next.
func groupError(ctx context.Context, err error) error {
	switch {
	case errors.Is(err, admin.ErrOptions):
		return usageError{err}
	case errors.Is(err, groups.ErrActive):
		return fmt.Errorf("%w; stop them and run this again: a member that is static, or was killed, stays until its session ends", err)
	case errors.Is(err, groups.ErrUnfinished):
		return fmt.Errorf("%w; run this again before the group starts", err)
	case errors.Is(err, groups.ErrRemains):
		return fmt.Errorf("%w; run this again before a consumer takes the name", err)
	case errors.Is(err, groups.ErrUnconfirmed) || errors.Is(err, groups.ErrOtherRecord):
		return fmt.Errorf("%w; to see what is next now, run this again without --stamp and --execute", err)
	case errors.Is(err, groups.ErrUnknownGroup):
		return fmt.Errorf("%w; check --group, and mind that brokers drop an empty group's offsets after 7 days by default", err)
	case errors.Is(err, groups.ErrUnreachable) || errors.Is(err, groups.ErrUnknownTopic):
		return fmt.Errorf("%w; see dualctl check", err)
	case err != nil && ctx.Err() != nil:
		return errors.New("stopped; nothing was changed")
	default:
		return err
	}
}

// warn also takes the secrets out of the warnings, for a report that repeats them.
func (a *app) warn(warnings []string) {
	for i := range warnings {
		warnings[i] = a.stderr.Redact(warnings[i])
		a.stderr.Printf("warning: %s", warnings[i])
	}
}

// cell shows a value that may be unknown.
func cell[T int | int64 | groups.State](value *T) string {
	if value == nil {
		return "-"
	}
	return fmt.Sprint(*value)
}

const groupDescribeExample = "  dualctl group describe -a kafka-a:9092 -b kafka-b:9092 --group billing"

func (a *app) groupDescribeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "describe",
		Short: "Show a group's members, owners, lag and open gaps",
		Long: `Show the members of --group on each cluster, the cluster whose assignment they
follow, and for each partition its owner, its lag on each cluster, its open gaps and
whatever is odd about its checkpoints. Without --topic it takes all the group's topics.

It does not join the group, and changes nothing. A cluster that does not answer is
left out, with a warning.`,
		Example: groupDescribeExample,
		Args:    atMost(0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.describeGroup(cmd.Context()) },
	}
}

func (a *app) describeGroup(ctx context.Context) error {
	opts, err := a.groupOptions()
	if err != nil {
		return err
	}
	report, err := groups.Describe(ctx, opts)
	if err != nil {
		return groupError(ctx, err)
	}
	a.warn(report.Warnings)
	lines := groupLines(report)
	for _, rows := range [][][]string{memberRows(report), partitionRows(report)} {
		if len(rows) > 1 {
			lines = append(append(lines, ""), console.Table(rows)...)
		}
	}
	return a.printReport(report, append(lines, oddityLines(report)...)...)
}

func groupLines(r groups.Report) []string {
	authority := "unknown"
	if r.Authority != nil {
		authority = r.Authority.String()
	}
	lines := []string{fmt.Sprintf("group %s: %s, authority %s", r.Group, r.State, authority)}
	switch r.State {
	case groups.Disagreeing:
		lines = append(lines, "the owners fit neither assignment: if that lasts, the members do not reach the same clusters")
	case groups.Waiting:
		lines = append(lines, "a static member has stopped: no one reads its partitions until it returns or its session ends")
	}
	for _, c := range r.Clusters {
		state := words.Count(len(c.Members), "member")
		if !c.Reachable {
			state = "does not answer"
		} else if c.Rebalancing {
			state += ", rebalancing"
		}
		lines = append(lines, fmt.Sprintf("cluster %s: %s", c.Name, state))
	}
	return lines
}

func memberRows(r groups.Report) [][]string {
	rows := [][]string{{"CLUSTER", "MEMBER", "KIND", "HOST", "ASSIGNED"}}
	for _, c := range r.Clusters {
		for _, m := range c.Members {
			kind := "dualkafka"
			if m.Plain {
				kind = "plain"
			}
			if m.InstanceID != "" {
				kind += ", static"
			}
			var assigned []string
			for _, topic := range slices.Sorted(maps.Keys(m.Assigned)) {
				assigned = append(assigned, fmt.Sprint(topic, m.Assigned[topic]))
			}
			rows = append(rows, []string{c.Name.String(), m.Name, kind, m.Host, cmp.Or(strings.Join(assigned, " "), "-")})
		}
	}
	return rows
}

func partitionRows(r groups.Report) [][]string {
	head := []string{"TOPIC", "PARTITION", "OWNER"}
	for _, c := range r.Clusters {
		name := strings.ToUpper(c.Name.String())
		head = append(head, "OFFSET-"+name, "END-"+name, "LAG-"+name)
	}
	rows := [][]string{append(head, "STREAMS", "GAPS")}
	for _, p := range r.Partitions {
		owner := "-"
		if p.Owner != nil {
			owner = *p.Owner
		} else if p.Released {
			owner = "(released)"
		}
		row := []string{p.Topic, fmt.Sprint(p.Partition), owner}
		for _, lane := range p.Lanes {
			row = append(row, cell(lane.Offset), cell(lane.End), cell(lane.Lag))
		}
		gaps := fmt.Sprint(p.OpenGaps)
		if heads := len(p.Gaps) - p.OpenGaps; heads > 0 {
			gaps += " (+" + words.Count(heads, "head") + ")"
		}
		rows = append(rows, append(row, fmt.Sprint(p.Streams), gaps))
	}
	return rows
}

func oddityLines(r groups.Report) (lines []string) {
	for _, p := range r.Partitions {
		for _, odd := range p.Oddities {
			where := fmt.Sprintf("topic %s, partition %d", p.Topic, p.Partition)
			if odd.Cluster != nil {
				where += ", cluster " + odd.Cluster.String()
			}
			lines = append(lines, where+": "+odd.Detail)
		}
	}
	if lines != nil {
		lines = slices.Insert(lines, 0, "")
	}
	return lines
}

func (a *app) groupResetCommand() *cobra.Command {
	var to merge.From
	var execute bool
	cmd := &cobra.Command{
		Use:   "reset",
		Short: "Move a stopped group to the earliest record, the latest, or a time",
		Long: `Move --group to the same place on both clusters, in each --topic or else in all its
topics. The group must have no members. If a cluster does not answer, the other takes
the reset, with a warning, and members carry it over when they reach both.

Without --execute it shows its plan and changes nothing. An application that keeps its
own checkpoints must delete them too, since they beat the group's.`,
		Example: "  dualctl group reset -a kafka-a:9092 -b kafka-b:9092 --group billing --to 2h\n" +
			"  dualctl group reset -a kafka-a:9092 -b kafka-b:9092 --group billing -t orders --to earliest --execute",
		Args: atMost(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !cmd.Flags().Changed("to") {
				return usagef("--to is not set: give earliest, latest or a time")
			}
			return a.resetGroup(cmd.Context(), to, execute)
		},
	}
	cmd.Flags().Var(place{&to}, "to", "`place` to move to: earliest, latest, a time, or 15m for that long ago")
	cmd.Flags().Lookup("to").DefValue = "" // It has no default.
	addExecute(cmd.Flags(), &execute)
	return cmd
}

// A resetDocument is the plan, and whether all of it was carried out.
type resetDocument struct {
	Executed bool `json:"executed"`
	groups.Plan
}

func (a *app) resetGroup(ctx context.Context, to merge.From, execute bool) error {
	opts, err := a.groupOptions()
	if err != nil {
		return err
	}
	reset, err := groups.PrepareReset(ctx, opts, to)
	if err != nil {
		return groupError(ctx, err)
	}
	defer reset.Close()
	a.warn(reset.Warnings)
	if !a.json {
		if err := console.Print(a.stdout, resetLines(reset.Plan)...); err != nil {
			return err
		}
	}
	var lines []string
	if execute {
		err = groupError(ctx, reset.Execute(ctx))
		lines = writtenLines(reset.Plan)
	} else {
		a.stderr.Printf("nothing was changed; to move the group, run this again with --execute")
	}
	return errors.Join(err, a.printReport(resetDocument{execute && err == nil, reset.Plan}, lines...))
}

func resetLines(plan groups.Plan) []string {
	rows := [][]string{{"TOPIC", "PARTITION", "CLUSTER", "OLD", "NEW", "SKIPPED", "READ-AGAIN"}}
	for _, m := range plan.Moves {
		skipped, repeated := "-", "-"
		if m.Old != nil && m.New != nil {
			skipped, repeated = fmt.Sprint(m.Skipped), fmt.Sprint(m.Repeated)
		}
		rows = append(rows, []string{m.Topic, fmt.Sprint(m.Partition), m.Cluster.String(), cell(m.Old), cell(m.New), skipped, repeated})
	}
	lines := []string{fmt.Sprintf("plan: move group %s to %s", plan.Group, plan.To)}
	for _, total := range plan.Totals() {
		if total.Placed > 0 {
			lines = append(lines, fmt.Sprintf("cluster %s: skip %s, read %s again", total.Cluster, words.Count(total.Skipped, "record"), words.Number(total.Repeated)))
		}
	}
	return append(append(lines, ""), console.Table(rows)...)
}

func writtenLines(plan groups.Plan) []string {
	lines := []string{""}
	for _, total := range plan.Totals() {
		lines = append(lines, fmt.Sprintf("cluster %s: moved %d of %s", total.Cluster, total.Written, words.Count(total.Partitions, "partition")))
	}
	return lines
}
