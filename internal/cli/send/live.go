package send

import (
	"context"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/store/control"
	"github.com/dualkafka/dualkafka/internal/store/directory"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
)

// A Live is another process's writer.
type Live struct {
	writer *control.Client
	// before is what a report counts from.
	before control.Status
}

// FindLive returns the writer that has a directory open, or nil.
func FindLive(ctx context.Context, dir string) (live *Live, err error) {
	err = directory.Reach(ctx, dir, func(writer *control.Client, status control.Status) error {
		live = &Live{writer, status}
		return nil
	}, func() error { return nil })
	return live, err
}

// Replay has the writer send what it has set aside, and waits until the clusters have all that it had accepted, or
// until that has not moved for the given time. Newer records are not waited for: under traffic there always are some.
// The report counts from FindLive, and is nil if the writer was lost.
func (l *Live) Replay(ctx context.Context, patience time.Duration, progress func(owed map[cluster.Name]uint64)) (*ReplayReport, error) {
	// A signal ends the wait, but the report still needs its answers.
	asking := context.WithoutCancel(ctx)
	var debt outbox.Debt
	for moved := time.Now(); ; {
		next, err := l.writer.Ship(asking, debt.Until)
		if err != nil {
			return nil, err
		}
		if next.Progress != debt.Progress {
			moved = time.Now()
		}
		debt = next
		if debt.Owed == [2]uint64{} || time.Since(moved) > patience || ctx.Err() != nil {
			return l.report(asking, debt)
		}
		progress(l.owed(debt))
		time.Sleep(watchInterval)
	}
}

func (l *Live) owed(debt outbox.Debt) map[cluster.Name]uint64 {
	owed := map[cluster.Name]uint64{}
	for c := range l.before.Clusters {
		owed[cluster.Name(c)] = debt.Owed[c]
	}
	return owed
}

func (l *Live) report(ctx context.Context, debt outbox.Debt) (*ReplayReport, error) {
	after, err := l.writer.Status(ctx)
	if err != nil {
		return nil, err
	}
	report := &ReplayReport{Live: true, Shipped: map[cluster.Name]uint64{}, Totals: Totals{
		Backlog: l.owed(debt), OnlyOnDisk: after.OnlyOnDisk, GivenUp: after.GivenUp,
		DeadLetters: after.DeadLetters, NewDeadLetters: after.LastDeadLetter - l.before.LastDeadLetter,
	}}
	for c, now := range after.Clusters {
		report.Shipped[cluster.Name(c)] = now.Confirmed - l.before.Clusters[c].Confirmed
	}
	return report, after.Damage()
}
