package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dualkafka/dualkafka/internal/admin/groups"
	"github.com/dualkafka/dualkafka/internal/cli/console"
)

func (a *app) groupListCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List the groups of both clusters, side by side",
		Long: `List the consumer groups that either cluster has, with their state in each. A cluster
that does not answer is left out, with a warning.`,
		Example: "  dualctl group list -a kafka-a:9092 -b kafka-b:9092",
		Args:    atMost(0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.listGroups(cmd.Context()) },
	}
}

func (a *app) listGroups(ctx context.Context) error {
	pair, err := a.clusters()
	if err != nil {
		return err
	}
	listing, err := groups.List(ctx, groups.Options{A: pair.A, B: pair.B, Logger: a.logger()})
	if err != nil {
		return groupError(ctx, err)
	}
	a.warn(listing.Warnings)
	rows := [][]string{{"GROUP"}}
	for i, g := range listing.Groups {
		row := []string{g.Group}
		for _, c := range g.Clusters {
			if i == 0 {
				rows[0] = append(rows[0], "STATE-"+strings.ToUpper(c.Cluster.String()))
			}
			row = append(row, cell(c.State))
		}
		rows = append(rows, row)
	}
	return a.printReport(listing, console.Table(rows)...)
}
