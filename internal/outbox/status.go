package outbox

import (
	"fmt"
	"slices"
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
	// Err says why one of the stalled queues is.
	Err error
}

// Status returns a snapshot.
func (o *Outbox) Status(now Time) Status {
	s := Status{Totals: o.totals, Meta: o.meta, Memory: o.memory}
	for c := range o.cfg.Clusters {
		s.Clusters[c].Reachable, s.Clusters[c].Lost = o.clusters[c].reachable, o.clusters[c].lost
	}
	for _, q := range o.queues {
		s.OnlyOnDisk += q.state(q.spilled).OnlyOnDisk()
		if since, found := q.onlyOnDiskSince(); found && (s.OnlyOnDiskSince == 0 || since < s.OnlyOnDiskSince) {
			s.OnlyOnDiskSince = since
		}
		for c := range q.flows {
			o.addFlow(&s.Clusters[c], q, c, now)
		}
	}
	return s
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
	t := q.topic
	switch err := q.flows[c].suspicion.err; {
	case t.problem[c] != nil:
		return fmt.Errorf("topic %q: %w", t.name, t.problem[c])
	case q.id.Kind == Unrouted && t.count == 0:
		return fmt.Errorf("topic %q: its partition count is not known yet", t.name)
	case q.id.Kind == Unrouted || q.moved > q.spilled:
		return fmt.Errorf("topic %q: records wait for their stamps to be synced", t.name)
	case t.lacks(c, q.id.Partition):
		return fmt.Errorf("topic %q has %d partitions, so no partition %d", t.name, t.has[c], q.id.Partition)
	case slices.Contains(t.leaderless[c], q.id.Partition):
		return fmt.Errorf("topic %q, partition %d: it has no leader", t.name, q.id.Partition)
	case err != nil:
		return fmt.Errorf("topic %q, partition %d: %w", t.name, q.id.Partition, err)
	default:
		return fmt.Errorf("topic %q, partition %d: records are not being confirmed: its leader is slow or frozen, or it is below min.insync.replicas", t.name, q.id.Partition)
	}
}
