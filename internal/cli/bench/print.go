package bench

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dualkafka/dualkafka/internal/base/words"
	"github.com/dualkafka/dualkafka/internal/cli/console"
)

// Print writes the report for people.
func (r *Report) Print(to io.Writer) error {
	lines := []string{fmt.Sprintf("%s of %s, %s; the median of %s (least–most)",
		words.Count(r.Records, "record"), words.Count(r.Size, "byte"), words.Count(r.Partitions, "partition"), words.Count(r.Rounds, "round"))}
	perRecord := [][]string{{"CONTENDER", "THOUSAND RECORDS/S", "CPU µS/RECORD", "ALLOCS/RECORD", "PEAK MIB", "P50 MS", "P99 MS"}}
	perJob := [][]string{{"CONTENDER", "RECORDS", "SECONDS", "CPU SECONDS", "PEAK MIB", "IDLE CORES", "THREADS", "CONNECTIONS", "SPILLED", "P50 MS"}}
	for _, c := range r.Contenders {
		if c.ofScale {
			perJob = append(perJob, []string{
				c.Name, c.Records.brief(0), c.Seconds.brief(2), c.CPUSeconds.brief(2), c.PeakMiB.brief(0), c.IdleCores.brief(3),
				c.Threads.brief(0), c.Connections.brief(0), c.spilled(), c.P50Millis.brief(1),
			})
			continue
		}
		thousands := Spread{c.Rate.Median / 1000, c.Rate.Min / 1000, c.Rate.Max / 1000}
		perRecord = append(perRecord, []string{c.Name, thousands.text(0), c.CPU.text(1), c.Allocs.text(1), c.PeakMiB.text(0), c.P50Millis.text(1), c.P99Millis.text(1)})
	}
	ratios := [][]string{{"ROW", "COMPARES", "WITH", "RATIO", "TARGET", ""}}
	for _, result := range r.Results {
		ratios = append(ratios, []string{result.Name, fmt.Sprint(result.Metric, " of ", result.Ours), result.with(), result.Ratio.full(2), result.target(), result.verdict()})
	}
	for _, table := range [][][]string{perRecord, perJob, ratios} {
		if len(table) > 1 {
			lines = slices.Concat(lines, []string{""}, console.Table(table))
		}
	}
	for _, skip := range r.Skipped {
		lines = append(lines, fmt.Sprintf("%s was skipped: %s", skip.Name, skip.Reason))
	}
	return console.Print(to, lines...)
}

func (s Spread) full(decimals int) string {
	return fmt.Sprintf("%.*f (%.*f–%.*f)", decimals, s.Median, decimals, s.Min, decimals, s.Max)
}

// text and brief show a figure that was not measured as a dash.
func (s Spread) text(decimals int) string {
	if s.Max == 0 {
		return "-"
	}
	return s.full(decimals)
}

func (s Spread) brief(decimals int) string {
	median, _, _ := strings.Cut(s.text(decimals), " ")
	return median
}

func (c Contender) spilled() string {
	if c.Name != farWriter {
		return "-"
	}
	return fmt.Sprintf("%.1f%%", 100*c.Spilled.Median)
}

func (r Row) with() string {
	allowance := fmt.Sprint(r.Allowance, " ", units[r.Metric])
	switch {
	case r.Allowance == 0:
		return r.Baseline
	case r.Metric == Unspilled:
		return "all records"
	case r.Baseline == "":
		return allowance
	}
	return r.Baseline + ", plus " + allowance
}

func (r Row) target() string {
	switch {
	case r.Target == 0:
		return "-"
	case r.Metric.moreIsBetter():
		return fmt.Sprint("at least ", r.Target)
	}
	return fmt.Sprint("at most ", r.Target)
}

func (r Result) verdict() string {
	switch {
	case r.Unfinished > 0:
		return "missed: out of time in " + words.Count(r.Unfinished, "round")
	case r.Target == 0:
		return ""
	case r.Met:
		return "met"
	}
	return "missed"
}
