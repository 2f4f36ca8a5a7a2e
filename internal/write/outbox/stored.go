package outbox

import "slices"

// Stored is all that an Outbox needs of an earlier one, apart from the entries.
type Stored struct {
	Meta   Meta
	Topics map[string]StoredTopic `json:",omitempty"`
	Queues []State
	Holes  []Hole `json:",omitempty"`
}

// A StoredTopic is what the store keeps about a topic.
type StoredTopic struct {
	// Partitions is the count that routing uses, or 0.
	Partitions int32
	// Widest is the most that any cluster has ever shown. Only a partition below it can be gone.
	Widest int32
	// GoneFrom, unless it is 0, is the first partition that no cluster has any more. It is kept until what was owed
	// to those has been routed again.
	GoneFrom int32
	// IDs bind the cursors to the topic as each cluster has it. One is empty if it is not known.
	IDs [2]string
	// OnlyIn counts, for each cluster, the entries that it alone has because they were given up for the other. A repair
	// may have copied them since.
	OnlyIn [2]uint64
}

// Meta is what the store keeps about the outbox as a whole.
type Meta struct {
	// Clusters is how many clusters the cursors are for.
	Clusters int `json:"clusters"`
	// ClusterIDs bind the cursors to clusters. One is empty until its cluster has been reached.
	ClusterIDs [2]string `json:"cluster_ids"`
	// GivenUp counts the entries that a cluster was owed and will never be sent.
	GivenUp uint64 `json:"given_up"`
	// DeadLetters counts those in the store, and LastDeadLetter is the highest ID ever given to one.
	DeadLetters    uint64 `json:"dead_letters"`
	LastDeadLetter uint64 `json:"last_dead_letter"`
	// Lost counts the acknowledged entries of which no copy is left: a salvage could not read them, or the one
	// cluster that had them lost them. MayHaveLostMore says that a salvage could not count its losses.
	Lost            uint64 `json:"lost"`
	MayHaveLostMore bool   `json:"may_have_lost_more"`
}

// State is what the store keeps about a queue that has entries on disk: those from Low to End.
type State struct {
	QueueID
	// Cursors are at most End. With one cluster they are equal.
	Cursors  [2]uint64
	End      uint64
	Refusals []Refusal
}

// Low returns the position of the first entry on disk.
func (s State) Low() uint64 { return min(s.Cursors[0], s.Cursors[1]) }

// Empty reports whether the queue has nothing on disk.
func (s State) Empty() bool { return s.Low() == s.End }

// OnlyOnDisk counts the stored entries that are in no cluster.
func (s State) OnlyOnDisk() uint64 {
	return s.End - max(s.Cursors[0], s.Cursors[1]) + uint64(len(s.Refusals))
}

// FirstOnlyOnDisk returns the position of the first stored entry that is in no cluster, or End.
func (s State) FirstOnlyOnDisk() uint64 {
	if len(s.Refusals) > 0 {
		return s.Refusals[0].Pos
	}
	return max(s.Cursors[0], s.Cursors[1])
}

// snapshot describes the queue as if the disk held its entries up to end. It shares the refusals with the queue.
func (q *queue) snapshot(end uint64) State {
	cursors := [2]uint64{min(q.flows[0].cursor, end), min(q.flows[0].other().cursor, end)}
	return State{QueueID: q.id, Cursors: cursors, End: end, Refusals: q.refusals[:q.refusals.below(end)]}
}

// dirty reports whether the queue has moved on from its stored state.
func (q *queue) dirty() bool {
	if q.stored.Empty() {
		return false
	}
	state := q.snapshot(q.taken)
	return state.Cursors != q.stored.Cursors || !slices.Equal(state.Refusals, q.stored.Refusals)
}
