package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/dualkafka/dualkafka/fallback"
	"github.com/dualkafka/dualkafka/internal/console"
	"github.com/dualkafka/dualkafka/internal/ship"
	"github.com/dualkafka/dualkafka/internal/triage"
)

func (a *app) deadRetryCommand() *cobra.Command {
	var patience time.Duration
	cmd := &cobra.Command{
		Use:   "retry [ID...]",
		Short: "Return dead letters to the backlog, and send them",
		Long: `Return the dead letters of a writer's directory to its backlog: all, or those with
the IDs and topics given. They keep their stamps, and consumers flag them late.

If a writer is running, or clusters are given, the whole backlog is then sent, as by
"fallback replay". A record that is refused again becomes a dead letter with a new ID.`,
		Example: "  dualctl fallback dead retry -a kafka-a:9092 -b kafka-b:9092 --dir ./writer",
		PreRunE: a.needDir,
		RunE:    a.withSelection(func(ctx context.Context, s fallback.Selection) error { return a.retry(ctx, s, patience) }),
	}
	patienceFlag(cmd, &patience)
	return cmd
}

type retryDocument struct {
	Replay  *ship.ReplayReport `json:"replay"`
	Retried int                `json:"retried"`
}

func (a *app) retry(ctx context.Context, s fallback.Selection, patience time.Duration) (err error) {
	// Wrong settings are found before anything moves.
	sender, err := a.findSender(ctx, false)
	if err != nil {
		return err
	}
	moved, err := fallback.RetryDeadLetters(ctx, a.dir, s)
	if err != nil && moved == 0 {
		return err
	}
	var report *ship.ReplayReport
	if sender != nil && err == nil && moved > 0 {
		report, err = sender.send(ctx, patience)
	} else if moved > 0 {
		a.stderr.Printf("to send them, run this with -a and -b: %s", triage.Command("fallback replay", a.dir))
	}
	if a.json {
		return errors.Join(err, a.printJSON(retryDocument{report, moved}))
	}
	_, printErr := fmt.Fprintf(a.stdout, "returned %s to the backlog\n", console.Count(moved, "dead letter"))
	if printErr == nil && report != nil {
		printErr = a.printReplay(report)
	}
	return errors.Join(err, printErr)
}
