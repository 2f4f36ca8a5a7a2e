package bench

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/dualkafka/dualkafka/internal/base/defaults"
)

// A Row is one comparison: ours over the baseline. A target of 0 means none.
type Row struct {
	Name     string  `json:"name"`
	Ours     string  `json:"ours"`
	Baseline string  `json:"baseline"`
	Metric   Metric  `json:"metric"`
	Target   float64 `json:"target,omitempty"`
	// Allowance is added to the baseline's figure, in the metric's unit. A row with no baseline has only this.
	Allowance float64 `json:"allowance,omitempty"`

	// ofScale says that the cost of the whole job matters, not that of a record.
	ofScale bool
}

// ratio returns the row's figure for one round.
func (r Row) ratio(ours, baseline Sample) float64 {
	if r.Metric == Added {
		return float64(ours.P50-baseline.P50) / float64(defaults.OrderWait)
	}
	return quotient(r.Metric.of(ours), r.Metric.of(baseline)+r.Allowance)
}

func against(name string, metric Metric, ours string, allowance, target float64) Row {
	return Row{Name: name, Ours: ours, Metric: metric, Allowance: allowance, Target: target}
}

func versus(name string, metric Metric, ours, baseline string, target float64) Row {
	return Row{Name: name, Ours: ours, Baseline: baseline, Metric: metric, Target: target}
}

// A Skip is a row that cannot run on these clusters.
type Skip struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// A step is one contender's turn on a topic.
type step struct {
	contender string // "" if it only prepares the topic
	trial     Trial
	// process times the whole process. If args are given, it is that command instead of the trial.
	process bool
	args    []string
	stalls  bool
	// roundTrip is how far away b is, from when the clock starts.
	roundTrip time.Duration
}

func (s step) isIn(row Row) bool {
	return s.contender != "" && (s.contender == row.Ours || s.contender == row.Baseline)
}

// A course is the steps that share a topic and a directory. Each needs those before it.
type course []step

// A table is rows, and the courses that measure their contenders. Its name asks for all of them.
type table struct {
	name    string
	rows    []Row
	courses []course
	// costly keeps it off clusters that others may use, unless it is asked for.
	costly bool
}

// ErrRow is wrapped by the error for a row that there is not.
var ErrRow = errors.New("there is no such row")

// plan returns the tables, with only the rows to run and the steps that those need.
func (o Options) plan() (tables []table, skipped []Skip, err error) {
	tables = []table{o.speed(), o.wide(), o.scale(), o.gateway()}
	if err := o.checkNames(tables); err != nil {
		return nil, nil, err
	}
	for i, t := range tables {
		var rows []Row
		whole := slices.Contains(o.Rows, t.name) || len(o.Rows) == 0 && (o.Disposable || !t.costly)
		for _, row := range t.rows {
			switch named, lack := slices.Contains(o.Rows, row.Name), o.lack(row); {
			case !named && !whole:
			case lack == "":
				rows = append(rows, row)
			case named:
				return nil, nil, fmt.Errorf("%w: %s needs %s", ErrRow, row.Name, lack)
			default:
				skipped = append(skipped, Skip{row.Name, "it needs " + lack})
			}
		}
		tables[i] = t.only(rows)
	}
	return tables, skipped, nil
}

func (o Options) checkNames(tables []table) error {
	var names []string
	for _, t := range tables {
		for _, row := range t.rows {
			names = append(names, row.Name)
		}
	}
	for _, t := range tables {
		names = append(names, t.name)
	}
	for _, name := range o.Rows {
		if !slices.Contains(names, name) {
			return fmt.Errorf("%w: %q is not one of %s", ErrRow, name, strings.Join(names, ", "))
		}
	}
	return nil
}

// lack says what a row needs and this run does not have, if anything.
func (o Options) lack(row Row) string {
	switch {
	case row.Ours == oursStalled && o.Freeze == nil:
		return "clusters that can be frozen, as the embedded ones can"
	case (row.Baseline == franzWriters || row.Baseline == franzReaders) && slices.ContainsFunc(o.Clusters[:], secured):
		return "clusters without TLS or SASL, since franz-go is given only their addresses"
	case (row.Ours == farWriter || row.Ours == handover) && o.Link.Delay == nil:
		return "a link to b that can be slowed, as that to an embedded cluster can"
	case (row.Metric == Memory || row.Metric == Threads || row.Metric == Connections) && runtime.GOOS != "linux":
		return "Linux's /proc"
	}
	return ""
}

func (t table) only(rows []Row) table {
	kept := table{name: t.name, rows: rows}
	for _, c := range t.courses {
		for len(c) > 0 && !slices.ContainsFunc(rows, c[len(c)-1].isIn) {
			c = c[:len(c)-1]
		}
		if len(c) > 0 {
			kept.courses = append(kept.courses, c)
		}
	}
	return kept
}
