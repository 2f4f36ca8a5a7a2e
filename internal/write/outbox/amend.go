package outbox

import (
	"errors"
	"slices"

	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// An Action is a way in which an operator changes what is owed.
type Action string

// The actions. Their values are spoken on the control socket.
const (
	// Discard deletes the backlog of Topic.
	Discard Action = "discard"
	// Move readdresses to the topic To those of Topic's entries that no cluster has.
	Move Action = "move"
	// Retire stops owing Cluster. The other becomes cluster 0, and the only one.
	Retire Action = "retire"
)

// An Amendment is an Action and what it is done to.
type Amendment struct {
	Action    Action
	Topic, To string
	Cluster   int
	// Reroute makes a Move forget the partitions that entries have asked for. With it To may be Topic, and then only
	// those move that wait for a partition that does not exist.
	Reroute bool `json:",omitzero"`
}

// An Effect counts what an Amendment finds, among the entries of its topic or, for Retire, among all.
type Effect struct {
	// InNoCluster are those that the directory has the only copy of. For Retire, the copies in that cluster do not count.
	InNoCluster uint64
	// InOneCluster are those that one cluster has and the other is owed. For Retire, the other is that cluster.
	InOneCluster uint64
	// GivenUp are those that only the cluster to be retired was given. They are not in the directory any more.
	GivenUp uint64 `json:",omitzero"`
}

// Errors of an Amendment.
var (
	ErrOnlyCluster = errors.New("the directory has no other cluster")
	ErrAmending    = errors.New("an earlier move or retirement is still under way")
	ErrInDoubt     = errors.New("a cluster has just begun to say that it lacks a topic whose records it had; run this again in a few seconds")
	errNoAction    = errors.New("no such change to a backlog")
)

// An addressChange is a Move's part of one queue: the entries below end.
type addressChange struct {
	to      string
	reroute bool
	end     uint64
}

func (q *queue) readdressing() bool  { return q.readdress.end > 0 && q.low() < q.readdress.end }
func (q *queue) inNoCluster() uint64 { return q.tail - q.high() + uint64(len(q.refusals)) }

// covers reports whether a Discard or a Move is about a queue.
func (a Amendment) covers(q *queue) bool {
	return q.id.Topic == a.Topic && (a.To != a.Topic || q.id.Kind == Unrouted && q.id.Partition != AnyPartition)
}

// Plan returns what Amend would find now.
func (o *Outbox) Plan(a Amendment) (effect Effect, _ error) {
	switch {
	case !slices.Contains([]Action{Discard, Move, Retire}, a.Action) || a.Cluster&1 != a.Cluster:
		return effect, errNoAction
	case a.Action == Retire && o.cfg.Clusters == 1 && a.Cluster == 0:
		return effect, ErrOnlyCluster
	case a.Action == Retire && o.cfg.Clusters == 1:
		return effect, nil
	}
	for _, q := range o.queues {
		inNone, held := q.inNoCluster(), q.tail-q.low()
		if a.Action == Retire {
			refused := slices.Clone(q.refusals).without(a.Cluster)
			inNone = q.tail - q.flows[1-a.Cluster].cursor + uint64(len(refused))
		} else if !a.covers(q) {
			continue
		}
		// A cluster calls the topic missing, and the cursors have yet to start over.
		if held > inNone && q.topic.inAny(func(v *view) bool { return v.Missing && !v.deleted }) {
			return Effect{}, ErrInDoubt
		}
		effect.InNoCluster += inNone
		effect.InOneCluster += held - inNone
	}
	if a.Action == Retire {
		for _, t := range o.topics {
			effect.GivenUp += t.OnlyIn[a.Cluster]
		}
	}
	return effect, nil
}

// Amend begins a change, which is complete and synced when Amending reports false. A cluster that is retired must
// never have been identified in this run, and for cluster 0 that goes for both.
func (o *Outbox) Amend(a Amendment, now Time) (Effect, error) {
	effect, err := o.Plan(a)
	if err != nil {
		return effect, err
	}
	if o.retiring != nil || slices.ContainsFunc(o.queues, (*queue).readdressing) {
		return effect, ErrAmending
	}
	switch t := o.topics[a.Topic]; {
	case a.Action == Retire && o.cfg.Clusters == 2:
		o.retiring = &a.Cluster
		o.retire(now)
	case a.Action == Discard && t != nil:
		for _, q := range t.ordered {
			q.discard(now)
		}
		t.moveOn(now)
	case a.Action == Move && t != nil:
		for _, q := range t.ordered {
			if a.covers(q) && q.inNoCluster() > 0 {
				q.readdress = addressChange{a.To, a.Reroute, q.tail}
				q.withdraw()
			}
		}
		t.moveOn(now)
	}
	o.store.amend()
	return effect, nil
}

// amend has the next commit take in a step of an Amendment.
func (s *store) amend() {
	s.amended = true
	s.commitNow()
}

// Amending reports whether some of an Amendment is not yet done, or not yet synced.
func (o *Outbox) Amending() bool {
	unsynced := o.store.amended || o.store.syncing != nil && o.store.syncing.amended
	return unsynced || o.retiring != nil || slices.ContainsFunc(o.queues, func(q *queue) bool {
		return q.readdressing() || q.flows[0].state == withdrawing || q.flows[0].other().state == withdrawing
	})
}

// withdraw takes the queue's entries back from the producers, which would send them when their cluster returns.
func (q *queue) withdraw() {
	for _, f := range q.flows {
		if f.bytes > 0 {
			f.stop(withdrawing)
		}
	}
}

func (q *queue) discard(now Time) {
	q.withdraw()
	q.behind().countGivenUp(q.tail - q.low() - q.inNoCluster())
	q.skip(q.tail)
	q.fail(0, q.tail, Discarded)
	q.advanced(now)
}

// changeAddress prepares the entry at pos for the queue that it returns. One that a cluster has is only set aside, to
// get at those behind it.
func (q *queue) changeAddress(pos uint64, e Entry, now Time) (Entry, *queue) {
	q.store.amend()
	if in, _ := q.copies(pos); in != [2]bool{} {
		return e, q.asideFor(pos)
	}
	if q.readdress.reroute {
		e.Partition = AnyPartition
	}
	t := q.topic.catalog.topic(q.readdress.to)
	t.ask(now)
	to := t.queue(AnyPartition, Unrouted)
	e.Stamp, e.At = (stamp.Stamp{}), now
	if t.routesAtOnce() {
		t.leaving = to // the next Tick routes them
	}
	to.mustCommitNext()
	return e, to
}

// retire gives up what the retiring cluster is owed, if there is one. What the other has refused has no other copy, and
// is first set aside, which may take reading it back. Until the last step the clusters keep their places, so that it can
// be begun again.
func (o *Outbox) retire(now Time) {
	if o.retiring == nil {
		return
	}
	c, done := *o.retiring, true
	for _, q := range o.queues {
		q.refusals = q.refusals.without(c)
		if len(q.refusals) > 0 {
			q.flows[c].giveUp(q.givableUpTo(q.refusals[len(q.refusals)-1].Pos+1), now)
			done = done && len(q.refusals) == 0
		}
	}
	if !done {
		o.wake.Commit = true
		return
	}
	if c == 0 {
		o.swap()
	}
	for _, q := range o.queues {
		q.flows[1].countGivenUp(q.flows[0].cursor - q.low())
		q.flows[1].keepAges()
		q.flows = q.flows[:1]
	}
	o.cfg.Clusters, o.store.meta.Clusters, o.store.meta.ClusterIDs[1], o.retiring = 1, 1, "", nil
	for _, t := range o.topics {
		t.views = t.views[:1]
		t.loseCopies(1)
	}
	for _, q := range o.queues {
		q.advanced(now)
	}
	o.store.amend()
}
