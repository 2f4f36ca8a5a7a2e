package audit

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/base/wake"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/broker/model"
	"github.com/dualkafka/dualkafka/internal/codec/header"
)

const (
	// attempts bounds the fresh starts of an audit that retention overtakes.
	attempts    = 3
	settleRound = 200 * time.Millisecond
	maxMemory   = 1 << 30
)

var errTooMany = errors.New("the streams and holes no longer fit in 1 GiB of memory; take fewer topics at a time, or give --since")

// Compare reads the topics up to their present ends, and reads on while records in flight may yet fill the holes.
func (a *Auditor) Compare(ctx context.Context) (Report, error) {
	err := a.compare(ctx)
	for attempt := 1; errors.Is(err, errOvertaken) && attempt < attempts; attempt++ {
		a.opts.Logger.Info("a log was trimmed while it was being read; starting again")
		err = a.compare(ctx)
	}
	if err != nil {
		return Report{}, err
	}
	return a.report(), nil
}

// Verify reads what has been appended since, and returns the holes that are left.
func (a *Auditor) Verify(ctx context.Context) (Report, error) {
	if err := a.catchUp(ctx, Verifying); err != nil {
		return Report{}, err
	}
	return a.report(), nil
}

func (a *Auditor) compare(ctx context.Context) error {
	since := int64(noTime)
	if !a.opts.Since.IsZero() {
		since = a.opts.Since.UnixMilli()
	}
	a.ledgers, a.results = map[client.Partition]*ledger{}, map[client.Partition]Partition{}
	a.memory.Store(0)
	for _, p := range a.partitions {
		a.ledgers[p] = newLedger(header.PlaceOf(p.Topic, p.Number), since)
	}
	if err := a.onBoth(ctx, a.place); err != nil {
		return err
	}
	settled := time.Now().Add(a.opts.Settle)
	if err := a.enter(ctx, Reading, a.read); err != nil {
		return err
	}
	for p, l := range a.ledgers {
		l.seal()
		a.results[p] = l.report(p, a.opts.IncludeTrimmed)
	}
	// There is always one round, since the two clusters' ends were not taken at the same instant.
	for last := false; !last && len(a.unsound()) > 0; {
		if err := wake.Sleep(ctx, min(settleRound, time.Until(settled))); err != nil {
			return err
		}
		last = !time.Now().Before(settled)
		if err := a.catchUp(ctx, Settling); err != nil {
			return err
		}
	}
	return a.onBoth(ctx, func(ctx context.Context, s *source) error { return s.confirm(ctx, a.opts.Topics) })
}

// place finds what to read of a cluster, and the horizons of the logs that have been trimmed.
func (a *Auditor) place(ctx context.Context, s *source) error {
	ends, err := s.offsets(ctx, a.partitions, client.Latest)
	if err != nil {
		return err
	}
	lows, err := s.offsets(ctx, a.partitions, client.Earliest)
	if err != nil {
		return err
	}
	starts := lows
	if !a.opts.Since.IsZero() {
		if starts, err = s.offsets(ctx, a.partitions, a.opts.Since.UnixMilli()); err != nil {
			return err
		}
	}
	a.read[s.name] = map[client.Partition]Extent{}
	trimmed := map[client.Partition]Extent{}
	for p, low := range lows {
		e := Extent{starts[p], max(ends[p], low)}
		if e.Start < 0 || e.Start > e.End {
			e.Start = e.End
		}
		a.read[s.name][p] = e
		side := &a.ledgers[p].sides[s.name]
		side.skipped = e.Start > low
		if low > 0 {
			trimmed[p] = Extent{low, e.End}
			side.horizon = horizon{trimmed: true, time: Expiry(s.topics[p.Topic])}
		}
	}
	return s.Scan(ctx, trimmed, Visitor{
		Record: func(p client.Partition, m *model.Fetched) (bool, error) {
			r := recordOf(m, a.ledgers[p].place)
			if !r.repaired {
				a.ledgers[p].sides[s.name].horizon = horizon{true, r.time, r.stamp}
			}
			return !r.repaired, nil
		},
		// With the next record as the horizon, the damaged ones would pass for trimmed.
		Damage: func(p client.Partition, _ Damage) bool {
			a.ledgers[p].sides[s.name].horizon.time = noTime
			return true
		},
	})
}

// Expiry stands in for the horizon of a log that has no record left to show it, in Unix ms. Without a retention
// time to go by, nothing is taken for trimmed that is still in the other cluster.
func Expiry(topic client.TopicDescription) int64 {
	if retention, err := strconv.ParseInt(topic.Effective["retention.ms"], 10, 64); err == nil && retention >= 0 {
		return time.Now().UnixMilli() - retention
	}
	return noTime
}

// catchUp reads the partitions that have holes to their present ends.
func (a *Auditor) catchUp(ctx context.Context, phase Phase) error {
	unsound := a.unsound()
	var fresh [2]map[client.Partition]Extent
	err := a.onBoth(ctx, func(ctx context.Context, s *source) error {
		ends, err := s.offsets(ctx, unsound, client.Latest)
		fresh[s.name] = map[client.Partition]Extent{}
		for p, end := range ends {
			if read := a.read[s.name][p]; end > read.End {
				fresh[s.name][p], a.read[s.name][p] = Extent{read.End, end}, Extent{read.Start, end}
			}
		}
		return err
	})
	if err == nil {
		err = a.enter(ctx, phase, fresh)
	}
	if err != nil {
		return err
	}
	for _, p := range unsound {
		if fresh[cluster.A][p] != (Extent{}) || fresh[cluster.B][p] != (Extent{}) {
			a.results[p] = a.ledgers[p].report(p, a.opts.IncludeTrimmed)
		}
	}
	return nil
}

// enter reads records into the ledgers.
func (a *Auditor) enter(ctx context.Context, phase Phase, extents [2]map[client.Partition]Extent) error {
	advance := a.meter(phase, extents[:]...)
	return a.onBoth(ctx, func(ctx context.Context, s *source) error {
		return s.Scan(ctx, extents[s.name], Visitor{
			Passed: advance,
			Record: func(p client.Partition, m *model.Fetched) (bool, error) {
				if grown := a.ledgers[p].add(int(s.name), recordOf(m, a.ledgers[p].place)); grown != 0 && a.memory.Add(int64(grown)) > maxMemory {
					return false, errTooMany
				}
				return false, nil
			},
			Damage: func(p client.Partition, d Damage) bool {
				a.ledgers[p].damage(int(s.name), d)
				return false
			},
		})
	})
}

func (a *Auditor) unsound() []client.Partition {
	return slices.DeleteFunc(slices.Clone(a.partitions), func(p client.Partition) bool { return a.results[p].Sound() })
}

func (a *Auditor) report() Report {
	var report Report
	for _, p := range a.partitions {
		result := a.results[p]
		for _, s := range a.sources {
			log, read := result.Log(s.name), a.read[s.name][p]
			log.Exists, log.Start, log.End = s.has(p), read.Start, read.End
		}
		report.add(result.Counts)
		report.Partitions = append(report.Partitions, result)
	}
	return report
}
