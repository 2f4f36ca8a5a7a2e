package bench

import (
	"slices"
	"time"
)

// A Spread is a figure over the rounds.
type Spread struct {
	Median float64 `json:"median"`
	Min    float64 `json:"min"`
	Max    float64 `json:"max"`
}

func spreadOf(values []float64) Spread {
	slices.Sort(values)
	n := len(values)
	return Spread{(values[(n-1)/2] + values[n/2]) / 2, values[0], values[n-1]}
}

// A Result is a row's ratio, taken within each round.
type Result struct {
	Row
	Ratio Spread `json:"ratio"`
	// Met is true for a row without a target.
	Met bool `json:"met"`
	// Unfinished counts the rounds in which either side ran out of time. One is a miss.
	Unfinished int `json:"unfinished,omitempty"`
}

// A Contender has zeros for what was not measured.
type Contender struct {
	Name        string `json:"name"`
	Rate        Spread `json:"records_per_second"`
	CPU         Spread `json:"cpu_microseconds_per_record"`
	Allocs      Spread `json:"allocations_per_record"`
	PeakMiB     Spread `json:"peak_mebibytes"`
	P50Millis   Spread `json:"p50_milliseconds"`
	P99Millis   Spread `json:"p99_milliseconds"`
	Records     Spread `json:"records"`
	Seconds     Spread `json:"seconds"`
	CPUSeconds  Spread `json:"cpu_seconds"`
	IdleCores   Spread `json:"idle_cores"`
	Threads     Spread `json:"threads"`
	Connections Spread `json:"connections"`
	Spilled     Spread `json:"share_spilled"`

	ofScale bool
}

// A Report is the outcome of Run.
type Report struct {
	Settings
	Results    []Result    `json:"rows"`
	Contenders []Contender `json:"contenders"`
	Skipped    []Skip      `json:"skipped,omitempty"`
}

func (r *runner) report(rows []Row) *Report {
	report := &Report{Settings: r.Settings}
	for _, row := range rows {
		report.Results = append(report.Results, r.result(row))
		for _, name := range []string{row.Baseline, row.Ours} {
			if name != "" && !slices.ContainsFunc(report.Contenders, func(c Contender) bool { return c.Name == name }) {
				report.Contenders = append(report.Contenders, contender(name, r.samples[name], row.ofScale))
			}
		}
	}
	return report
}

func (r *runner) result(row Row) Result {
	result := Result{Row: row}
	var ratios []float64
	for round, ours := range r.samples[row.Ours] {
		var baseline Sample
		if row.Baseline != "" {
			baseline = r.samples[row.Baseline][round]
		}
		if ours.Unfinished || baseline.Unfinished {
			result.Unfinished++
		}
		ratios = append(ratios, row.ratio(ours, baseline))
	}
	result.Ratio = spreadOf(ratios)
	switch {
	case result.Unfinished > 0:
	case row.Metric.moreIsBetter():
		result.Met = result.Ratio.Median >= row.Target
	default:
		result.Met = result.Ratio.Median <= row.Target || row.Target == 0
	}
	return result
}

func contender(name string, samples []Sample, ofScale bool) Contender {
	over := func(figure func(Sample) float64) Spread {
		values := make([]float64, len(samples))
		for i, s := range samples {
			values[i] = figure(s)
		}
		return spreadOf(values)
	}
	perRecord := func(total func(Sample) float64) Spread {
		return over(func(s Sample) float64 { return quotient(total(s), float64(s.Records)) })
	}
	return Contender{
		Name: name, ofScale: ofScale, Rate: over(Rate.of), P50Millis: over(P50.of), P99Millis: over(P99.of), PeakMiB: over(Memory.of),
		Seconds: over(Time.of), CPUSeconds: over(CPU.of), IdleCores: over(Idle.of), Threads: over(Threads.of), Connections: over(Connections.of),
		Records: over(func(s Sample) float64 { return float64(s.Records) }),
		CPU:     perRecord(func(s Sample) float64 { return float64(s.CPU) / float64(time.Microsecond) }),
		Allocs:  perRecord(func(s Sample) float64 { return float64(s.Allocs) }),
		Spilled: perRecord(func(s Sample) float64 { return float64(s.Spilled) }),
	}
}
