package main

import (
	"context"
	"encoding/base64"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/dualkafka/dualkafka/internal/cli/console"
	"github.com/dualkafka/dualkafka/internal/codec/header"
	"github.com/dualkafka/dualkafka/internal/store/directory"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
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
	producer, writer := "none yet: the next writer draws one", "not running"
	if c.Epoch > 0 {
		producer = c.Producer.String()
	}
	if live {
		writer = "running"
	}
	rows := [][]string{{"producer", producer}, {"epoch", strconv.FormatUint(c.Epoch, 10)}, {"writer", writer}}
	return a.printReport(counterDocumentOf(c.Producer, c.Epoch, live), console.Table(rows)...)
}

const (
	exampleStamp          = "1:9f2c41d07ab3:7:5be0c6a1d944:1042"
	sequencerParseExample = "  dualctl sequencer parse " + exampleStamp
)

func (a *app) sequencerParseCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "parse STAMP",
		Short:   "Explain a stamp",
		Long:    `Explain the value of a record's "dualwrite" header. It may be pasted with the header's name.`,
		Example: sequencerParseExample,
		Args:    atMost(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return usagef("give a stamp, such as %s", exampleStamp)
			}
			return a.explainStamp(args[0])
		},
	}
}

type parsedStamp struct {
	Producer   stamp.ID        `json:"producer"`
	Epoch      uint64          `json:"epoch"`
	Run        stamp.ID        `json:"run"`
	Seq        uint64          `json:"seq"`
	WriterTime int64           `json:"writer_time_us,omitempty"`
	ID         string          `json:"id,omitempty"`
	IDBytes    string          `json:"id_base64,omitempty"`
	Repaired   *repairedSource `json:"repaired_from,omitempty"`
}

type repairedSource struct {
	ClusterID string `json:"cluster_id"`
	Offset    int64  `json:"offset"`
}

func (a *app) explainStamp(text string) error {
	// kcat puts = after a header's name, and Kafka's console consumer a colon.
	text = strings.TrimLeft(strings.TrimPrefix(strings.Trim(text, "\" \t\r\n"), stamp.Header), "=: ")
	h, err := header.Parse([]byte(text))
	if err != nil {
		return usagef("%w; a stamp looks like %s", err, exampleStamp)
	}
	s := h.Stamp
	parsed := parsedStamp{Producer: s.Producer, Epoch: s.Epoch, Run: s.Run, Seq: s.Seq}
	rows := [][]string{
		{"producer", s.Producer.String(), "the writer's directory"},
		{"epoch", strconv.FormatUint(s.Epoch, 10), "how many times it had been opened"},
		{"run", s.Run.String(), "drawn at that opening, to tell copies of the directory apart"},
		{"seq", strconv.FormatUint(s.Seq, 10), "the record's number among those of that run in its partition"},
	}
	if h.Time != 0 {
		parsed.WriterTime = h.Time.Microseconds()
		rows = append(rows, []string{"time", h.WallTime().UTC().Format(time.RFC3339Nano), "the writer's clock when it was produced"})
	}
	if id := h.ID.Bytes(); len(id) > 0 {
		rows = append(rows, []string{"id", strconv.Quote(string(id)), "what its producer called it"})
		if utf8.Valid(id) {
			parsed.ID = string(id)
		} else {
			parsed.IDBytes = base64.StdEncoding.EncodeToString(id)
		}
	}
	if from := h.Origin; from != nil {
		parsed.Repaired = &repairedSource{from.ClusterID, from.Offset}
		rows = append(rows, []string{"repaired", strconv.FormatInt(from.Offset, 10), "the offset that it was copied from, in the cluster " + from.ClusterID})
	}
	return a.printReport(parsed, console.Table(rows)...)
}
