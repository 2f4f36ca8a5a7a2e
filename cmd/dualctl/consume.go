package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"syscall"
	"unicode/utf8"

	"github.com/hashicorp/go-multierror"
	"github.com/spf13/cobra"

	"github.com/dualkafka/dualkafka/internal/base/bytesize"
	"github.com/dualkafka/dualkafka/internal/base/defaults"
	"github.com/dualkafka/dualkafka/internal/base/problems"
	"github.com/dualkafka/dualkafka/internal/cli/console"
	"github.com/dualkafka/dualkafka/internal/cli/recordio"
	"github.com/dualkafka/dualkafka/merge"
)

func (a *app) consumeCommand() *cobra.Command {
	opts := merge.Options{MaxMemory: defaults.ConsumerMemory}
	p := &printer{app: a}
	cmd := &cobra.Command{
		Use:   "consume",
		Short: "Print the records of both clusters, once and in order",
		Long: `Read both clusters and print each record once, in order, from whichever has it.

With --group, what has been printed is committed to both clusters, and the next
run goes on from there. Without one, nothing is committed. Records that neither
cluster shows in time are reported on stderr, in a line that starts with "gap:".

A topic that begins with ^ is a regular expression, for new topics too.`,
		Example: `  dualctl consume -a kafka-a:9092 -b kafka-b:9092 -t orders --group billing
  dualctl consume -t '^orders.*'
  dualctl consume -t orders --from 15m --until-end --format json`,
		Args: atMost(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if a.json && !cmd.Flags().Changed("format") {
				p.format = recordio.JSON
			}
			return a.consume(cmd.Context(), opts, p)
		},
	}
	flags := cmd.Flags()
	flags.Var(&p.format, "format", "text (a value a line) or json (an object a line, as with --json)")
	addKeyDelimiter(flags, &p.delimiter)
	flags.Var((*partitionFlag)(&opts.Partitions), "partition", "read only this partition, with no group")
	flags.StringVar(&opts.InstanceID, "instance-id", "", "this member's lasting `name` in the group")
	flags.Var(number{&p.count, 1, math.MaxInt}, "count", "stop after this many records")
	flags.BoolVar(&opts.UntilEnd, "until-end", false, "stop at the ends of the clusters that can be reached")
	flags.Var((*bytesize.Size)(&opts.MaxMemory), "max-memory", "budget for the records in memory, whatever the partitions")
	addMergeFlags(flags, &opts)
	return cmd
}

func (a *app) consume(ctx context.Context, opts merge.Options, p *printer) error {
	collectLessOften()
	if err := a.checkKeyProperties(); err != nil {
		return err
	}
	if p.format != recordio.Text && p.delimiter != "" {
		return usagef("-K is for --format text; JSON always has the key")
	}
	if len(opts.Partitions) > 0 && a.group != "" {
		return usagef("--partition reads with no group: leave out --group, and unset DUALCTL_GROUP")
	}
	pair, err := a.clustersForTopics()
	if err != nil {
		return err
	}
	monitor, err := a.startMonitor()
	if err != nil {
		return err
	}
	defer monitor.close()
	opts.A, opts.B, opts.Topics, opts.Group, opts.Logger = pair.A, pair.B, a.topics, a.group, a.logger()
	consumer, err := merge.Open(opts)
	if err != nil {
		return err
	}
	monitor.watchConsumer(consumer)
	p.terminal = console.IsTerminal(os.Stdout)
	return withoutEnough(consumer.Run(ctx, p.print))
}

// errEnough ends the consumer's run when nothing is wrong.
var errEnough = errors.New("enough was printed")

// A printer prints the merged stream, as a consumer's one handler. A record is finished, and so committed, if and only
// if its whole line has been written.
type printer struct {
	*app
	format recordio.Format
	// delimiter, if it is set, puts the key before each value. It is for the text format only.
	delimiter recordio.Delimiter
	// count is the number of records to stop after, or 0 for no limit.
	count    int
	terminal bool

	printed   int
	toldUnfit bool
	lines     []byte
	ends      []int // where each of the lines does
}

// withoutEnough keeps what else went wrong, such as the last commit.
func withoutEnough(err error) error {
	if !errors.Is(err, errEnough) {
		return err
	}
	var rest problems.List
	if all, ok := errors.AsType[*multierror.Error](err); ok {
		rest.Add(slices.DeleteFunc(all.Errors, func(err error) bool { return errors.Is(err, errEnough) })...)
	}
	return rest.Err()
}

func (p *printer) print(_ context.Context, batch *merge.Batch) error {
	for _, gap := range batch.Gaps {
		p.stderr.Printf("gap: %s", gap)
	}
	records := batch.Records
	if p.count > 0 {
		records = records[:min(len(records), p.count-p.printed)]
	}
	p.lines, p.ends = p.lines[:0], p.ends[:0]
	for i := range records {
		p.add(&records[i])
	}
	written, err := p.stdout.Write(p.lines)
	whole, _ := slices.BinarySearch(p.ends, written+1)
	batch.Done(whole)
	p.printed += whole
	switch {
	case errors.Is(err, syscall.EPIPE), errors.Is(err, console.ErrStopped):
		return errEnough
	case err != nil:
		return fmt.Errorf("printing records: %w", err)
	case p.count > 0 && p.printed == p.count:
		return errEnough
	}
	return nil
}

func (p *printer) add(r *merge.Record) {
	line := recordio.Record{
		Topic: r.Topic, Partition: r.Partition, Key: r.Key, Value: r.Value, Headers: r.Headers, Timestamp: r.Timestamp,
		Cluster: r.Cluster.String(), Offset: r.Offset, Late: r.Late,
	}
	if p.format == recordio.JSON {
		line.Stamp, line.ID, line.WriterTime = r.Stamp.String(), r.ID, r.WriterTime
	} else if !p.toldUnfit && (!recordio.FitsText(r.Value) || !p.delimiter.FitsKey(r.Key)) {
		p.tellUnfit(r)
	}
	if p.terminal {
		p.lines = p.appendForTerminal(p.lines, line)
	} else {
		p.lines = p.appendLine(p.lines, &line)
	}
	p.ends = append(p.ends, len(p.lines))
}

// tellUnfit is for the first record whose key or value the text format cannot carry.
func (p *printer) tellUnfit(r *merge.Record) {
	p.toldUnfit = true
	part, fault := "value", "is null or not one line of text"
	if !p.delimiter.FitsKey(r.Key) {
		part, fault = "key", "is null, holds the delimiter or is not one line of text"
	}
	p.stderr.Printf("note: a %s in topic %s, partition %d %s; --format json prints every record exactly", part, r.Topic, r.Partition, fault)
}

func (p *printer) appendLine(dst []byte, record *recordio.Record) []byte {
	return p.format.Append(p.delimiter.AppendKey(dst, record.Key), record)
}

// unescapedControl matches the control characters that JSON leaves as they are.
var unescapedControl = regexp.MustCompile(`[\x{7f}-\x{9f}]`)

// appendForTerminal appends a record's line with whatever a terminal might obey spelled out.
func (p *printer) appendForTerminal(dst []byte, record recordio.Record) []byte {
	if p.format == recordio.Text {
		record.Key, record.Value = []byte(console.Escape(string(record.Key))), []byte(console.Escape(string(record.Value)))
		return p.appendLine(dst, &record)
	}
	return append(dst, unescapedControl.ReplaceAllFunc(p.appendLine(nil, &record), func(control []byte) []byte {
		r, _ := utf8.DecodeRune(control)
		return fmt.Appendf(nil, `\u%04x`, r)
	})...)
}
