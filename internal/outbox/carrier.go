package outbox

import "time"

// A Carrier is one of a cluster's two gapless producers. Any failure ends a gapless producer and all that it carries,
// so the queues that have lately had a verdict are kept apart from the rest.
type Carrier int

// The carriers.
const (
	Main Carrier = iota
	Quarantine
)

const (
	// quarantineTime is how long after a verdict a queue stays off the main carrier.
	quarantineTime = time.Minute
	// A broker accepts any first sequence number from a producer that it does not know, or has forgotten. If a second
	// batch overtook a first that had to be retried, librdkafka would report both as delivered. So a flow sends more
	// than one entry only within proofLife of a confirmation, and a window that is stuck for staleFlight is taken back.
	proofLife   = 5 * time.Second
	staleFlight = time.Minute
)

// board prepares a flow that has nothing in flight for its next flight.
func (f *flow) board(now Time) {
	carrier := Main
	if now < f.suspicion.quarantineUntil {
		carrier = Quarantine
	}
	f.proven = f.proven && carrier == f.carrier && now-f.progress < proofLife
	f.carrier = carrier
}

// breakCarrier asks for the flow's carrier to be rebuilt. The flow sends nothing more until then.
func (o *Outbox) breakCarrier(f *flow, c int) {
	f.suspicion.broken, o.wake.Rebuild[c][f.carrier] = true, true
}

func (o *Outbox) recallStaleFlight(q *queue, c int, now Time) {
	if f := &q.flows[c]; f.proven && f.bytes > 0 && !f.suspicion.broken && now-f.progress >= staleFlight {
		o.breakCarrier(f, c)
	}
}

// Rewind voids the tickets of one of cluster c's carriers, so that all they stood for is sent again. Call it
// whenever the carrier is replaced.
func (o *Outbox) Rewind(c int, carrier Carrier) {
	for _, q := range o.queues {
		if f := &q.flows[c]; f.carrier == carrier {
			f.flight++
			o.clusters[c].inFlight -= f.bytes
			f.sent, f.bytes, f.proven, f.suspicion.broken = f.cursor, 0, false, false
			o.offer(q, c)
		}
	}
}

func (o *Outbox) rewindAll(c int) {
	o.Rewind(c, Main)
	o.Rewind(c, Quarantine)
}
