package main

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/audit"
	"github.com/dualkafka/dualkafka/internal/console"
)

// holesShown bounds the holes in the table, for each partition.
const holesShown = 5

func (a *app) printAudit(report audit.Report) error {
	row := func(topic, partition string, c audit.Counts) []string {
		cells := []string{topic, partition}
		for _, n := range []uint64{c.Both, c.OnlyA, c.OnlyB, c.Missing, c.Trimmed, c.Unstamped} {
			cells = append(cells, console.Number(n))
		}
		return cells
	}
	rows := [][]string{{"TOPIC", "PARTITION", "BOTH", "ONLY A", "ONLY B", "MISSING", "TRIMMED", "UNSTAMPED"}}
	var holes []string
	for _, p := range report.Partitions {
		rows = append(rows, row(p.Topic, strconv.Itoa(int(p.Number)), p.Counts))
		if !p.Sound() {
			holes = append(holes, holeLines(p)...)
		}
	}
	if len(report.Partitions) > 1 {
		rows = append(rows, row("total", "", report.Counts))
	}
	if report.Sound() {
		holes = []string{"", "no holes"}
	} else {
		holes = append(holes, "", "oldest on the left:   "+audit.Legend)
	}
	return errors.Join(console.Table(a.stdout, rows), a.printText(holes))
}

func holeLines(p audit.Partition) []string {
	lines := []string{"", fmt.Sprintf("topic %s, partition %d", p.Topic, p.Number)}
	for _, name := range []cluster.Name{cluster.A, cluster.B} {
		line := fmt.Sprintf("  %s [%s]", name, p.Log(name).Picture)
		if !p.Log(name).Exists {
			line += " has no such partition"
		}
		lines = append(lines, line)
	}
	for _, h := range p.Holes[:min(len(p.Holes), holesShown)] {
		who, seqs := h.In+" lacks", strconv.FormatUint(h.First, 10)
		if h.In == "both" {
			who = "both lack"
		}
		if h.Last > h.First {
			seqs += "-" + strconv.FormatUint(h.Last, 10)
		}
		lines = append(lines, fmt.Sprintf("  %s %s:%s (%s, %s to %s)", who, h.Stream, seqs,
			console.Count(h.Last-h.First+1, "record"), h.From.Format(time.RFC3339), h.To.Format(time.RFC3339)))
	}
	if more := p.HoleCount - holesShown; more > 0 {
		lines = append(lines, "  and "+console.Count(more, "more hole"))
	}
	return lines
}

// noteAudit tells of what was counted but is no hole.
func (a *app) noteAudit(report audit.Report) {
	if report.Trimmed > 0 {
		a.stderr.Printf("note: %s in one cluster only, but older than the start of the other's log; --include-trimmed takes these for holes",
			console.Count(report.Trimmed, "record"))
	}
	if report.Unstamped > 0 {
		a.stderr.Printf("note: %s without a stamp, which can be neither compared nor repaired", console.Count(report.Unstamped, "record"))
	}
	var absent int
	for _, p := range report.Partitions {
		if !p.A.Exists || !p.B.Exists {
			absent++
		}
	}
	if absent > 0 {
		a.stderr.Printf("note: %s in one cluster only; see dualctl check", console.Count(absent, "partition"))
	}
}
