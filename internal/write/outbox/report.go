package outbox

import "time"

// retryInterval paces the probes of a partition that a cluster turns away.
const retryInterval = 500 * time.Millisecond

// A Fault says whose fault a failed delivery was.
type Fault int

const (
	// Aborted entries failed over something else: another entry of their batch, or their producer.
	Aborted Fault = iota
	// Outage means that the partition takes nothing for now, as when its topic is missing or denied.
	Outage
	// Refused means that the cluster will never take the batch as it is.
	Refused
)

// A Ticket stands for a Send in flight. It keeps none of the records alive.
type Ticket struct {
	flow       *flow
	generation uint32
	entries    []sentEntry // one for each of the Send's
}

type sentEntry struct {
	pos  uint64
	cost int
	at   Time
}

func (t *Ticket) add(pos uint64, e *Entry) {
	t.entries = append(t.entries, sentEntry{pos, e.cost(), e.At})
	t.flow.bytes += e.cost()
	t.flow.cluster().inFlight += e.cost()
}

// take takes a run of entries out of flight, and returns them and their cost. A void ticket has none.
func (t *Ticket) take(first, count int) (run []sentEntry, bytes int) {
	if t.generation == t.flow.generation {
		run = t.entries[first : first+count]
	}
	for _, e := range run {
		bytes += e.cost
	}
	t.flow.bytes -= bytes
	t.flow.cluster().inFlight -= bytes
	return run, bytes
}

// Confirmed records that the cluster has count of a Send's entries, from the index first on.
func (o *Outbox) Confirmed(t *Ticket, first, count int, now Time) {
	f := t.flow
	switch run, _ := t.take(first, count); {
	case len(run) == 0:
	case f.batch != nil:
		o.SetReachable(f.c, true, now)
		f.endBatch(now)
	case run[0].pos > f.cursor: // before the word on an earlier entry
		f.stop(rebuilding)
	default:
		o.SetReachable(f.c, true, now)
		f.progress = now
		if f.state == probing {
			f.state = streaming
		}
		if last := run[len(run)-1]; last.pos >= f.cursor { // else they were given up meanwhile
			f.confirm(last.pos+1, last.at, now)
		}
		f.offer()
	}
}

// confirm moves the cursor to end, past entries that the cluster has. The last was accepted at a time.
func (f *flow) confirm(end uint64, at, now Time) {
	f.totals.Confirmed[f.c] += end - f.cursor
	f.pass(end, at, now)
}

// Failed is like Confirmed, for entries that failed with err, whose Kafka error code is code.
func (o *Outbox) Failed(t *Ticket, first, count int, fault Fault, code int, err error, now Time) {
	f := t.flow
	run, bytes := t.take(first, count)
	if len(run) == 0 {
		return
	}
	if fault != Aborted {
		f.err = err
	}
	if fault == Refused {
		f.view().limits.exactUntil = now + exactLife
	}
	if f.batch != nil {
		f.batch.fail(run, fault, code)
		f.endBatch(now)
		return
	}
	f.stop(rebuilding)
	if fault == Refused && aboutSize(code) {
		f.oversize += bytes
	}
	if fault == Outage && !f.alone {
		// What ails one partition often ails them all, and finding that out would cost a Gapless producer each.
		for _, sibling := range f.q.topic.ordered {
			sibling.flows[f.c].alone = true
		}
	}
}
