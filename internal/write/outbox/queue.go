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

func (e *Entry) cost() int { return len(e.Data) + entryOverhead }

func costOf(entries []Entry) (bytes int) {
	for i := range entries {
		bytes += entries[i].cost()
	}
	return bytes
}

// reaching returns as many of the first entries as it takes to reach a cost, or all of them if they do not.
func reaching(entries []Entry, bytes int) []Entry {
	n := 0
	for ; n < len(entries) && bytes > 0; n++ {
		bytes -= entries[n].cost()
	}
	return entries[:n]
}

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

// A queue has entries at consecutive positions.
type queue struct {
	*shared
	id    QueueID
	topic *topic
	flows []*flow // one per cluster
	stamp func() stamp.Stamp

	entries  fifo[Entry] // those in memory: always the last ones
	bytes    int         // their cost
	slab     slab
	tail     uint64 // the position of the next entry
	lastAt   Time   // the At of the last entry
	waiters  waiters
	refusals refusals

	spilled uint64 // entries from low to here are synced
	taken   uint64 // entries from spilled to here are in the commit under way
	// Entries below moved came from another queue's part of the disk. They must join the next commit, which
	// deletes them there, and must not be sent before it: after a crash they would be stamped a second time.
	moved   uint64
	undated uint64 // entries below it may have been accepted before their At
	stored  State  // as of the last commit taken
	ages    ages

	unsent    uint64 // see Unsent
	shipTo    uint64 // under Spool, how much of an aside queue has been asked for
	blocked   bool   // giving up stopped at a refused entry, which has to be read back and set aside
	noPlaceAt Time   // since when every cluster has said that it has no place for these unrouted entries
	readdress addressChange
}

func (q *queue) restore(state State) {
	q.tail, q.spilled, q.taken, q.undated = state.End, state.End, state.End, state.End
	q.refusals, q.stored = slices.Clone(state.Refusals), state
	for c, f := range q.flows {
		f.cursor, f.sent = state.Cursors[c], state.Cursors[c]
	}
}

func (q *queue) aside() bool { return q.id.Kind >= Aside }
func (q *queue) empty() bool { return q.low() == q.tail }

// low and high are the positions of the cursor behind and the cursor ahead.
func (q *queue) low() uint64  { return min(q.flows[0].cursor, q.flows[0].other().cursor) }
func (q *queue) high() uint64 { return max(q.flows[0].cursor, q.flows[0].other().cursor) }

// behind returns the flow whose cursor is the lower.
func (q *queue) behind() *flow {
	if q.flows[0].cursor == q.low() {
		return q.flows[0]
	}
	return q.flows[1]
}

// memLow is the position of the first entry in memory.
func (q *queue) memLow() uint64 { return q.tail - uint64(len(q.entries.items)) }

// unspilled is the position of the first entry that is owed and in no commit.
func (q *queue) unspilled() uint64 { return max(q.taken, q.low()) }

// onlyInMemory is the same, past those that must join the next commit.
func (q *queue) onlyInMemory() uint64 { return max(q.unspilled(), q.moved) }

// from and between return entries that must be in memory.
func (q *queue) from(pos uint64) []Entry           { return q.entries.items[pos-q.memLow():] }
func (q *queue) between(first, end uint64) []Entry { return q.from(first)[:end-first] }

func (q *queue) push(e Entry) {
	if held := int(q.id.Kind) - int(AsideHeldByA); held >= 0 && held < len(q.flows) && q.flows[held].cursor == q.tail {
		q.flows[held].skip(q.tail + 1)
	}
	q.entries.push(e)
	q.lastAt = e.At
	q.ages = ages{min(q.ages.onlyOnDisk, e.At), min(q.ages.low, e.At)} // it may have waited in another queue
	q.tail++
	q.bytes += e.cost()
	q.memory.used += e.cost()
	q.offer()
}

// remove takes out entries that are only in memory and have no waiter, and renumbers those that follow.
func (q *queue) remove(first, end uint64) {
	q.free(q.between(first, end))
	q.entries.items = slices.Delete(q.entries.items, int(first-q.memLow()), int(end-q.memLow()))
	q.tail -= end - first
	for i := range q.waiters.items {
		q.waiters.items[i].pos -= end - first
	}
}

func (q *queue) free(entries []Entry) {
	bytes := costOf(entries)
	q.bytes -= bytes
	q.memory.free(bytes)
}

func (q *queue) offer() {
	for _, f := range q.flows {
		f.offer()
	}
}

// skip moves every cursor forward to pos.
func (q *queue) skip(pos uint64) {
	for _, f := range q.flows {
		f.skip(pos)
	}
}

func (q *queue) tick(now Time) {
	for _, f := range q.flows {
		if f.state == streaming && f.bytes > 0 && now-f.progress >= longestStall {
			f.stop(rebuilding)
		}
		f.offer()
	}
	q.spillIfDue(now)
	q.trim(now)
	q.waiters.shrink()
	q.entries.shrink()
	if q.bytes == 0 {
		q.slab = nil
	}
	if q.dirty() && now-q.store.lastCommit >= progressInterval {
		q.wake.Commit = true
	}
}

// advanced follows every move of a cursor or of the spilled mark.
func (q *queue) advanced(now Time) {
	q.settle()
	if q == q.memory.paced {
		q.memory.paced, q.wake.Room = nil, true
	}
	q.refusals = q.refusals[q.refusals.below(q.low()):]
	q.trim(now)
}

// trim drops from memory what every cluster has passed, and what is on disk and not about to be sent.
func (q *queue) trim(now Time) {
	keep, memLow := q.low(), q.memLow()
	if q.spilled > max(keep, memLow) {
		needed := q.spilled
		for _, f := range q.flows {
			if f.cursor < q.tail && !q.memory.short() && !f.overdue(now) {
				needed = min(needed, f.sent)
			}
		}
		keep = max(keep, needed)
	}
	if keep <= memLow {
		return
	}
	for _, f := range q.flows {
		if f.cursor >= memLow && f.cursor < keep {
			f.since = q.from(f.cursor)[0].At
		}
	}
	q.free(q.between(memLow, keep))
	q.entries.drop(int(keep - memLow))
}
