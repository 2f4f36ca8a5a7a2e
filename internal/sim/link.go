package sim

import (
	"errors"
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/internal/outbox"
	"github.com/dualkafka/dualkafka/internal/sim/judge"
)

// A link feeds one cluster for a writer.
type link struct {
	*writer
	cluster     *cluster
	incarnation int // as last surveyed
	surveyor    task
	lost        bool
	confirmedAt time.Duration

	carriers [2]*producer // nil while one is being replaced
	lone     *producer
}

// A producer sends its batches in order, and tries each until the cluster answers.
type producer struct{ batches []outbox.Send }

var errSend = errors.New("the batch failed")

func newLink(w *writer, c *cluster) *link {
	l := &link{writer: w, cluster: c, carriers: [2]*producer{{}, {}}, lone: &producer{}}
	l.surveyor = task{process: &w.process, work: l.survey}
	l.surveyor.ring()
	return l
}

func (l *link) wake(wake outbox.Wakeups) {
	c := l.cluster.index
	if l.abandoned {
		return
	}
	if wake.Topics {
		l.surveyor.ring()
	}
	for role, broken := range wake.Rebuild[c] {
		if broken {
			l.rebuild(outbox.Carrier(role))
		}
	}
	if wake.Send[c] {
		for _, send := range l.box.NextSends(c, nil, l.now) {
			l.hand(send)
		}
	}
}

func (l *link) survey() {
	c, topics, began := l.cluster.index, l.box.Topics(), l.now
	var id string
	var incarnation int
	l.cluster.call(&l.process, whichever, requestTimeout, func() { id, incarnation = l.cluster.identity().ClusterID, l.cluster.incarnation }, func(ok bool) {
		switch {
		case l.abandoned:
			return
		case ok:
			l.incarnation, l.lost = incarnation, false
			if l.box.Identify(c, id, l.now) == outbox.Replaced {
				l.rebuildAll()
			}
			l.box.SetReachable(c, true, l.now)
			for _, name := range topics {
				l.box.SetPartitions(c, name, int32(l.partitions), nil, l.now)
			}
			l.surveyor.rest(2 * time.Second)
		case l.confirmedAt < began:
			if !l.lost && l.dir.cfg.Strategy == outbox.Spool {
				l.rebuildAll()
			}
			l.lost = true
			l.box.SetReachable(c, false, l.now)
			fallthrough
		default:
			l.surveyor.rest(250 * time.Millisecond)
		}
		l.react()
	})
}

func (l *link) rebuildAll() {
	l.rebuild(outbox.Main)
	l.rebuild(outbox.Quarantine)
}

// rebuild replaces a carrier. The batch that it has on the wire may still land.
func (l *link) rebuild(role outbox.Carrier) {
	if l.carriers[role] == nil {
		return
	}
	l.carriers[role].batches, l.carriers[role] = nil, nil
	l.after(l.between(0, 250*time.Millisecond), func() {
		if !l.abandoned {
			l.carriers[role] = &producer{}
			l.box.Rewind(l.cluster.index, role)
			l.react()
		}
	})
}

func (l *link) hand(send outbox.Send) {
	p := l.carriers[send.Carrier]
	if send.Alone {
		p = l.lone
	}
	if p == nil || send.Entries == nil && !l.box.Loaded(&send, l.dir.read(send.Span), nil, l.now) {
		return
	}
	if _, synced := l.dir.entries[slot{send.Queue, send.From + uint64(len(send.Entries)) - 1}]; !synced && l.dir.cfg.Strategy == outbox.Journal {
		l.judge.Fail("P6", "run %d has a journal, and sends what it has not synced", l.run)
	}
	if p.batches = append(p.batches, send); len(p.batches) == 1 {
		l.transmit(p, l.incarnation)
	}
}

// transmit sends a producer's first batch.
func (l *link) transmit(p *producer, incarnation int) {
	if len(p.batches) == 0 {
		return
	}
	send, c := p.batches[0], l.cluster
	if l.now < c.readOnlyUntil { // as below min.insync.replicas, which librdkafka waits out
		l.after(c.readOnlyUntil-l.now, func() { l.transmit(p, incarnation) })
		return
	}
	var refused, unanswered bool
	c.call(&l.process, incarnation, noTimeout, func() { refused, unanswered = c.produce(send) }, func(ok bool) {
		if len(p.batches) == 0 || l.abandoned {
			return
		}
		if !ok && incarnation == l.incarnation {
			if !l.lost {
				l.surveyor.ring()
			}
			l.after(200*time.Millisecond, func() { l.transmit(p, incarnation) })
			return
		}
		p.batches = p.batches[1:]
		switch {
		case refused:
			l.fail(p, send, outbox.Verdict)
		case unanswered || !ok:
			l.fail(p, send, pick(&l.schedule, outbox.Bystander, outbox.Outage))
		default:
			for i := range send.Tickets {
				l.box.Confirmed(&send.Tickets[i], l.now)
			}
			l.confirmedAt = l.now
		}
		l.transmit(p, l.incarnation)
		l.react()
	})
}

// fail reports a batch. Unless the producer is the lone one, that ends it and all that it carries.
func (l *link) fail(p *producer, send outbox.Send, fault outbox.Fault) {
	l.judge.Troubled(judge.Unsteady, l.cluster.index, 0)
	report := func(send outbox.Send, fault outbox.Fault) {
		for i := range send.Tickets {
			l.box.Failed(&send.Tickets[i], fault, 0, errSend, l.now)
		}
	}
	if report(send, fault); p != l.lone {
		for _, other := range p.batches {
			report(other, outbox.Bystander)
		}
		l.rebuild(send.Carrier)
	}
}

// produce appends a batch, or refuses all of it for one record.
func (c *cluster) produce(send outbox.Send) (refused, unanswered bool) {
	if slices.ContainsFunc(send.Entries, func(e outbox.Entry) bool { return c.refusedBy[numberOf(e)][c.index] }) {
		c.reach(faultRefusal)
		return true, false
	}
	source := judge.Live
	if send.Queue.Kind != outbox.Live {
		source = judge.Aside
	}
	for _, e := range send.Entries {
		c.append(message{number: numberOf(e), name: nameOf(e.Stamp, send.Queue.Partition), stamp: e.Stamp, timestamp: e.At}, source)
	}
	if unanswered = c.now < c.losingUntil && c.oneIn(3); unanswered {
		c.reach(faultLostAck)
	}
	return false, unanswered
}
