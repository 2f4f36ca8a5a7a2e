package audit

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/broker/model"
	"github.com/dualkafka/dualkafka/internal/codec/header"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// A Copy is a record as the other cluster has it, but for the origin in its stamp's header.
type Copy struct {
	client.Partition
	*model.Fetched
	Stamp stamp.Stamp
}

// NewCopy returns the copy of a stamped record that was fetched from the cluster and the topic with these ids.
func NewCopy(p client.Partition, m *model.Fetched, s stamp.Stamp, clusterID, topicID string) *Copy {
	m = m.Clone()
	h := m.Header(stamp.Header)
	h.Value = header.Origin{Offset: m.Offset, ClusterID: clusterID, TopicID: topicID}.Mark(h.Value)
	return &Copy{p, m, s}
}

// Copies reads from the other cluster each record that target lacks, once and in the order of that log. It
// leaves out the partitions that target does not have.
func (a *Auditor) Copies(ctx context.Context, target cluster.Name, send func(*Copy) error) error {
	from := a.sources[1-target]
	extents, left := map[client.Partition]Extent{}, map[client.Partition]uint64{}
	wants := map[client.Partition]map[stamp.Stamp]*wanted{}
	for p, result := range a.results {
		if n := result.Lacking(target); n > 0 && a.sources[target].has(p) {
			extents[p], left[p], wants[p] = a.read[from.name][p], n, a.ledgers[p].onlyIn(int(from.name), a.opts.IncludeTrimmed)
		}
	}
	// Retention may have moved on since the audit. What it took needs no copy.
	lows, err := from.offsets(ctx, slices.Collect(maps.Keys(extents)), client.Earliest)
	if err != nil {
		return fmt.Errorf("cluster %s: %w", from.name, err)
	}
	for p, e := range extents {
		extents[p] = Extent{min(max(e.Start, lows[p]), e.End), e.End}
	}
	var failure error
	take := func(p client.Partition, m *model.Fetched) (bool, error) {
		s := recordOf(m, a.ledgers[p].place).stamp
		if w := wants[p][streamOf(s)]; w == nil || !w.take(s.Seq) {
			return false, nil
		}
		left[p]--
		failure = send(NewCopy(p, m, s, from.id, from.topics[p.Topic].ID))
		return left[p] == 0, failure
	}
	err = from.Scan(ctx, extents, Visitor{take, func(client.Partition, Damage) bool { return false }, a.meter(Copying, extents)})
	if err != nil && failure == nil {
		return fmt.Errorf("cluster %s: %w", from.name, err)
	}
	return failure
}

// onlyIn returns, by stream, the records that cluster c has and the other should have too.
func (l *ledger) onlyIn(c int, includeTrimmed bool) map[stamp.Stamp]*wanted {
	wants := map[stamp.Stamp]*wanted{}
	for _, s := range l.streams(includeTrimmed) {
		wants[s.key] = &wanted{}
		for here := range s.stretches() {
			if here.onlyIn(c) {
				wants[s.key].add(here.first, here.last)
			}
		}
	}
	return wants
}
