package outbox

import "time"

// A Carrier is one of the two ways in which entries reach a cluster.
type Carrier int

const (
	// Stream is a gapless producer. It keeps a whole window in flight and in order, but any failure ends it, and with it
	// all that it carries.
	Stream Carrier = iota
	// Batches sends each Send as exactly one Kafka batch, and outlives a failure. Order is kept by having one batch
	// of a partition in flight.
	Batches
)

// A broker accepts any first sequence number from a producer that it does not know, or has forgotten. If a second
// batch overtook a first that had to be retried, librdkafka would report both as delivered. So a stream sends more
// than one entry only within proofLife of a confirmation, and a window that is stuck for staleFlight is taken back.
const (
	proofLife   = 5 * time.Second
	staleFlight = time.Minute
)

// carrierFor returns the carrier of the flow's next flight.
func (q *queue) carrierFor(c int) Carrier {
	if q.flows[c].alone || q.topic.cautions[c].until != 0 {
		return Batches
	}
	return Stream
}

// board prepares a flow that has nothing in flight for its next flight.
func (f *flow) board(carrier Carrier, now Time) {
	f.proven = f.proven && carrier == Stream && now-f.progress < proofLife
	f.carrier = carrier
}

// breakCarrier asks for the flow's carrier to be rebuilt. The flow sends nothing more until then.
func (o *Outbox) breakCarrier(f *flow, c int) {
	f.broken, o.wake.Rebuild[c][f.carrier] = true, true
}

func (o *Outbox) recallStaleFlight(q *queue, c int, now Time) {
	if f := &q.flows[c]; f.proven && f.bytes > 0 && !f.broken && now-f.progress >= staleFlight {
		o.breakCarrier(f, c)
	}
}

// Rewind voids the tickets of one of cluster c's carriers, so that all they stood for is sent again. Call it
// whenever the carrier is replaced.
func (o *Outbox) Rewind(c int, carrier Carrier, now Time) {
	for _, q := range o.queues {
		if f := &q.flows[c]; f.carrier == carrier {
			if f.oversize > 0 {
				q.topic.cautions[c].shrink(f.oversize, now)
			}
			o.recall(f, c)
			f.broken, f.withdrawn = false, false
			o.offer(q, c)
		}
	}
}

// recall voids the tickets of one flow.
func (o *Outbox) recall(f *flow, c int) {
	f.flight++
	o.clusters[c].inFlight -= f.bytes
	f.sent, f.bytes, f.proven, f.batch, f.oversize = f.cursor, 0, false, nil, 0
}

func (o *Outbox) rewindAll(c int, now Time) {
	o.Rewind(c, Stream, now)
	o.Rewind(c, Batches, now)
}
