package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dualkafka/dualkafka/internal/admin"
	"github.com/dualkafka/dualkafka/internal/admin/topics"
	"github.com/dualkafka/dualkafka/internal/cli/console"
)

func (a *app) topicListCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List the topics of both clusters, side by side",
		Long: `List each --topic, or else every topic of either cluster whose name does not start with
an underscore, with its partitions and replicas in each. A cluster that does not answer
is left out, with a warning. 'dualctl check' also compares the topics' settings.`,
		Example: "  dualctl topic list -a kafka-a:9092 -b kafka-b:9092",
		Args:    atMost(0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.listTopics(cmd.Context()) },
	}
}

func (a *app) listTopics(ctx context.Context) error {
	pair, err := a.clusters()
	if err != nil {
		return err
	}
	listing, err := topics.List(ctx, topics.Options{A: pair.A, B: pair.B, Topics: a.topics, Logger: a.logger()})
	if errors.Is(err, admin.ErrUnreachable) {
		return fmt.Errorf("%w; see dualctl check", err)
	} else if err != nil {
		return err
	}
	a.warn(listing.Warnings)
	rows := [][]string{{"TOPIC"}}
	for i, t := range listing.Topics {
		row := []string{t.Topic}
		for _, c := range t.Clusters {
			if name := strings.ToUpper(c.Cluster.String()); i == 0 {
				rows[0] = append(rows[0], "PARTITIONS-"+name, "REPLICAS-"+name)
			}
			if c.Partitions != nil && *c.Partitions == 0 {
				row = append(row, "absent", "-")
			} else {
				row = append(row, cell(c.Partitions), cell(c.Replicas))
			}
		}
		rows = append(rows, row)
	}
	return a.printReport(listing, console.Table(rows)...)
}
