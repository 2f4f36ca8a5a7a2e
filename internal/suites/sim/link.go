package sim

import (
	"errors"
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/internal/testkit/judge"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
)

// A link feeds one cluster for a writer.
type link struct {
	*writer
	cluster      *cluster
	replacements int    // of the cluster, as last surveyed
	topicID      string // likewise
	surveyor     task
	lost         bool
	confirmedAt  time.Duration

	producers [2]*producer // nil while one is being replaced
}

// A producer sends its batches in order, and tries each until the cluster answers.
type producer struct{ batches []outbox.Send }

var errSend = errors.New("the batch failed")

func newLink(w *writer, c *cluster) *link {
	l := &link{writer: w, cluster: c, producers: [2]*producer{{}, {}}}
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
	for kind, broken := range wake.Rebuild[c] {
		if broken {
			l.rebuild(outbox.ProducerKind(kind))
		}
	}
	if wake.Send[c] {
		for _, send := range l.box.NextSends(c, new(outbox.SendBuffer), l.now) {
			l.hand(send)
		}
	}
}

func (l *link) survey() {
	c, began := l.cluster.index, l.now
	questions := l.box.Questions(c, l.now)
	var id string
	var replacements int
	var answer outbox.Answer
	l.cluster.call(&l.process, whichever, requestTimeout, func() {
		id, replacements, answer = l.cluster.identity().ClusterID, l.cluster.replacements, l.cluster.answer()
	}, func(ok bool) {
		interval := 250 * time.Millisecond
		switch {
		case l.abandoned:
			return
		case ok:
			l.replacements, l.lost = replacements, false
			if len(questions) > 0 {
				l.noteEmptied(answer.ID)
			}
			l.box.Identify(c, id, l.now)
			l.box.SetReachable(c, true, l.now)
			for _, q := range questions {
				l.box.Answered(c, q.Topic, answer, began, l.now)
			}
			if !slices.ContainsFunc(questions, func(q outbox.Question) bool { return q.Urgent || q.Owed && answer.Err != nil }) {
				interval = 2 * time.Second
			}
		case l.confirmedAt < began:
			if !l.lost && l.dir.cfg.Strategy == outbox.Spool {
				l.rebuild(outbox.Gapless)
				l.rebuild(outbox.Exact)
			}
			l.lost = true
			l.box.SetReachable(c, false, l.now)
		}
		l.surveyor.rest(interval)
		l.react()
	})
}

// rebuild replaces a producer. The batch that it has on the wire may still land.
func (l *link) rebuild(kind outbox.ProducerKind) {
	if l.producers[kind] == nil {
		return
	}
	l.producers[kind].batches, l.producers[kind] = nil, nil
	l.after(l.between(0, 250*time.Millisecond), func() {
		if !l.abandoned {
			l.producers[kind] = &producer{}
			l.box.Rewind(l.cluster.index, kind, l.now)
			l.react()
		}
	})
}

func (l *link) hand(send outbox.Send) {
	p := l.producers[send.Producer]
	if p != nil && len(send.Entries) == 0 {
		l.box.Loaded(&send, l.dir.read(send.Span), nil, l.now)
	}
	if p == nil || len(send.Entries) == 0 {
		return
	}
	if _, synced := l.dir.entries[slot{send.Queue, send.From + uint64(len(send.Entries)) - 1}]; !synced && l.dir.cfg.Strategy == outbox.Journal {
		l.judge.Fail("P6", "run %d has a journal, and sends what it has not synced", l.run)
	}
	p.batches = append(p.batches, send)
	if len(p.batches) == 1 {
		l.transmit(p, l.replacements)
	}
}

// A result is a cluster's answer to a batch.
type result struct {
	refusal
	// replaced says that the producer knows only the cluster that was there before.
	replaced, noPartition, unanswered bool
}

// transmit sends a producer's first batch.
func (l *link) transmit(p *producer, replacements int) {
	if len(p.batches) == 0 {
		return
	}
	send, c := p.batches[0], l.cluster
	if l.now < c.readOnlyUntil { // as below min.insync.replicas, which librdkafka waits out
		l.after(c.readOnlyUntil-l.now, func() { l.transmit(p, replacements) })
		return
	}
	var r result
	c.call(&l.process, whichever, noTimeout, func() {
		r.replaced = replacements != c.replacements
		if !r.replaced {
			r = c.produce(send)
		}
	}, func(ok bool) {
		if len(p.batches) == 0 || l.abandoned {
			return
		}
		ok = ok && !r.replaced
		if !ok && replacements == l.replacements {
			if !l.lost {
				l.surveyor.ring()
			}
			l.after(200*time.Millisecond, func() { l.transmit(p, replacements) })
			return
		}
		p.batches = p.batches[1:]
		switch {
		case r.refusal != nil:
			l.fail(p, send, outbox.Refused, r.refusal)
		case r.noPartition:
			l.fail(p, send, outbox.Outage, nil)
		case r.unanswered || !ok:
			l.fail(p, send, pick(&l.schedule, outbox.Aborted, outbox.Outage), nil)
		default:
			half := len(send.Entries) / 2 // librdkafka may cut a run in two
			l.box.Confirmed(send.Ticket, 0, half, l.now)
			l.box.Confirmed(send.Ticket, half, len(send.Entries)-half, l.now)
			l.confirmedAt = l.now
		}
		l.transmit(p, l.replacements)
		l.react()
	})
}

// fail reports a batch. That ends the gapless producer, and all that it carries.
func (l *link) fail(p *producer, send outbox.Send, fault outbox.Fault, codes refusal) {
	// A refusal may end the gapless producer once. From then on the good records must keep their deadlines.
	if fault != outbox.Refused || send.Producer == outbox.Gapless {
		l.judge.Troubled(judge.Unsteady, l.cluster.index, 0)
	}
	if codes == nil {
		l.box.Failed(send.Ticket, 0, len(send.Entries), fault, 0, errSend, l.now)
	}
	for first, end := 0, 0; first < len(codes); first = end {
		for end < len(codes) && codes[end] == codes[first] {
			end++
		}
		if codes[first] == 0 {
			l.box.Failed(send.Ticket, first, end-first, outbox.Aborted, 0, errSend, l.now)
		} else {
			l.box.Failed(send.Ticket, first, end-first, fault, codes[first], errSend, l.now)
		}
	}
	if send.Producer == outbox.Gapless {
		for _, other := range p.batches {
			l.box.Failed(other.Ticket, 0, len(other.Entries), outbox.Aborted, 0, errSend, l.now)
		}
		l.rebuild(send.Producer)
	}
}

// produce appends a batch, or refuses all of it for one record.
func (c *cluster) produce(send outbox.Send) (r result) {
	r.noPartition = int(send.Queue.Partition) >= c.width
	if r.noPartition {
		return r
	}
	r.refusal = c.refuse(send.Entries)
	if r.refusal != nil {
		c.reach(faultRefusal)
		return r
	}
	source := judge.Live
	if send.Queue.Kind != outbox.Live {
		source = judge.Aside
	}
	for _, e := range send.Entries {
		number := numberOf(e)
		given := &c.records[number]
		c.append(message{
			number: number, name: nameOf(e.Stamp, send.Queue.Partition), stamp: e.Stamp, timestamp: given.accepted, written: given.written, id: given.id(),
		}, source)
	}
	r.unanswered = c.now < c.losingUntil && c.oneIn(3)
	if r.unanswered {
		c.reach(faultLostAck)
	}
	return r
}
