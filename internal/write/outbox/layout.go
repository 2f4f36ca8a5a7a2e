package outbox

import "cmp"

// A Layout is what is known of a topic, for a caller that routes its entries itself.
type Layout struct {
	// Partitions is the count to route by, and Span how many some cluster has. Both are 0 if none is known.
	Partitions, Span int32
	// Missing says that every cluster says that it has no such topic. Otherwise Err is what one has against it, if anything.
	Missing bool
	Err     error
	// Final says that the clusters have had their chance to answer.
	Final bool
}

// Ask has the clusters asked about a topic for a while, as an entry for it would. create lets a broker create it.
func (o *Outbox) Ask(name string, create bool, now Time) {
	t := o.topic(name)
	t.ask(now)
	if !t.seen() {
		o.wake.Topics = true
		if create {
			t.wantedAt = now
		}
	}
}

// Layout returns that of a topic. The word that it is missing is Final only if the cluster was asked since then.
func (o *Outbox) Layout(name string, since Time) (l Layout) {
	t := o.topics[name]
	if t == nil {
		return l
	}
	if t.seen() || t.compacted() {
		return Layout{Partitions: cmp.Or(t.Partitions, t.span()), Span: t.span(), Final: t.routable || t.compacted()}
	}
	l.Missing, l.Final = true, t.span() == 0
	for c, v := range t.views {
		l.Missing = l.Missing && v.current && v.Missing
		l.Final = l.Final && (t.clusters[c].down() || v.askedAt >= since)
		if v.current && !v.Missing {
			l.Err = cmp.Or(l.Err, v.Err)
		}
	}
	return l
}

// Counts returns the partition count of each topic that the directory has routed by.
func (o *Outbox) Counts() map[string]int32 {
	counts := map[string]int32{}
	for name, t := range o.topics {
		if t.seen() {
			counts[name] = t.Partitions
		}
	}
	return counts
}
