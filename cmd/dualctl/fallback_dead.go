package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/spf13/cobra"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/fallback"
	"github.com/dualkafka/dualkafka/internal/base/words"
	"github.com/dualkafka/dualkafka/internal/cli/console"
	"github.com/dualkafka/dualkafka/internal/cli/send"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

const deadListExample = "  dualctl fallback dead list --dir ./writer"

func (a *app) deadListCommand() *cobra.Command {
	var records bool
	cmd := &cobra.Command{
		Use:   "list [ID...]",
		Short: "Show the dead letters and why they were refused",
		Long: `Show the dead letters of a writer's directory: all, or those with the IDs and
topics given. The producer of an acknowledged one was told that it was safe; that
of any other got an error.`,
		Example: deadListExample + "\n" + deadListExample + " --records 7 8",
		PreRunE: a.needDir,
		RunE: a.withSelection(func(ctx context.Context, s fallback.Selection) error {
			if records {
				return a.printRecords(func(visit func(fallback.Record) error) error {
					return fallback.DeadLetters(ctx, a.dir, s, func(l fallback.DeadLetter) error { return visit(l.Record) })
				})
			}
			letters, err := a.deadLetters(ctx, s)
			if err != nil {
				return err
			}
			return a.printReport(deadListDocument{letters}, deadLetterLines(letters)...)
		}),
	}
	cmd.Flags().BoolVar(&records, "records", false, "print the records themselves, as lines of JSON")
	return cmd
}

// withSelection makes a RunE of a function that takes the dead letters picked by the arguments and by --topic.
func (a *app) withSelection(run func(context.Context, fallback.Selection) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		s := fallback.Selection{Topics: a.topics}
		for i, arg := range args {
			id, err := strconv.ParseUint(arg, 10, 64)
			if err != nil {
				return usagef("argument %d is not the ID of a dead letter", i+1)
			}
			s.IDs = append(s.IDs, id)
		}
		a.noteTopics()
		return run(cmd.Context(), s)
	}
}

type deadListDocument struct {
	DeadLetters []listedLetter `json:"dead_letters"`
}

type listedLetter struct {
	ID           uint64                  `json:"id"`
	Topic        string                  `json:"topic"`
	Partition    int32                   `json:"partition"`
	Stamp        stamp.Stamp             `json:"stamp"`
	Accepted     time.Time               `json:"accepted"`
	Bytes        int                     `json:"bytes"`
	Acknowledged bool                    `json:"acknowledged"`
	Reasons      map[cluster.Name]string `json:"reasons"`
}

func (a *app) deadLetters(ctx context.Context, s fallback.Selection) ([]listedLetter, error) {
	letters := []listedLetter{}
	err := fallback.DeadLetters(ctx, a.dir, s, func(l fallback.DeadLetter) error {
		reasons := map[cluster.Name]string{}
		for c, code := range l.Reasons {
			if code != kafka.ErrNoError {
				reasons[cluster.Name(c)] = strings.TrimPrefix(code.String(), "Broker: ")
			}
		}
		letters = append(letters, listedLetter{
			l.ID, l.Topic, l.Partition, l.Stamp, l.Accepted.UTC(), len(l.Key) + len(l.Value), l.Acknowledged, reasons,
		})
		return nil
	})
	if err == nil && len(letters) == 0 && !a.json {
		a.stderr.Printf("there is no dead letter%s", a.inTopics())
	}
	return letters, err
}

func deadLetterLines(letters []listedLetter) []string {
	if len(letters) == 0 {
		return nil
	}
	rows := [][]string{{"ID", "TOPIC", "PARTITION", "STAMP", "AGE", "BYTES", "ACKNOWLEDGED", "REASONS"}}
	for _, l := range letters {
		var reasons []string
		for _, c := range []cluster.Name{cluster.A, cluster.B} {
			if reason, asked := l.Reasons[c]; asked {
				reasons = append(reasons, fmt.Sprintf("%s: %s", c, reason))
			}
		}
		acknowledged := "no"
		if l.Acknowledged {
			acknowledged = "yes"
		}
		rows = append(rows, []string{
			strconv.FormatUint(l.ID, 10), l.Topic, partition(l.Partition).String(), l.Stamp.String(), age(l.Accepted),
			words.Number(l.Bytes), acknowledged, strings.Join(reasons, "; "),
		})
	}
	return console.Table(rows)
}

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
	Replay  *send.ReplayReport `json:"replay"`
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
	var report *send.ReplayReport
	if sender != nil && err == nil && moved > 0 {
		report, err = sender.send(ctx, patience)
	} else if moved > 0 {
		a.stderr.Printf("to send them, run this with -a and -b: %s", a.command("fallback replay"))
	}
	lines := []string{fmt.Sprintf("returned %s to the backlog", words.Count(moved, "dead letter"))}
	if report != nil {
		lines = append(lines, replayLines(report)...)
	}
	return errors.Join(err, a.printReport(retryDocument{report, moved}, lines...))
}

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
	addExecute(cmd.Flags(), &execute)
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
	execute = execute && len(letters) > 0
	if execute {
		// There may be new ones by now, and only what is shown may go.
		s.IDs = nil
		for _, l := range letters {
			s.IDs = append(s.IDs, l.ID)
		}
		if _, err := fallback.PurgeDeadLetters(ctx, a.dir, s); err != nil {
			return err
		}
	}
	err = a.printReport(purgeDocument{deadListDocument{letters}, execute}, deadLetterLines(letters)...)
	if count := words.Count(len(letters), "dead letter"); execute {
		a.stderr.Printf("deleted %s", count)
	} else if len(letters) > 0 {
		a.stderr.Printf("nothing was changed; to delete %s for good, run this again with --execute", count)
	}
	return err
}
