package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/dualkafka/dualkafka/fallback"
	"github.com/dualkafka/dualkafka/internal/console"
	"github.com/dualkafka/dualkafka/internal/ship"
	"github.com/dualkafka/dualkafka/internal/triage"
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
	if a.json {
		err = a.printJSON(verifyDocumentOf(damage))
	} else {
		err = a.printDamage(damage)
	}
	if len(damage) == 0 {
		return err
	}
	return errors.Join(err, foundError{fmt.Errorf("%s is damaged; to see what can be rescued, run: %s", a.dir, triage.Command("fallback salvage", a.dir))})
}

// noteLiveCheck keeps "no damage" from being taken for more than it is.
func (a *app) noteLiveCheck(ctx context.Context) {
	if live, _ := ship.FindLive(ctx, a.dir); live != nil {
		a.stderr.Printf("note: a writer is running, so only its backlog and dead letters were read; stop it to check every file, or to salvage")
	}
}

func (a *app) printDamage(damage []fallback.Damage) error {
	if len(damage) == 0 {
		_, err := fmt.Fprintln(a.stdout, "no damage")
		return err
	}
	rows := [][]string{{"DAMAGED FILE", "PROBLEM"}}
	for _, d := range damage {
		rows = append(rows, []string{d.Path, d.Problem})
	}
	return console.Table(a.stdout, rows)
}
