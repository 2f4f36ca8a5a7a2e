package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/fallback"
	"github.com/dualkafka/dualkafka/internal/bytesize"
	"github.com/dualkafka/dualkafka/internal/console"
	"github.com/dualkafka/dualkafka/internal/directory"
	"github.com/dualkafka/dualkafka/internal/triage"
)

func (a *app) statusCommand() *cobra.Command {
	var check bool
	copies := 1
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Say whether any data in a writer's directory is at risk",
		Long: `Say whether a writer's directory has the only copy of any record, and what to run
next. Then show its identity, each cluster's state and backlog, its dead letters
and its disk. It works whether or not a writer has the directory open, reaches no
cluster, and changes nothing.`,
		Example: "  dualctl status --dir ./writer\n  dualctl status --dir ./writer --check --copies 2   # before the volume goes",
		Args:    atMost(0),
		PreRunE: a.needDir,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case copies != 1 && copies != 2:
				return usagef("--copies is %d, and must be 1 or 2", copies)
			case copies == 2 && !check:
				return usagef("--copies has no effect without --check")
			}
			return a.status(cmd.Context(), check, copies)
		},
	}
	cmd.Flags().BoolVar(&check, "check", false, "exit with 3 if data is at risk: records only on disk, or dead letters")
	cmd.Flags().IntVar(&copies, "copies", copies, "with --check, 2 also exits with 3 while any cluster is owed a record")
	return cmd
}

func (a *app) status(ctx context.Context, check bool, copies int) error {
	s, err := directory.ReadStatus(ctx, a.dir)
	if errors.Is(err, fallback.ErrDamaged) {
		return a.statusOfDamaged(err, check)
	} else if err != nil {
		return err
	}
	verdict := triage.Judge(a.dir, s, time.Now())
	if a.json {
		err = a.printJSON(statusDocumentOf(s, verdict))
	} else {
		err = a.printStatus(s, verdict)
	}
	backlog := map[cluster.Name]uint64{}
	for name, c := range s.Clusters {
		backlog[cluster.Name(name)] = c.Backlog
	}
	switch owed := describeOwed(backlog); {
	case check && verdict.AtRisk:
		return errors.Join(err, foundError{errors.New("data is at risk")})
	case copies == 2 && owed != "":
		return errors.Join(err, foundError{fmt.Errorf("the directory still owes %s", owed)})
	case copies == 2 && s.DiskDamaged:
		return errors.Join(err, foundError{s.Damage()})
	}
	return err
}

func (a *app) statusOfDamaged(damage error, check bool) error {
	err := fmt.Errorf("data may be at risk: %w; keep the volume, and run: %s", damage, triage.Command("fallback salvage", a.dir))
	if check {
		err = foundError{err}
	}
	if a.json {
		err = errors.Join(err, a.printJSON(damagedDocument{triage.JudgeDamaged(a.dir, damage), true}))
	}
	return err
}

func (a *app) printStatus(s directory.Status, verdict triage.Verdict) error {
	var text strings.Builder
	line := func(format string, args ...any) {
		text.WriteString(console.Escape(fmt.Sprintf(format, args...)) + "\n")
	}
	line("%s", verdict.Summary)
	for _, f := range verdict.Findings {
		line("")
		line("- %s", compoundFields.inFlagTerms(f.Problem))
		line("  %s", f.Advice)
		if f.Run != "" {
			line("    %s", f.Run)
		}
	}
	for _, rows := range [][][]string{clusterRows(s), a.directoryRows(s)} {
		line("")
		_ = console.Table(&text, rows) // A strings.Builder cannot fail.
	}
	_, err := fmt.Fprint(a.stdout, text.String())
	return err
}

func clusterRows(s directory.Status) [][]string {
	rows := [][]string{{"CLUSTER", "STATE", "BACKLOG", "SET ASIDE", "ID"}}
	for name, c := range s.Clusters {
		rows = append(rows, []string{
			cluster.Name(name).String(), cmp.Or(c.State, "-"), console.Number(c.Backlog), console.Number(c.SetAside), cmp.Or(c.ID, "-"),
		})
	}
	return rows
}

func (a *app) directoryRows(s directory.Status) [][]string {
	writer, producer, disk := "not running", "-", bytesize.Size(s.DiskBytes).String()
	if s.Epoch > 0 {
		producer = s.Producer.String()
	}
	if s.Live {
		writer = fmt.Sprintf("running, pid %d, strategy %s", s.PID, s.Strategy)
		disk += fmt.Sprintf(" of %v, with room for %v more", bytesize.Size(s.MaxDisk), bytesize.Size(s.DiskRoom))
	}
	rows := [][]string{
		{"directory", a.dir}, {"writer", writer}, {"producer", producer}, {"epoch", strconv.FormatUint(s.Epoch, 10)},
		{"only on disk", console.Number(s.OnlyOnDisk)}, {"dead letters", console.Number(s.DeadLetters)},
		{"given up", console.Number(s.GivenUp)}, {"disk", disk},
	}
	if s.Live {
		rows = append(rows, []string{"memory", fmt.Sprintf("%v of %v, with %s pending",
			bytesize.Size(s.MemoryBytes), bytesize.Size(s.MaxMemory), console.Count(s.Pending, "receipt"))})
	}
	return rows
}
