package outbox

import "slices"

type clusterState int

const (
	connecting clusterState = iota // it has not yet answered, or failed to
	reachable
	down
)

type cluster struct {
	state      clusterState
	backAt     Time    // when it last became reachable
	progress   Time    // when it last took or refused an entry
	identified bool    // nothing is sent before the cursors are known to be this cluster's
	ready      []*flow // those that have something to send
	inFlight   int     // the bytes of all its flows
	reading    int     // the most that the Sends of one call of NextSends will add to that from the disk
	trend      trend
}

func (c *cluster) down() bool   { return c.state == down }
func (s *shared) allDown() bool { return s.clusters[0].down() && s.clusters[s.cfg.Clusters-1].down() }

// SetReachable records whether cluster c answers. One that does not is overdue for everything at once.
func (o *Outbox) SetReachable(c int, answers bool, now Time) {
	switch cluster := &o.clusters[c]; {
	case answers && cluster.state != reachable:
		cluster.state, cluster.backAt = reachable, now
	case !answers && cluster.state != down:
		cluster.state = down
		for _, t := range o.active {
			t.views[c].current, t.views[c].fewerAt = false, 0
		}
	}
}

// Identify binds cluster c's cursors to the id that it reports. One that was the other cluster in the last run takes
// that one's cursors, and one that was never seen before is owed all that the outbox still has. It reports false if c
// is the other cluster over again, and so gets nothing.
func (o *Outbox) Identify(c int, id string, now Time) (distinct bool) {
	cluster, other, ids := &o.clusters[c], 1-c, &o.store.meta.ClusterIDs
	distinct, replaced := id != ids[other] || !o.clusters[other].identified, false
	switch {
	case !distinct:
		o.SetReachable(c, false, now)
	case id == ids[c]:
	case id == ids[other] && !cluster.identified:
		o.swap()
	default:
		replaced = ids[c] != ""
		if id == ids[other] {
			ids[other] = ""
		}
		ids[c], o.store.dirty = id, true
	}
	if replaced {
		for _, t := range o.topics {
			t.startOver(c)
		}
		o.wake.Rebuild[c] = [2]bool{true, true} // they know the old cluster's producer id and leaders
	}
	if !distinct || replaced || !cluster.identified {
		cluster.identified = distinct
		o.Rewind(c, Gapless, now)
		o.Rewind(c, Exact, now)
	}
	return distinct
}

// swap exchanges the cursors, before either cluster has been sent anything.
func (o *Outbox) swap() {
	slices.Reverse(o.store.meta.ClusterIDs[:])
	o.store.dirty = true
	for _, q := range o.queues {
		slices.Reverse(q.flows)
		for c, f := range q.flows {
			f.c = c
		}
		for i := range q.refusals {
			q.refusals[i].Cluster ^= 1
		}
	}
	for _, t := range o.topics {
		slices.Reverse(t.IDs[:])
		slices.Reverse(t.OnlyIn[:])
		t.changed()
	}
}
