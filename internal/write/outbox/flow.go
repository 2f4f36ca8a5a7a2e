package outbox

import "time"

// A ProducerKind is one of the two ways in which entries reach a cluster.
type ProducerKind int

const (
	// Gapless keeps a whole window in flight and in order, but any failure ends it, and with it all that it carries.
	Gapless ProducerKind = iota
	// Exact sends each Send as exactly one Kafka batch, and outlives a failure. Order is kept by having one batch
	// of a partition in flight.
	Exact
)

// A broker accepts any first sequence number from a producer that it does not know, or has forgotten. If a second
// batch overtook a first that had to be retried, librdkafka would report both as delivered. So a flow probes again
// after longestPause, and a window that is stuck for longestStall is taken back.
const (
	longestPause = 5 * time.Second
	longestStall = time.Minute
)

// The package's comment draws these.
type flowState int

const (
	probing     flowState = iota // one entry, until the broker has answered the Gapless producer
	streaming                    // a full window
	batching                     // one Exact batch
	rebuilding                   // nothing, until its producer has been replaced
	withdrawing                  // the same, to take back entries that an operator has moved or discarded
)

// A flow is one cluster's way through one queue.
type flow struct {
	*shared
	q *queue
	c int // the cluster

	cursor     uint64 // entries below it are confirmed, refused or given up
	sent       uint64 // entries from cursor to here are in flight
	bytes      int    // cost of the entries in flight
	generation uint32 // raised at each rewind; tickets of earlier ones are void

	state    flowState
	producer ProducerKind // the one that has, or last had, its entries
	listed   bool         // it is in its cluster's ready list
	oversize int          // while rebuilding: the cost of the entries that were reported as too large
	alone    bool         // the next entry goes in a batch of its own: after an outage, or because of its size
	batch    *batch       // the one in flight
	search   search

	since      Time  // while the entry at cursor is not in memory: no later than its At
	progress   Time  // when the cluster last took or refused an entry
	setAsideAt Time  // when entries were last set aside for it
	err        error // the latest failure, until an entry gets through
	retryAt    Time
}

func (f *flow) cluster() *cluster { return &f.clusters[f.c] }
func (f *flow) view() *view       { return f.q.topic.views[f.c] }
func (f *flow) stopped() bool     { return f.state >= rebuilding }

// other returns the other cluster's flow through the queue, or f if there is none.
func (f *flow) other() *flow { return f.q.flows[len(f.q.flows)-1-f.c] }

// skip moves the cursor forward to pos.
func (f *flow) skip(pos uint64) { f.cursor, f.sent = max(f.cursor, pos), max(f.sent, pos) }

// pass is skip on the cluster's word. The last entry passed was accepted at a time.
func (f *flow) pass(pos uint64, at, now Time) {
	f.skip(pos)
	f.err, f.since, f.progress, f.cluster().progress = nil, min(at, now), now, now
	f.q.advanced(now)
}

// oldest returns the At of the first entry that the cluster is owed, or an earlier time if it is not in memory.
func (f *flow) oldest() (at Time, owed bool) {
	switch {
	case f.cursor == f.q.tail:
		return 0, false
	case f.cursor >= f.q.memLow():
		return f.q.from(f.cursor)[0].At, true
	default:
		return f.since, true
	}
}

// overdue is the breaker. It is derived from the age of the oldest entry, because a frozen broker reports no error,
// and it closes by itself as the cluster catches up.
func (f *flow) overdue(now Time) bool {
	at, owed := f.oldest()
	if !owed || now-at >= f.cfg.SpillAfter {
		return owed
	}
	return f.cluster().down() && (f.q.id.Kind != Unrouted || f.allDown())
}

// progressing reports whether the cluster has lately taken some of the entries, or has only just come back.
func (f *flow) progressing(now Time) bool {
	return !f.cluster().down() && now-max(f.progress, f.cluster().backAt) < f.cfg.SpillAfter
}

// nextProducer returns the one to use once nothing is in flight.
func (f *flow) nextProducer() ProducerKind {
	if f.alone || f.view().limits.exactUntil != 0 {
		return Exact
	}
	return Gapless
}

// begin picks the producer and the state of a flow that has nothing in flight.
func (f *flow) begin(now Time) {
	f.producer = f.nextProducer()
	if f.producer == Exact {
		f.state = batching
	} else if f.state == batching || now-f.progress >= longestPause {
		f.state = probing
	}
}

// stop asks for the flow's producer to be rebuilt. The flow sends nothing more until Rewind.
func (f *flow) stop(state flowState) {
	f.state, f.wake.Rebuild[f.c][f.producer] = max(f.state, state), true
}

// rewind voids the flow's tickets.
func (f *flow) rewind() {
	f.generation++
	f.cluster().inFlight -= f.bytes
	f.sent, f.bytes, f.batch, f.oversize = f.cursor, 0, nil, 0
	if !f.stopped() {
		f.state = probing
	}
}

// Rewind voids the tickets of one of cluster c's producers, so that all they stood for is sent again. Call it
// whenever the producer is replaced.
func (o *Outbox) Rewind(c int, producer ProducerKind, now Time) {
	for _, q := range o.queues {
		if f := q.flows[c]; f.producer == producer {
			if f.oversize > 0 {
				f.view().limits.shrink(f.oversize, now)
			}
			f.state = probing
			f.rewind()
			f.offer()
		}
	}
}
