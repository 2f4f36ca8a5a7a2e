package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/dualkafka/dualkafka/fallback"
	"github.com/dualkafka/dualkafka/internal/console"
	"github.com/dualkafka/dualkafka/internal/triage"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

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
	cmd.Flags().BoolVar(&execute, "execute", false, "carry out the plan")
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
	if a.json {
		err = a.printJSON(salvageDocumentOf(report, execute && damaged))
	} else if err = a.printDamage(report.Damage); damaged {
		err = errors.Join(err, a.printSalvage(report))
	}
	switch {
	case !damaged:
	case execute:
		a.stderr.Printf("salvaged; start the writer, or run: %s", triage.Command("fallback replay", a.dir))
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
	return foundError{fmt.Errorf("the directory is fit for use, but salvage could not read %s", triage.Lost(lost, r.MayHaveLostMore))}
}

func (a *app) printSalvage(r fallback.SalvageReport) error {
	lines := []string{"", fmt.Sprintf("readable: %s, %s", console.Count(r.Records, "record"), console.Count(r.DeadLetters, "dead letter"))}
	add := func(applies bool, format string, args ...any) {
		if applies {
			lines = append(lines, fmt.Sprintf(format, args...))
		}
	}
	add(lossError(r) == nil, "lost: nothing")
	for _, l := range r.Losses {
		add(true, "lost: %s of topic %s, partition %s (%s in no cluster), between %s and %s",
			console.Count(l.Records, "record"), l.Topic, partition(l.Partition), console.Number(l.OnlyOnDisk),
			cmp.Or(l.After.String(), "the start"), cmp.Or(l.Before.String(), "the end"))
	}
	add(r.LostDeadLetters > 0, "lost: %s", console.Count(r.LostDeadLetters, "dead letter"))
	add(r.MayHaveLostMore, "lost: possibly records that cannot be counted, since the damage reaches the counts themselves")
	add(r.InDoubt > 0, "in doubt: %s, owed to every cluster; consumers drop the repeats", console.Count(r.InDoubt, "record"))
	add(r.NewProducer, "sequencer: starts afresh under a new producer id, so that no stamp repeats")
	for _, dir := range r.Originals {
		add(true, "original: kept as %s", dir)
	}
	for _, line := range lines {
		if _, err := fmt.Fprintln(a.stdout, console.Escape(line)); err != nil {
			return err
		}
	}
	return nil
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
