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

// A readdressal is a Move's part of one queue: the entries below end.
type readdressal struct {
	to      string
	reroute bool
	end     uint64
}

func (q *queue) readdressing() bool { return q.readdress.end > 0 && q.low() < q.readdress.end }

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
		switch {
		case a.Action == Retire:
			inNone = q.tail - q.flows[1-a.Cluster].cursor + q.refusedBy(1-a.Cluster)
		case !a.covers(q):
			continue
		}
		if held > inNone && q.topic.inDoubt() {
			return Effect{}, ErrInDoubt
		}
		effect.InNoCluster += inNone
		effect.InOneCluster += held - inNone
	}
	for _, t := range o.topics {
		if a.Action == Retire {
			effect.GivenUp += t.OnlyIn[a.Cluster]
		}
	}
	return effect, nil
}

// covers reports whether a Discard or a Move is about a queue.
func (a Amendment) covers(q *queue) bool {
	return q.id.Topic == a.Topic && (a.To != a.Topic || q.id.Kind == Unrouted && q.id.Partition != AnyPartition)
}

// inDoubt reports whether a cluster calls the topic missing, and the cursors have yet to start over.
func (t *topic) inDoubt() bool {
	return slices.ContainsFunc(t.answers[:], func(a answer) bool { return a.Missing && !a.gone })
}

func (q *queue) inNoCluster() uint64 { return q.tail - q.high() + uint64(len(q.refusals)) }

func (q *queue) refusedBy(c int) (count uint64) {
	for _, r := range q.refusals {
		if r.Cluster == c {
			count++
		}
	}
	return count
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
		o.discard(t, now)
	case a.Action == Move && t != nil:
		for _, q := range t.ordered {
			if a.covers(q) && q.inNoCluster() > 0 {
				q.readdress = readdressal{a.To, a.Reroute, q.tail}
				o.withdraw(q)
			}
		}
		o.empty(t, now)
	}
	o.amended()
	return effect, nil
}

// amended has the next commit take in a step of an Amendment.
func (o *Outbox) amended() {
	o.amendments++
	o.metaDirty, o.wake.Commit = true, true
}

// Amending reports whether some of an Amendment is not yet done, or not yet synced.
func (o *Outbox) Amending() bool {
	return o.retiring != nil || o.amendmentsSynced < o.amendments || slices.ContainsFunc(o.queues, func(q *queue) bool {
		return q.readdressing() || q.flows[0].withdrawn || q.flows[len(q.flows)-1].withdrawn
	})
}

// withdraw takes a queue's entries back from the producers, which would send them when their cluster returns.
func (o *Outbox) withdraw(q *queue) {
	for c := range q.flows {
		if f := &q.flows[c]; f.bytes > 0 {
			f.withdrawn = true
			o.breakCarrier(f, c)
		}
	}
}

func (o *Outbox) discard(t *topic, now Time) {
	for _, q := range t.ordered {
		o.withdraw(q)
		o.countGivenUp(t, q.behind(), q.tail-q.low()-q.inNoCluster())
		q.skip(q.tail)
		o.failBetween(q, 0, q.tail, Discarded)
		o.advanced(q, now)
	}
	o.empty(t, now)
}

// readdress prepares the entry at pos for the queue that it returns. One that a cluster has is only set aside, to get
// at those behind it.
func (o *Outbox) readdress(from *queue, pos uint64, e *Entry, now Time) *queue {
	o.amended()
	if out, _ := from.copies(waiter{pos: pos}); out.InCluster != [2]bool{} {
		return o.asideFor(from, pos)
	}
	if from.readdress.reroute {
		e.Partition = AnyPartition
	}
	t := o.topic(from.readdress.to)
	o.ask(t, now)
	to := o.queue(t, AnyPartition, Unrouted)
	if e.Stamp, e.At = (stamp.Stamp{}), now; t.routable && t.leaving == nil {
		t.leaving = to // the next Tick routes them
	}
	o.mustCommitNext(to)
	return to
}

// retire gives up what the retiring cluster is owed. What the other has refused has no other copy, and is first set
// aside, which may take recalls. Until the last step the clusters keep their places, so that it can be begun again.
func (o *Outbox) retire(now Time) {
	c, done := *o.retiring, true
	for _, q := range o.queues {
		if q.forgetRefusals(c); len(q.refusals) > 0 {
			end := q.refusals[len(q.refusals)-1].Pos + 1
			if o.cfg.Ack == AckAll {
				end = min(end, q.spilled) // the rest still wait for their second copy
			}
			o.giveUp(q, c, end, now)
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
		o.countGivenUp(q.topic, 1, q.flows[0].cursor-q.low())
		q.redate(1)
		q.flows = q.flows[:1]
	}
	o.cfg.Clusters, o.meta.Clusters, o.meta.ClusterIDs[1], o.retiring = 1, 1, "", nil
	for _, t := range o.topics {
		o.loseCopies(t, 1)
	}
	for _, q := range o.queues {
		o.advanced(q, now)
	}
	o.amended()
}
