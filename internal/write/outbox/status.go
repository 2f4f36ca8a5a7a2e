package outbox

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Totals are running counts of entries.
type Totals struct {
	Confirmed, Refused [2]uint64
	Spilled            uint64
}

// Status is a snapshot of an Outbox.
type Status struct {
	Totals
	Meta
	Clusters   [2]ClusterStatus
	OnlyOnDisk uint64
	// OnlyOnDiskSince is when the oldest of those was accepted, or a little earlier. It is zero if there is none.
	OnlyOnDiskSince Time
	Memory          int
}

// ClusterStatus is one cluster's part of a Status.
type ClusterStatus struct {
	Reachable, Down bool
	// Backlog counts the entries that it is owed, and SetAside those of them that wait to be asked for.
	Backlog, SetAside uint64
	// Open counts the queues whose breaker is open, and Stalled those of them that are not moving.
	Open, Stalled int
	// Growing says that it takes the entries of the others, but more slowly than they come.
	Growing bool
	// Err says why one of the stalled queues is.
	Err error
}

// Status returns a snapshot.
func (o *Outbox) Status(now Time) Status {
	s := Status{Totals: o.totals, Meta: o.store.meta, Memory: o.memory.used}
	for c, cluster := range o.clusters[:o.cfg.Clusters] {
		s.Clusters[c] = ClusterStatus{Reachable: cluster.state == reachable, Down: cluster.down(), Growing: cluster.trend.growing()}
	}
	for _, h := range o.store.holes {
		s.addOnlyOnDisk(h.OnlyOnDisk, h.Since)
	}
	for _, q := range o.queues {
		since, _ := q.onlyOnDiskSince()
		s.addOnlyOnDisk(q.snapshot(q.spilled).OnlyOnDisk(), since)
		for c, f := range q.flows {
			s.Clusters[c].add(f, now)
		}
	}
	return s
}

func (s *Status) addOnlyOnDisk(entries uint64, since Time) {
	if entries > 0 && (s.OnlyOnDisk == 0 || since < s.OnlyOnDiskSince) {
		s.OnlyOnDiskSince = since
	}
	s.OnlyOnDisk += entries
}

// trendInterval is the time between two samples of a backlog.
const trendInterval = 2 * time.Second

// A trend has the last samples, oldest first, of what a cluster is overdue for and is taking.
type trend struct {
	samples [3]uint64
	at      Time
}

func (t *trend) growing() bool {
	return 0 < t.samples[0] && t.samples[0] < min(t.samples[1], t.samples[2])
}

func (o *Outbox) sampleBacklogs(now Time) {
	for c := range o.cfg.Clusters {
		t := &o.clusters[c].trend
		if now-t.at < trendInterval {
			continue
		}
		var backlog uint64
		for _, q := range o.queues {
			if f := q.flows[c]; f.overdue(now) && f.progressing(now) {
				backlog += q.tail - f.cursor
			}
		}
		t.samples, t.at = [3]uint64{t.samples[1], t.samples[2], backlog}, now
	}
}

func (s *ClusterStatus) add(f *flow, now Time) {
	s.Backlog += f.q.tail - f.cursor
	switch {
	case f.q.aside() && f.cfg.Strategy == Spool:
		s.SetAside += f.q.tail - max(f.cursor, f.q.shipTo)
	case f.spooling(now) || f.overdue(now) && !f.progressing(now):
		s.Open++
		s.Stalled++
		if s.Err == nil {
			s.Err = f.whyStalled()
		}
	case f.overdue(now):
		s.Open++
	}
}

func (f *flow) whyStalled() error {
	switch q, t, v := f.q, f.q.topic, f.view(); {
	case v.Err != nil || v.Compacted != nil:
		return fmt.Errorf("topic %q: %w", t.name, cmp.Or(v.Err, v.Compacted))
	case v.Partitions == 0 || !t.routable && q.id.Kind == Unrouted:
		return fmt.Errorf("topic %q: its partition count is not known yet", t.name)
	case q.id.Partition >= v.Partitions && !q.gone():
		return fmt.Errorf("topic %q has %d partitions, so no partition %d", t.name, v.Partitions, q.id.Partition)
	case q.id.Kind == Unrouted || q.gone() || q.moved > q.spilled:
		return fmt.Errorf("topic %q: records wait for their stamps to be synced", t.name)
	case slices.Contains(v.Leaderless, q.id.Partition):
		return fmt.Errorf("topic %q, partition %d: it has no leader", t.name, q.id.Partition)
	case f.err != nil:
		return fmt.Errorf("topic %q, partition %d: %w", t.name, q.id.Partition, f.err)
	default:
		return fmt.Errorf("topic %q, partition %d: records are not being confirmed: its leader is slow or frozen, or it is below min.insync.replicas", t.name, q.id.Partition)
	}
}
