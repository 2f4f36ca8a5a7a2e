package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/dualkafka/dualkafka/fallback"
	"github.com/dualkafka/dualkafka/internal/console"
)

func (a *app) deadPurgeCommand() *cobra.Command {
	var execute bool
	cmd := &cobra.Command{
		Use:   "purge [ID...]",
		Short: "Delete dead letters for good",
		Long: `Delete the dead letters of a writer's directory: all, or those with the IDs and
topics given. No cluster has a copy.

Without --execute it shows which, and changes nothing.`,
		Example: "  dualctl fallback dead purge --dir ./writer -t orders\n  dualctl fallback dead purge --dir ./writer --execute 7 8",
		PreRunE: a.needDir,
		RunE:    a.withSelection(func(ctx context.Context, s fallback.Selection) error { return a.purge(ctx, s, execute) }),
	}
	cmd.Flags().BoolVar(&execute, "execute", false, "carry out the plan")
	return cmd
}

type purgeDocument struct {
	deadListDocument
	Executed bool `json:"executed"`
}

func (a *app) purge(ctx context.Context, s fallback.Selection, execute bool) error {
	letters, err := a.deadLetters(ctx, s)
	if err != nil {
		return err
	}
	if execute = execute && len(letters) > 0; execute {
		// There may be new ones by now, and only what is shown may go.
		s.IDs = nil
		for _, l := range letters {
			s.IDs = append(s.IDs, l.ID)
		}
		if _, err := fallback.PurgeDeadLetters(ctx, a.dir, s); err != nil {
			return err
		}
	}
	if a.json {
		err = a.printJSON(purgeDocument{deadListDocument{letters}, execute})
	} else {
		err = a.printDeadLetters(letters)
	}
	if count := console.Count(len(letters), "dead letter"); execute {
		a.stderr.Printf("deleted %s", count)
	} else if len(letters) > 0 {
		a.stderr.Printf("nothing was changed; to delete %s for good, run this again with --execute", count)
	}
	return err
}
