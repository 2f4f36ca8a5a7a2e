package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/dualkafka/dualkafka/internal/client"
	"github.com/dualkafka/dualkafka/internal/console"
	"github.com/dualkafka/dualkafka/internal/groupadmin"
)

// groupCommands are those that look after consumer groups.
func (a *app) groupCommands() []*cobra.Command {
	return []*cobra.Command{
		commandGroup("group", "Describe or move a consumer group on both clusters", groupDescribeExample, a.groupDescribeCommand(), a.groupResetCommand()),
	}
}

// groupOptions takes the group as consume does: from --group, or else from the properties.
func (a *app) groupOptions() (groupadmin.Options, error) {
	pair, err := a.clusters()
	opts := groupadmin.Options{A: pair.A, B: pair.B, Group: a.group, Topics: a.topics, Logger: a.logger()}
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
	case errors.Is(err, groupadmin.ErrOptions):
		return usageError{err}
	case errors.Is(err, groupadmin.ErrActive):
		return fmt.Errorf("%w; stop them and run this again: a member that is static, or was killed, stays until its session ends", err)
	case errors.Is(err, groupadmin.ErrUnfinished):
		return fmt.Errorf("%w; run this again before the group starts", err)
	case errors.Is(err, groupadmin.ErrUnknownGroup):
		return fmt.Errorf("%w; check --group, and mind that brokers drop an empty group's offsets after 7 days by default", err)
	case errors.Is(err, groupadmin.ErrUnreachable) || errors.Is(err, groupadmin.ErrUnknownTopic):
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

// printTable sets a table apart from what came before it.
func (a *app) printTable(rows [][]string) error {
	return errors.Join(a.printText([]string{""}), console.Table(a.stdout, rows))
}

func offsetCell(offset *int64) string {
	if offset == nil {
		return "-"
	}
	return fmt.Sprint(*offset)
}
