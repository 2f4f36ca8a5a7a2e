package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/spf13/cobra"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/fallback"
	"github.com/dualkafka/dualkafka/internal/console"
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
			if a.json {
				return a.printJSON(deadListDocument{letters})
			}
			return a.printDeadLetters(letters)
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
	return letters, err
}

func (a *app) printDeadLetters(letters []listedLetter) error {
	if len(letters) == 0 {
		a.stderr.Printf("there is no dead letter%s", a.inTopics())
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
			console.Number(l.Bytes), acknowledged, strings.Join(reasons, "; "),
		})
	}
	return console.Table(a.stdout, rows)
}
