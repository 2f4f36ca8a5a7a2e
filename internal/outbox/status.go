package outbox

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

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
	Reachable, Lost bool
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
	s := Status{Totals: o.totals, Meta: o.meta, Memory: o.memory}
	for c := range o.cfg.Clusters {
		s.Clusters[c].Reachable, s.Clusters[c].Lost = o.clusters[c].reachable, o.clusters[c].lost
		s.Clusters[c].Growing = o.clusters[c].trend.growing()
	}
	for _, h := range o.holes {
		s.addOnlyOnDisk(h.OnlyOnDisk, h.Since)
	}
	for _, q := range o.queues {
		since, _ := q.onlyOnDiskSince()
		s.addOnlyOnDisk(q.state(q.spilled).OnlyOnDisk(), since)
		for c := range q.flows {
			o.addFlow(&s.Clusters[c], q, c, now)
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
			if o.open(q, c, now) && o.moving(q, c, now) {
				backlog += q.tail - q.flows[c].cursor
			}
		}
		t.samples, t.at = [3]uint64{t.samples[1], t.samples[2], backlog}, now
	}
}

func (o *Outbox) addFlow(s *ClusterStatus, q *queue, c int, now Time) {
	f := &q.flows[c]
	s.Backlog += q.tail - f.cursor
	if q.aside() && o.cfg.Strategy == Spool {
		s.SetAside += q.tail - max(f.cursor, q.shipTo)
		return
	}
	spooling := o.spooling(q, c, now)
	if !spooling && !o.open(q, c, now) {
		return
	}
	s.Open++
	if !spooling && o.moving(q, c, now) {
		return
	}
	s.Stalled++
	if s.Err == nil {
		s.Err = q.whyStalled(c)
	}
}

func (q *queue) whyStalled(c int) error {
	t, a := q.topic, &q.topic.answers[c]
	switch err := q.flows[c].err; {
	case a.Err != nil || a.Compacted != nil:
		return fmt.Errorf("topic %q: %w", t.name, cmp.Or(a.Err, a.Compacted))
	case a.Partitions == 0 || !t.routable && q.id.Kind == Unrouted:
		return fmt.Errorf("topic %q: its partition count is not known yet", t.name)
	case q.id.Partition >= a.Partitions && !q.gone():
		return fmt.Errorf("topic %q has %d partitions, so no partition %d", t.name, a.Partitions, q.id.Partition)
	case q.id.Kind == Unrouted || q.gone() || q.moved > q.spilled:
		return fmt.Errorf("topic %q: records wait for their stamps to be synced", t.name)
	case slices.Contains(a.Leaderless, q.id.Partition):
		return fmt.Errorf("topic %q, partition %d: it has no leader", t.name, q.id.Partition)
	case err != nil:
		return fmt.Errorf("topic %q, partition %d: %w", t.name, q.id.Partition, err)
	default:
		return fmt.Errorf("topic %q, partition %d: records are not being confirmed: its leader is slow or frozen, or it is below min.insync.replicas", t.name, q.id.Partition)
	}
}
