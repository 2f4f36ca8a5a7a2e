package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dualkafka/dualkafka/internal/admin/groups"
)

func (a *app) groupDeleteCommand() *cobra.Command {
	var execute bool
	cmd := &cobra.Command{
		Use:   "delete",
		Short: "Delete a stopped group from both clusters",
		Long: `Delete --group, with its checkpoints in every topic, from both clusters. The group must
have no members. A consumer that takes the name again starts as a new group does.

Without --execute it shows its plan and changes nothing. If a cluster does not answer,
the other's part is deleted and the exit code is 1: run it again when that one is back.`,
		Example: "  dualctl group delete -a kafka-a:9092 -b kafka-b:9092 --group billing --execute",
		Args:    atMost(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if len(a.topics) > 0 {
				return usagef("a group is deleted in all its topics: leave out --topic, and unset DUALCTL_TOPIC")
			}
			return a.deleteGroup(cmd.Context(), execute)
		},
	}
	addExecute(cmd.Flags(), &execute)
	return cmd
}

// A deletionDocument is the plan, and whether all of it was carried out.
type deletionDocument struct {
	Executed bool `json:"executed"`
	groups.DeletionPlan
}

func (a *app) deleteGroup(ctx context.Context, execute bool) error {
	opts, err := a.groupOptions()
	if err != nil {
		return err
	}
	deletion, err := groups.PrepareDeletion(ctx, opts)
	if err != nil {
		return groupError(ctx, err)
	}
	defer deletion.Close()
	a.warn(deletion.Warnings)
	if execute {
		err = groupError(ctx, deletion.Execute(ctx))
	} else {
		a.stderr.Printf("nothing was changed; to delete the group, run this again with --execute")
	}
	return errors.Join(err, a.printReport(deletionDocument{execute && err == nil, deletion.DeletionPlan}, deletionLines(deletion.DeletionPlan)...))
}

func deletionLines(plan groups.DeletionPlan) []string {
	lines := []string{"plan: delete group " + plan.Group}
	for _, c := range plan.Clusters {
		state := "offsets in " + strings.Join(c.Topics, ", ")
		switch {
		case !c.Reachable:
			state = "does not answer"
		case len(c.Topics) == 0:
			state = "no offsets"
		case c.Deleted:
			state = "deleted, with its " + state
		}
		lines = append(lines, fmt.Sprintf("cluster %s: %s", c.Cluster, state))
	}
	return lines
}
