package main

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/dualkafka/dualkafka/internal/console"
	"github.com/dualkafka/dualkafka/internal/directory"
)

const sequencerShowExample = "  dualctl sequencer show --dir ./writer"

func (a *app) sequencerShowCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "show",
		Short: "Show a directory's producer id and epoch",
		Long: `Show the counter of a writer's directory: the producer id in all its stamps, and
the epoch of its running or last writer. Looking does not raise the epoch.`,
		Example: sequencerShowExample,
		Args:    atMost(0),
		PreRunE: a.needDir,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.showCounter(cmd.Context()) },
	}
}

func (a *app) showCounter(ctx context.Context) error {
	c, live, err := directory.ReadCounter(ctx, a.dir)
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(counterDocumentOf(c.Producer, c.Epoch, live))
	}
	producer, writer := "none yet: the next writer draws one", "not running"
	if c.Epoch > 0 {
		producer = c.Producer.String()
	}
	if live {
		writer = "running"
	}
	return console.Table(a.stdout, [][]string{{"producer", producer}, {"epoch", strconv.FormatUint(c.Epoch, 10)}, {"writer", writer}})
}
