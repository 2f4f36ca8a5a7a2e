package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/fallback"
	"github.com/dualkafka/dualkafka/internal/admin/risk"
	"github.com/dualkafka/dualkafka/internal/base/bytesize"
	"github.com/dualkafka/dualkafka/internal/base/words"
	"github.com/dualkafka/dualkafka/internal/cli/console"
	"github.com/dualkafka/dualkafka/internal/store/directory"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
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
	verdict := risk.Assess(a.dir, s, time.Now())
	err = a.printReport(statusDocumentOf(s, verdict), a.statusLines(s, verdict)...)
	switch owed := risk.PerCluster(s.Backlog()); {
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
	err := fmt.Errorf("data may be at risk: %w; keep the volume, and run: %s", damage, a.command("fallback salvage"))
	if check {
		err = foundError{err}
	}
	return errors.Join(err, a.printReport(damagedDocument{risk.AssessDamaged(a.dir, damage), true}))
}

func (a *app) statusLines(s directory.Status, verdict risk.Verdict) []string {
	lines := []string{verdict.Summary}
	for _, f := range verdict.Findings {
		lines = append(lines, "", "- "+compoundFields.inFlagTerms(f.Problem), "  "+f.Advice)
		if f.Run != "" {
			lines = append(lines, "    "+f.Run)
		}
	}
	for _, rows := range [][][]string{clusterRows(s), a.directoryRows(s)} {
		lines = append(append(lines, ""), console.Table(rows)...)
	}
	return lines
}

func clusterRows(s directory.Status) [][]string {
	rows := [][]string{{"CLUSTER", "STATE", "BACKLOG", "SET ASIDE", "ID"}}
	for name, c := range s.Clusters {
		rows = append(rows, []string{
			cluster.Name(name).String(), cmp.Or(c.State, "-"), words.Number(c.Backlog), words.Number(c.SetAside), cmp.Or(c.ID, "-"),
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
		{"only on disk", words.Number(s.OnlyOnDisk)}, {"dead letters", words.Number(s.DeadLetters)},
		{"given up", words.Number(s.GivenUp)}, {"disk", disk},
	}
	if s.Live {
		rows = append(rows, []string{"memory", fmt.Sprintf("%v of %v, with %s pending",
			bytesize.Size(s.MemoryBytes), bytesize.Size(s.MaxMemory), words.Count(s.Pending, "receipt"))})
	}
	return rows
}

type statusDocument struct {
	risk.Verdict
	counterDocument
	Backlog         map[cluster.Name]uint64          `json:"backlog"`
	OnlyOnDisk      uint64                           `json:"only_on_disk"`
	OnlyOnDiskSince *time.Time                       `json:"only_on_disk_since"`
	DeadLetters     uint64                           `json:"dead_letters"`
	GivenUp         uint64                           `json:"given_up"`
	DiskBytes       int64                            `json:"disk_bytes"`
	Clusters        map[cluster.Name]clusterDocument `json:"clusters"`
	Writer          *writerDocument                  `json:"writer"`
	Lost            uint64                           `json:"lost"`
	MayHaveLostMore bool                             `json:"may_have_lost_more"`
	Damaged         bool                             `json:"damaged"`
}

// A damagedDocument stands in for a statusDocument. It has no counts, since a zero would pass for an empty directory.
type damagedDocument struct {
	risk.Verdict
	Damaged bool `json:"damaged"`
}

type counterDocument struct {
	Producer *stamp.ID `json:"producer"`
	Epoch    uint64    `json:"epoch"`
	Live     bool      `json:"live"`
}

type clusterDocument struct {
	ID       string `json:"id,omitempty"`
	State    string `json:"state,omitempty"`
	Error    string `json:"error,omitempty"`
	SetAside uint64 `json:"set_aside"`
	Growing  bool   `json:"growing,omitempty"`
}

type writerDocument struct {
	PID         int    `json:"pid"`
	Strategy    string `json:"strategy"`
	Pending     uint64 `json:"pending"`
	Dropped     uint64 `json:"dropped"`
	MemoryBytes int64  `json:"memory_bytes"`
	MaxMemory   int64  `json:"max_memory"`
	DiskRoom    int64  `json:"disk_room"`
	MaxDisk     int64  `json:"max_disk"`
	DiskError   string `json:"disk_error,omitempty"`
}

func counterDocumentOf(producer stamp.ID, epoch uint64, live bool) counterDocument {
	if epoch == 0 {
		return counterDocument{Live: live}
	}
	return counterDocument{&producer, epoch, live}
}

func statusDocumentOf(s directory.Status, verdict risk.Verdict) statusDocument {
	d := statusDocument{
		Verdict: verdict, counterDocument: counterDocumentOf(s.Producer, s.Epoch, s.Live),
		OnlyOnDisk: s.OnlyOnDisk, DeadLetters: s.DeadLetters, GivenUp: s.GivenUp, DiskBytes: s.DiskBytes,
		Backlog: s.Backlog(), Clusters: map[cluster.Name]clusterDocument{},
		Lost: s.Lost, MayHaveLostMore: s.MayHaveLostMore, Damaged: s.DiskDamaged,
	}
	if s.OnlyOnDisk > 0 {
		d.OnlyOnDiskSince = new(s.OnlyOnDiskSince.UTC().Truncate(time.Millisecond))
	}
	for name, c := range s.Clusters {
		d.Clusters[cluster.Name(name)] = clusterDocument{c.ID, c.State, c.Err, c.SetAside, c.Growing}
	}
	if s.Live {
		d.Writer = &writerDocument{s.PID, s.Strategy, s.Pending, s.Dropped, s.MemoryBytes, s.MaxMemory, s.DiskRoom, s.MaxDisk, s.DiskErr}
	}
	return d
}
