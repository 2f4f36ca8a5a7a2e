package main

import (
	"context"
	"errors"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/fallback"
	"github.com/dualkafka/dualkafka/internal/base/words"
	"github.com/dualkafka/dualkafka/internal/cli/console"
	"github.com/dualkafka/dualkafka/internal/cli/recordio"
	"github.com/dualkafka/dualkafka/internal/store/directory"
)

const fallbackListExample = "  dualctl fallback list --dir ./writer"

func (a *app) fallbackListCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "Show what each cluster is owed, by topic and partition",
		Long: `Show the backlog of a writer's directory. Records that are only on disk are in no
cluster. Those set aside will arrive late. Unrouted ones wait for a cluster to say
how many partitions their topic has.`,
		Example: fallbackListExample,
		Args:    atMost(0),
		PreRunE: a.needDir,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.listBacklog(cmd.Context()) },
	}
}

type listDocument struct {
	Partitions []listedPartition `json:"partitions"`
}

type listedPartition struct {
	Topic      string                  `json:"topic"`
	Partition  partition               `json:"partition"`
	Backlog    map[cluster.Name]uint64 `json:"backlog"`
	OnlyOnDisk uint64                  `json:"only_on_disk"`
	SetAside   uint64                  `json:"set_aside"`
	Unrouted   uint64                  `json:"unrouted"`
	Oldest     time.Time               `json:"oldest"`
}

func (a *app) listBacklog(ctx context.Context) error {
	partitions, err := fallback.List(ctx, a.dir)
	if err != nil {
		return err
	}
	if status, err := directory.ReadStatus(ctx, a.dir); err == nil {
		a.noteDamage(status)
	}
	a.noteTopics()
	listed := []listedPartition{}
	for _, p := range partitions {
		if len(a.topics) > 0 && !slices.Contains(a.topics, p.Topic) {
			continue
		}
		l := listedPartition{p.Topic, partition(p.Partition), map[cluster.Name]uint64{}, p.OnlyOnDisk, p.SetAside, 0, p.Oldest.UTC()}
		for c, owed := range p.Backlog {
			l.Backlog[cluster.Name(c)] = owed
		}
		if p.Partition < 0 {
			l.Unrouted = p.OnlyOnDisk
		}
		listed = append(listed, l)
	}
	if len(listed) == 0 && !a.json {
		a.stderr.Printf("nothing is owed%s", a.inTopics())
		return nil
	}
	rows := [][]string{{"TOPIC", "PARTITION", "OWED TO A", "OWED TO B", "ONLY ON DISK", "SET ASIDE", "OLDEST"}}
	for _, l := range listed {
		toB := "-"
		if owed, two := l.Backlog[cluster.B]; two {
			toB = words.Number(owed)
		}
		rows = append(rows, []string{
			l.Topic, l.Partition.String(), words.Number(l.Backlog[cluster.A]), toB,
			words.Number(l.OnlyOnDisk), words.Number(l.SetAside), age(l.Oldest),
		})
	}
	return a.printReport(listDocument{listed}, console.Table(rows)...)
}

// inTopics keeps "there is nothing" from being taken for the whole directory, when --topic has narrowed it.
func (a *app) inTopics() string {
	if len(a.topics) == 0 {
		return ""
	}
	return " in the topics given"
}

// noteTopics keeps a part of the directory from being taken for the whole, as a variable set earlier makes easy.
func (a *app) noteTopics() {
	if len(a.topics) > 0 {
		a.stderr.Printf("note: DUALCTL_TOPIC or --topic limits this to %s", strings.Join(a.topics, ", "))
	}
}

func age(since time.Time) string { return max(time.Since(since), 0).Round(time.Second).String() }

// exportBytes is about how much is written at once. A write always ends with a whole line.
const exportBytes = 64 << 10

func (a *app) fallbackExportCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "export",
		Short: "Print the backlog as JSON records",
		Long: `Print the backlog of a writer's directory, each partition in order, as lines that
"produce --format json" reads. The directory keeps the records. A running writer
goes on sending them, and those that it lets go of meanwhile are left out.

Producing them gives them new stamps, so consumers cannot tell them from a copy
that a cluster already has. To deliver a backlog, use "fallback replay".`,
		Example: "  dualctl fallback export --dir ./writer > backlog.json",
		Args:    atMost(0),
		PreRunE: a.needDir,
		RunE: func(cmd *cobra.Command, _ []string) error {
			a.noteTopics()
			return a.printRecords(func(visit func(fallback.Record) error) error {
				return fallback.Export(cmd.Context(), a.dir, a.topics, visit)
			})
		},
	}
}

// printRecords prints all that each visits, even if it then fails. A reader that leaves early is no error.
func (a *app) printRecords(each func(visit func(fallback.Record) error) error) error {
	var lines []byte
	flush := func() error {
		_, err := a.stdout.Write(lines)
		lines = lines[:0]
		return err
	}
	err := each(func(r fallback.Record) error {
		lines = recordio.JSON.Append(lines, &recordio.Record{
			Topic: r.Topic, Partition: r.Partition, Key: r.Key, Value: r.Value, Headers: r.Headers,
			Timestamp: r.Timestamp, Stamp: r.Stamp.String(), ID: r.ID, WriterTime: r.WriterTime, Offset: -1, Late: r.SetAside,
		})
		if len(lines) < exportBytes {
			return nil
		}
		return flush()
	})
	if len(lines) > 0 {
		err = errors.Join(err, flush())
	}
	if errors.Is(err, syscall.EPIPE) {
		return nil
	}
	return err
}
