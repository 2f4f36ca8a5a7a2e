package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/base/problems"
	"github.com/dualkafka/dualkafka/internal/base/words"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/cli/console"
	"github.com/dualkafka/dualkafka/internal/cli/recordio"
	"github.com/dualkafka/dualkafka/internal/cli/send"
)

func (a *app) produceCommand() *cobra.Command {
	var opts send.ProduceOptions
	var receipts bool
	cmd := &cobra.Command{
		Use:   "produce [FILE]",
		Short: "Write records to both clusters",
		Long: `Write the lines of FILE, or of stdin, to both clusters as they arrive. What a
cluster cannot take waits in --dir, and is sent when the cluster returns: by this
run, the next one, or 'dualctl fallback replay'.

Strategies, for records that a cluster does not take in time:
  breaker  spill them to disk, and replay them in order
  journal  sync every record to disk before sending it
  spool    set them aside on disk until 'dualctl fallback replay'
  block    keep them in memory, and wait when it is full
  drop     keep them in memory, and refuse new records when it is full

The exit code is 0 if every record is safe, in a cluster or on disk.`,
		Example: `  dualctl produce -a kafka-a:9092 -b kafka-b:9092 --dir ./writer -t orders orders.txt
  echo '{"key":"k1","value":"hello"}' | dualctl produce --dir ./writer -t orders --format json --receipts
  echo 'k1:hello' | dualctl produce --dir ./writer -t orders -K :
  kcat -b old:9092 -C -t orders -e -J | dualctl produce --dir ./writer --format kcat`,
		Args: atMost(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if receipts {
				opts.Receipts = a.stdout
			}
			return a.produce(cmd.Context(), opts, args)
		},
	}
	flags := cmd.Flags()
	flags.Var(recordio.InputFormat{Format: &opts.Format}, "format", "text (a value a line), json (an object a line) or kcat (what kcat -J prints)")
	addKeyDelimiter(flags, &opts.Text.Delimiter)
	flags.BoolVarP(&opts.Text.EmptyAsNull, "empty-as-null", "Z", false, "send an empty key or value of a text line as null")
	flags.BoolVar(&opts.Text.Binary, "binary", false, "take lines of any bytes, not only text; only a line feed ends one")
	flags.BoolVar(&receipts, "receipts", false, "print a line of JSON for each record as soon as it is settled")
	addWriterFlags(flags, &opts.Writer, "breaker, journal, spool, block or drop")
	flags.DurationVar(&opts.DrainTimeout, "drain-timeout", 10*time.Second, "how long to wait for the backlog when the input ends")
	return cmd
}

func (a *app) produce(ctx context.Context, opts send.ProduceOptions, args []string) error {
	collectLessOften()
	if err := a.checkKeyProperties(); err != nil {
		return err
	}
	pair, err := a.clusters()
	if err := errors.Join(err, a.checkProduce(opts)); err != nil {
		return err
	}
	if len(a.topics) > 0 {
		opts.Topic = a.topics[0]
	}
	monitor, err := a.startMonitor()
	if err != nil {
		return err
	}
	defer monitor.close()
	opts.Opened = monitor.watchWriter
	opts.Input = os.Stdin
	if len(args) > 0 && args[0] != "-" {
		if opts.Input, err = console.Open(ctx, args[0]); errors.Is(err, console.ErrStopped) {
			return nil
		} else if err != nil {
			return usageError{err}
		}
		defer func() { _ = opts.Input.Close() }()
	}
	opts.Writer.Dir, opts.Writer.A, opts.Writer.B, opts.Writer.Logger = a.dir, pair.A, pair.B, a.logger()
	opts.Writer.Events.DeadLetter = a.tellDeadLetters()
	tell := a.firstFew()
	opts.Describe = a.describe
	opts.Failed = func(line int64, err error) { tell("line "+strconv.FormatInt(line, 10), err) }
	// Progress would overwrite what is being typed, or be mixed into the receipts.
	shared := console.IsTerminal(opts.Input) || opts.Receipts != nil && console.IsTerminal(os.Stdout)
	opts.Progress = func(s dualwrite.Status) {
		if !shared {
			a.stderr.Progress(words.Count(s.Accepted, "record") + "; " + backlogProgress(s))
		}
	}

	report, err := send.Produce(ctx, opts)
	a.stderr.Progress("")
	if report == nil {
		return err
	}
	return errors.Join(err, a.reportProduce(report))
}

func (a *app) checkProduce(opts send.ProduceOptions) error {
	var wrong problems.List
	if a.dir == "" {
		wrong.Add(errNoDir)
	}
	switch {
	case len(a.topics) > 1:
		wrong.Addf(`--topic can name only one; with --format json each record can give its own "topic"`)
	case len(a.topics) == 1:
		if err := client.CheckTopic(a.topics[0]); err != nil {
			wrong.Addf("--topic: %w", err)
		}
	case opts.Format == recordio.Text:
		wrong.Add(errNoTopic)
	}
	if opts.Format != recordio.Text && opts.Text != (recordio.TextOptions{}) {
		wrong.Addf("-K, -Z and --binary are for --format text, not %s", opts.Format)
	}
	if opts.DrainTimeout < 0 {
		wrong.Addf("--drain-timeout is negative")
	}
	if err := wrong.Err(); err != nil {
		return usageError{err}
	}
	return nil
}

func (a *app) reportProduce(r *send.ProduceReport) error {
	var failures problems.List
	failures.Add(a.printReport(r))
	if r.Stopped {
		a.stderr.Printf("stopped after line %d", r.Lines)
	}
	a.stderr.Printf("%s safe", words.Count(r.Safe, "record"))
	if r.Owed() {
		a.stderr.Printf("%s", describeBacklog(a.dir, r.Totals))
		a.stderr.Printf("To send them, run '%s' with the same clusters.", a.command("fallback replay"))
	}
	if r.Malformed > 0 {
		failures.Add(fmt.Errorf("%s of the lines %w", words.Number(r.Malformed), errMalformed))
	}
	if r.Refused > 0 {
		failures.Addf("%s refused or not confirmed", words.Count(r.Refused, "record"))
	}
	failures.Add(deadLetterError(a.dir, r.Totals))
	return failures.Err()
}
