package outbox

import "slices"

type cluster struct {
	identified bool // nothing is sent before the cursors are known to be this cluster's
	reachable  bool
	lost       bool // it was tried, and did not answer
	back       Time // when it last became reachable
	ready      []*queue
	inFlight   int // the bytes of all its flows
	trend      trend
}

// Identity is what Identify made of a cluster id.
type Identity int

const (
	// Known is the cluster that the cursors belong to, or the first one seen.
	Known Identity = iota
	// Swapped was the other cluster in the last run. The cursors have changed places.
	Swapped
	// Replaced is a cluster never seen before. It is owed all that the outbox still has.
	Replaced
	// Same is the other cluster over again. It gets nothing.
	Same
)

// Identify binds cluster c's cursors to the id that it reports. On Replaced and Same, all of its tickets are void.
func (o *Outbox) Identify(c int, id string, now Time) Identity {
	other := 1 - c
	identity := Known
	switch ids := &o.meta.ClusterIDs; {
	case id == ids[other] && o.clusters[other].identified:
		o.clusters[c].identified = false
		o.SetReachable(c, false, now)
		o.rewindAll(c, now)
		return Same
	case id == ids[c]:
	case id == ids[other] && !o.clusters[c].identified:
		identity = Swapped
		o.swap()
	default:
		if ids[c] != "" {
			identity = Replaced
			for _, t := range o.topics {
				o.startOver(t, c)
			}
			o.wake.Rebuild[c] = [2]bool{true, true} // they know the old cluster's producer id and leaders
		}
		if id == ids[other] {
			ids[other] = ""
		}
		ids[c], o.metaDirty = id, true
	}
	if !o.clusters[c].identified || identity == Replaced {
		o.clusters[c].identified = true
		o.rewindAll(c, now)
	}
	return identity
}

// swap exchanges the cursors, before either cluster has been sent anything.
func (o *Outbox) swap() {
	ids := &o.meta.ClusterIDs
	ids[0], ids[1], o.metaDirty = ids[1], ids[0], true
	for _, q := range o.queues {
		slices.Reverse(q.flows)
		for i := range q.refusals {
			q.refusals[i].Cluster ^= 1
		}
	}
	for _, t := range o.topics {
		slices.Reverse(t.IDs[:])
		slices.Reverse(t.OnlyIn[:])
		o.changed(t)
	}
}

// SetReachable records whether cluster c answers. One that does not is overdue for everything at once.
func (o *Outbox) SetReachable(c int, reachable bool, now Time) {
	if reachable && !o.clusters[c].reachable {
		o.clusters[c].back = now
	}
	if !reachable && !o.clusters[c].lost {
		for _, t := range o.active {
			t.answers[c].current, t.answers[c].fewerAt = false, 0
		}
	}
	o.clusters[c].reachable, o.clusters[c].lost = reachable, !reachable
}

// open is the breaker: whether cluster c is overdue for the queue's entries. It is derived from the age of the
// oldest, because a frozen broker reports no error, and it closes by itself as the cluster catches up.
func (o *Outbox) open(q *queue, c int, now Time) bool {
	at, owed := q.oldest(c)
	if !owed || now-at >= o.cfg.SpillAfter {
		return owed
	}
	if q.id.Kind == Unrouted {
		return o.allLost()
	}
	return o.clusters[c].lost
}

func (o *Outbox) allLost() bool { return o.clusters[0].lost && o.clusters[o.cfg.Clusters-1].lost }

// moving reports whether cluster c has lately taken some of the queue's entries, or has only just come back.
func (o *Outbox) moving(q *queue, c int, now Time) bool {
	return !o.clusters[c].lost && now-max(q.flows[c].progress, o.clusters[c].back) < o.cfg.SpillAfter
}

func (o *Outbox) anyOpen(q *queue, now Time) bool {
	return o.open(q, 0, now) || len(q.flows) == 2 && o.open(q, 1, now)
}
