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

	"github.com/dualkafka/dualkafka/internal/console"
	"github.com/dualkafka/dualkafka/internal/groupadmin"
)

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
	report, err := groupadmin.Describe(ctx, opts)
	if err != nil {
		return groupError(ctx, err)
	}
	if a.warn(report.Warnings); a.json {
		return a.printJSON(report)
	}
	err = a.printText(groupLines(report))
	for _, rows := range [][][]string{memberRows(report), partitionRows(report)} {
		if len(rows) > 1 {
			err = errors.Join(err, a.printTable(rows))
		}
	}
	return errors.Join(err, a.printText(oddityLines(report)))
}

func groupLines(r groupadmin.Report) []string {
	authority := "unknown"
	if r.Authority != nil {
		authority = r.Authority.String()
	}
	lines := []string{fmt.Sprintf("group %s: %s, authority %s", r.Group, r.State, authority)}
	switch r.State {
	case groupadmin.Disagreeing:
		lines = append(lines, "the owners fit neither assignment: if that lasts, the members do not reach the same clusters")
	case groupadmin.Waiting:
		lines = append(lines, "a static member has stopped: no one reads its partitions until it returns or its session ends")
	}
	for _, c := range r.Clusters {
		state := console.Count(len(c.Members), "member")
		if !c.Reachable {
			state = "does not answer"
		} else if c.Rebalancing {
			state += ", rebalancing"
		}
		lines = append(lines, fmt.Sprintf("cluster %s: %s", c.Name, state))
	}
	return lines
}

func memberRows(r groupadmin.Report) [][]string {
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

func partitionRows(r groupadmin.Report) [][]string {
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
			row = append(row, offsetCell(lane.Offset), offsetCell(lane.End), offsetCell(lane.Lag))
		}
		gaps := fmt.Sprint(p.OpenGaps)
		if heads := len(p.Gaps) - p.OpenGaps; heads > 0 {
			gaps += " (+" + console.Count(heads, "head") + ")"
		}
		rows = append(rows, append(row, fmt.Sprint(p.Streams), gaps))
	}
	return rows
}

func oddityLines(r groupadmin.Report) (lines []string) {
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
