package send

import (
	"context"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/store/directory"
)

// noQuota stands in for the directory's own quota, which is not known here. A replay adds no record, and a quota
// below what the directory already holds could make it give some up.
const noQuota = 1 << 50

// ReplayOptions configure Replay.
type ReplayOptions struct {
	// Writer gives the directory, the clusters, Events.DeadLetter and the logger.
	Writer dualwrite.Options
	// Patience is how long the backlog may stand still.
	Patience time.Duration
	// Progress is called about ten times a second.
	Progress func(dualwrite.Status)
	// Opened is given the writer, to watch.
	Opened func(*dualwrite.Writer)
}

// A ReplayReport says what Replay did.
type ReplayReport struct {
	// Shipped counts the records that each cluster took.
	Shipped map[cluster.Name]uint64 `json:"shipped"`
	Totals
	// Live says that a running writer did it. Shipped then includes its new records.
	Live bool `json:"live"`
}

// Replay sends what a directory owes, including what was set aside. It creates no directory, and leaves one that
// owes nothing as it is. The report is nil if the directory could not be opened.
func Replay(ctx context.Context, opts ReplayOptions) (*ReplayReport, error) {
	found, err := directory.ReadStatus(ctx, opts.Writer.Dir)
	if err != nil {
		return nil, err
	}
	report := &ReplayReport{
		Shipped: map[cluster.Name]uint64{},
		Totals:  Totals{Backlog: found.Backlog(), OnlyOnDisk: found.OnlyOnDisk, DeadLetters: found.DeadLetters, GivenUp: found.GivenUp},
	}
	for name := range report.Backlog {
		report.Shipped[name] = 0
	}
	if !report.Owed() {
		return report, found.Damage()
	}

	opts.Writer.Strategy, opts.Writer.MaxDisk = dualwrite.Breaker, noQuota
	r, err := begin(ctx, opts.Writer, opts.Opened, opts.Progress)
	if err != nil {
		return nil, err
	}
	var last uint64
	moved := time.Now()
	r.poll(r.ctx, pollInterval, func(s dualwrite.Status) bool {
		if due := r.due(s); due != last {
			last, moved = due, time.Now()
		}
		return last == 0 || time.Since(moved) > opts.Patience
	})
	report.Totals, err = r.end()
	for _, c := range r.writer.Status().Clusters {
		report.Shipped[c.Name] = c.Confirmed
	}
	return report, err
}
