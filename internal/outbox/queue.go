package outbox

import (
	"slices"

	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// AnyPartition asks for routing.
const AnyPartition = -1

// An Entry is one record in a queue.
type Entry struct {
	// Stamp is zero until the entry is routed.
	Stamp stamp.Stamp
	// Partition is the one asked for.
	Partition int32
	// At is when the entry was accepted, or last changed its topic or partition.
	At Time
	// Data is the packed record. It is never changed.
	Data []byte
}

// What an entry and a pending receipt cost in memory beyond the record's bytes, slack in their slices included.
const (
	entryOverhead = 128
	waiterCost    = 128
)

func (e *Entry) cost() int { return len(e.Data) + entryOverhead }

// Kind tells apart the queues of one partition. Its values are stored.
type Kind uint8

const (
	// Live is the queue that new entries join.
	Live Kind = iota
	// Unrouted holds entries that have no stamp yet. Under AnyPartition they wait for the topic's partition count, or
	// behind others that are being routed; under a number, for a cluster to have that partition. It is never sent:
	// both its cursors move as its entries are stamped into live queues.
	Unrouted
	// Aside holds entries taken out of the live queue, which will arrive late.
	Aside
	// AsideHeldByA is the same, for entries that cluster a already has.
	AsideHeldByA
	// AsideHeldByB is the same, for entries that cluster b already has.
	AsideHeldByB
)

// A QueueID names a queue.
type QueueID struct {
	Topic     string
	Partition int32
	Kind      Kind
}

type queue struct {
	id    QueueID
	topic *topic
	flows []flow // one per cluster
	stamp func() stamp.Stamp

	young      []Entry // the entries in memory: always the last ones
	youngBytes int     // their cost
	tail       uint64  // the position of the next entry
	lastAt     Time    // the At of the last entry

	spilled uint64 // entries from low to here are synced
	taken   uint64 // entries from spilled to here are in the commit under way
	// Entries below moved came from another queue's part of the disk. They must join the next commit, which
	// deletes them there, and must not be sent before it: after a crash they would be stamped a second time.
	moved     uint64
	inherited uint64 // entries below it are from earlier runs
	dated     Time   // no later than the At of the first entry that is only on disk
	lowSince  Time   // no later than the At of the entry at low, as of the start or when a cluster last started over
	unsent    uint64 // see Unsent
	shipTo    uint64 // under Spool, how much of an aside queue has been asked for
	// blocked says that giving up stopped at a refused entry, which has to be recalled from disk and set aside.
	blocked bool

	homelessAt Time // since when every cluster has said that it has no place for these unrouted entries
	readdress  readdressal

	refusals                 []Refusal // by position
	waiting                  []waiter  // by position
	parked                   []waiter  // those of refused entries, which later ones may overtake
	youngSlack, waitingSlack slack

	stored State // as of the last commit taken
}

// A flow is one cluster's way through one queue.
type flow struct {
	cursor uint64 // entries below it are confirmed, refused or given up
	sent   uint64 // entries from cursor to here are in flight
	bytes  int    // cost of the entries in flight
	flight uint32 // raised at each rewind; tickets of earlier flights no longer count

	spooled  Time // when entries were last set aside for it
	since    Time // while the entry at cursor is not in memory: no later than its At
	progress Time // when the cluster last took or refused an entry

	carrier   Carrier
	proven    bool   // the stream has lately had a confirmation for this queue
	offered   bool   // the queue is in the cluster's ready list
	broken    bool   // its carrier has failed: nothing more is sent until the Rewind
	withdrawn bool   // it broke the carrier to take back entries that an operator has moved or discarded
	oversize  int    // the cost of the entries that the stream reported as too large before that
	alone     bool   // the next entry goes in a batch of its own: after an outage, or because of its size
	batch     *batch // in flight by Batches

	err       error // the latest failure, until an entry gets through
	retryAt   Time
	suspicion suspicion
}

func (q *queue) restore(state State) {
	q.tail, q.spilled, q.taken, q.inherited = state.End, state.End, state.End, state.End
	q.refusals, q.stored = slices.Clone(state.Refusals), state
	for c := range q.flows {
		q.flows[c].cursor, q.flows[c].sent = state.Cursors[c], state.Cursors[c]
	}
}

func (q *queue) aside() bool { return q.id.Kind >= Aside }

// low and high are the positions of the cursor behind and the cursor ahead.
func (q *queue) low() uint64  { return min(q.flows[0].cursor, q.flows[len(q.flows)-1].cursor) }
func (q *queue) high() uint64 { return max(q.flows[0].cursor, q.flows[len(q.flows)-1].cursor) }

// memLow is the position of the first entry in memory.
func (q *queue) memLow() uint64 { return q.tail - uint64(len(q.young)) }

// from returns the entries from pos on. It must not be below memLow.
func (q *queue) from(pos uint64) []Entry { return q.young[pos-q.memLow():] }

// unspilled is the position of the first entry that is owed and in no commit.
func (q *queue) unspilled() uint64 { return max(q.taken, q.low()) }

// oldest returns the At of the first entry that cluster c is owed, or an earlier time if it is not in memory.
func (q *queue) oldest(c int) (at Time, owed bool) {
	switch f := &q.flows[c]; {
	case f.cursor == q.tail:
		return 0, false
	case f.cursor >= q.memLow():
		return q.from(f.cursor)[0].At, true
	default:
		return f.since, true
	}
}

// skip moves a cursor forward to pos without its cluster's word.
func (f *flow) skip(pos uint64) {
	f.cursor, f.sent = max(f.cursor, pos), max(f.sent, pos)
}

// skip moves every cursor forward to pos.
func (q *queue) skip(pos uint64) {
	for c := range q.flows {
		q.flows[c].skip(pos)
	}
}
