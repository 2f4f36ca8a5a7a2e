package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/dualkafka/dualkafka/fallback"
	"github.com/dualkafka/dualkafka/internal/admin/risk"
	"github.com/dualkafka/dualkafka/internal/base/words"
	"github.com/dualkafka/dualkafka/internal/cli/console"
	"github.com/dualkafka/dualkafka/internal/cli/send"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

func (a *app) fallbackVerifyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "verify",
		Short: "Check a writer's directory for damage",
		Long: `Read every record and checksum of a writer's directory, in the fallback and in the
sequencer, and name each damaged file. A last write that a crash left torn is not
damage. Of a running writer, only the backlog and the dead letters are read.

The exit code is 3 if there is damage.`,
		Example: "  dualctl fallback verify --dir ./writer",
		Args:    atMost(0),
		PreRunE: a.needDir,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.verify(cmd.Context()) },
	}
}

type verifyDocument struct {
	Damage []damagedFile `json:"damage"`
}

type damagedFile struct {
	Path    string `json:"file"`
	Problem string `json:"problem"`
}

func verifyDocumentOf(damage []fallback.Damage) verifyDocument {
	files := make([]damagedFile, len(damage))
	for i, d := range damage {
		files[i] = damagedFile(d)
	}
	return verifyDocument{files}
}

func (a *app) verify(ctx context.Context) error {
	a.stderr.Progress("reading " + a.dir)
	damage, err := fallback.Verify(ctx, a.dir)
	a.stderr.Progress("")
	if err != nil {
		return err
	}
	a.noteLiveCheck(ctx)
	err = a.printReport(verifyDocumentOf(damage), damageFileLines(damage)...)
	if len(damage) == 0 {
		return err
	}
	return errors.Join(err, foundError{fmt.Errorf("%s is damaged; to see what can be rescued, run: %s", a.dir, a.command("fallback salvage"))})
}

// noteLiveCheck keeps "no damage" from being taken for more than it is.
func (a *app) noteLiveCheck(ctx context.Context) {
	if live, _ := send.FindLive(ctx, a.dir); live != nil {
		a.stderr.Printf("note: a writer is running, so only its backlog and dead letters were read; stop it to check every file, or to salvage")
	}
}

func damageFileLines(damage []fallback.Damage) []string {
	if len(damage) == 0 {
		return []string{"no damage"}
	}
	rows := [][]string{{"DAMAGED FILE", "PROBLEM"}}
	for _, d := range damage {
		rows = append(rows, []string{d.Path, d.Problem})
	}
	return console.Table(rows)
}

func (a *app) fallbackSalvageCommand() *cobra.Command {
	var execute bool
	cmd := &cobra.Command{
		Use:   "salvage",
		Short: "Rescue what is readable from a damaged directory",
		Long: `Replace each damaged store of a directory with a new one that holds all that can
be read, and say what cannot. The original is kept beside it, so the volume needs
room for a second copy. If it is interrupted, run it again. Stop the writer first.

Without --execute it shows its plan and changes nothing. With it, the exit code is 3
if the directory is fit for use again but anything was or may have been lost, and 1
if the salvage failed.`,
		Example: "  dualctl fallback salvage --dir ./writer\n  dualctl fallback salvage --dir ./writer --execute",
		Args:    atMost(0),
		PreRunE: a.needDir,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.salvage(cmd.Context(), execute) },
	}
	addExecute(cmd.Flags(), &execute)
	return cmd
}

func (a *app) salvage(ctx context.Context, execute bool) error {
	run := fallback.PlanSalvage
	if execute {
		run = fallback.Salvage
	}
	a.stderr.Progress("reading " + a.dir)
	report, err := run(ctx, a.dir)
	a.stderr.Progress("")
	if err != nil {
		return err
	}
	a.noteLiveCheck(ctx)
	damaged := len(report.Damage) > 0
	err = a.printReport(salvageDocumentOf(report, execute && damaged), salvageLines(report)...)
	switch {
	case !damaged:
	case execute:
		a.stderr.Printf("salvaged; start the writer, or run: %s", a.command("fallback replay"))
		err = errors.Join(err, lossError(report))
	default:
		a.stderr.Printf("nothing was changed; to carry this out, run it again with --execute")
	}
	return err
}

// lossError keeps a script from going on as if all had been rescued.
func lossError(r fallback.SalvageReport) error {
	lost := r.LostDeadLetters
	for _, l := range r.Losses {
		lost += l.Records
	}
	if lost == 0 && !r.MayHaveLostMore {
		return nil
	}
	return foundError{fmt.Errorf("the directory is fit for use, but salvage could not read %s", risk.Lost(lost, r.MayHaveLostMore))}
}

func salvageLines(r fallback.SalvageReport) []string {
	lines := damageFileLines(r.Damage)
	if len(r.Damage) == 0 {
		return lines
	}
	lines = append(lines, "", fmt.Sprintf("readable: %s, %s", words.Count(r.Records, "record"), words.Count(r.DeadLetters, "dead letter")))
	add := func(applies bool, format string, args ...any) {
		if applies {
			lines = append(lines, fmt.Sprintf(format, args...))
		}
	}
	add(lossError(r) == nil, "lost: nothing")
	for _, l := range r.Losses {
		add(true, "lost: %s of topic %s, partition %s (%s in no cluster), between %s and %s",
			words.Count(l.Records, "record"), l.Topic, partition(l.Partition), words.Number(l.OnlyOnDisk),
			cmp.Or(l.After.String(), "the start"), cmp.Or(l.Before.String(), "the end"))
	}
	add(r.LostDeadLetters > 0, "lost: %s", words.Count(r.LostDeadLetters, "dead letter"))
	add(r.MayHaveLostMore, "lost: possibly records that cannot be counted, since the damage reaches the counts themselves")
	add(r.InDoubt > 0, "in doubt: %s, owed to every cluster; consumers drop the repeats", words.Count(r.InDoubt, "record"))
	add(r.NewProducer, "sequencer: starts afresh under a new producer id, so that no stamp repeats")
	for _, dir := range r.Originals {
		add(true, "original: kept as %s", dir)
	}
	return lines
}

type salvageDocument struct {
	verifyDocument
	Executed        bool           `json:"executed"`
	Originals       []string       `json:"originals"`
	NewProducer     bool           `json:"new_producer"`
	Records         uint64         `json:"records"`
	DeadLetters     uint64         `json:"dead_letters"`
	InDoubt         uint64         `json:"in_doubt"`
	Losses          []lossDocument `json:"losses"`
	LostDeadLetters uint64         `json:"lost_dead_letters"`
	MayHaveLostMore bool           `json:"may_have_lost_more"`
}

type lossDocument struct {
	Topic      string      `json:"topic"`
	Partition  partition   `json:"partition"`
	Records    uint64      `json:"records"`
	OnlyOnDisk uint64      `json:"only_on_disk"`
	After      stamp.Stamp `json:"after,omitzero"`
	Before     stamp.Stamp `json:"before,omitzero"`
}

func salvageDocumentOf(r fallback.SalvageReport, executed bool) salvageDocument {
	losses := make([]lossDocument, len(r.Losses))
	for i, l := range r.Losses {
		losses[i] = lossDocument{l.Topic, partition(l.Partition), l.Records, l.OnlyOnDisk, l.After, l.Before}
	}
	return salvageDocument{
		verifyDocument: verifyDocumentOf(r.Damage), Executed: executed, Originals: append([]string{}, r.Originals...),
		NewProducer: r.NewProducer, Records: r.Records, DeadLetters: r.DeadLetters, InDoubt: r.InDoubt,
		Losses: losses, LostDeadLetters: r.LostDeadLetters, MayHaveLostMore: r.MayHaveLostMore,
	}
}
