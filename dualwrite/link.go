package dualwrite

import (
	"bytes"
	"context"
	"errors"
	"runtime"
	"strconv"
	"sync"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/client"
	"github.com/dualkafka/dualkafka/internal/outbox"
	"github.com/dualkafka/dualkafka/internal/record"
	"github.com/dualkafka/dualkafka/internal/wake"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

type producer = client.Producer[outbox.Ticket]

// A link feeds one cluster.
type link struct {
	w      *Writer
	name   cluster.Name
	target client.Target

	carriers [2]*carrier // indexed by outbox.Carrier
	// lone carries suspect records one at a time, and the surveys.
	lone client.Renewable[*producer]

	send     wake.Signal
	resurvey wake.Signal
	surveyed chan struct{} // closed after the first survey, whatever its result
	tasks    sync.WaitGroup

	// Guarded by the writer's mutex.
	id        string
	err       error // why the cluster is down
	fatal     error // what ended the last carrier, until a later one delivers
	confirmed outbox.Time
}

func newLink(w *Writer, name cluster.Name, cfg cluster.Config) (*link, error) {
	l := &link{w: w, name: name, send: wake.New(), resurvey: wake.New(), surveyed: make(chan struct{})}
	l.target = client.Target{Config: cfg, Log: w.opts.Logger.With("cluster", name), OnDown: l.resurvey.Ring}
	err := l.renewLone()
	if err != nil {
		return nil, err
	}
	for role := range l.carriers {
		l.carriers[role] = &carrier{link: l, role: outbox.Carrier(role), rebuild: wake.New()}
	}
	// The quarantine is built when it is first needed.
	main := l.carriers[outbox.Main]
	if main.producer, err = main.build(); err != nil {
		l.lone.Close()
		return nil, err
	}
	return l, nil
}

func (l *link) renewLone() error {
	return l.lone.Set(client.NewProducer(l.target, client.ProducerOptions[outbox.Ticket]{
		Lone:      true,
		OnReports: l.report,
		OnFatal:   func(error) {}, // only idempotence raises fatal errors
	}))
}

// discard closes a link that was never run.
func (l *link) discard() {
	l.tasks.Go(l.lone.Close)
	l.carriers[outbox.Main].producer.Close()
	l.tasks.Wait()
}

func (l *link) rebuildAll() {
	for _, c := range l.carriers {
		c.rebuild.RingIf(c.producer != nil)
	}
}

func (l *link) run(ctx context.Context) {
	l.tasks.Go(func() { l.surveyUntil(ctx) })
	for _, c := range l.carriers {
		l.tasks.Go(func() { c.run(ctx) })
		l.tasks.Go(func() { l.target.RenewUntil(ctx, "carrier", c.stranded, func() error { c.rebuild.Ring(); return nil }) })
	}
	l.tasks.Go(func() { l.target.RenewUntil(ctx, "lone", func() bool { return l.lone.Get().Stranded() }, l.renewLone) })
	// librdkafka's copies come from the C heap of whichever thread makes them, and each thread's stays at its peak.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var sends []outbox.Send
	for ctx.Err() == nil {
		// Taken together with the sends: those of a flight that has been voided must not reach its successor.
		var producers [2]*producer
		l.w.step(func(o *outbox.Outbox, now outbox.Time) {
			sends = o.NextSends(int(l.name), sends, now)
			for _, send := range sends {
				c := l.carriers[send.Carrier]
				producers[c.role] = c.producer
				c.rebuild.RingIf(c.producer == nil && !c.rebuilding && !send.Alone)
			}
		})
		for i := range sends {
			if send := &sends[i]; send.Alone {
				l.hand(send, l.lone.Get())
			} else if p := producers[send.Carrier]; p != nil {
				l.hand(send, p)
			}
		}
		clear(sends)
		sends = sends[:0]
		select {
		case <-l.send:
		case <-ctx.Done():
		}
	}
	l.lone.Close()
	l.tasks.Wait()
	l.lone.Wait()
}

// hand gives a Send to librdkafka, reading its entries from disk first if need be.
func (l *link) hand(send *outbox.Send, p *producer) {
	if send.Entries == nil && !l.load(send) {
		return
	}
	var header stampText
	queued, err := p.Send(len(send.Entries), func(i int, m *kafka.Message) error {
		entry := &send.Entries[i]
		m.TopicPartition = kafka.TopicPartition{Topic: &send.Queue.Topic, Partition: send.Queue.Partition}
		m.Opaque = &send.Tickets[i]
		err := record.Unpack(entry.Data, m)
		m.Headers = append(m.Headers, kafka.Header{Key: stamp.Header, Value: header.of(entry.Stamp)})
		return err
	})
	if err != nil && (send.Alone || !errors.Is(err, client.ErrClosed)) { // a Rewind follows a closed carrier
		l.report([]client.Report[outbox.Ticket]{{Ticket: &send.Tickets[queued], Err: err}})
	}
}

// A stampText formats stamps into one buffer. Those of a Send seldom differ in more than their seq.
type stampText struct {
	stream stamp.Stamp // with no Seq
	prefix []byte
}

func (t *stampText) of(s stamp.Stamp) []byte {
	if stream := (stamp.Stamp{Producer: s.Producer, Epoch: s.Epoch, Run: s.Run}); stream != t.stream {
		text := s.Append(make([]byte, 0, stamp.MaxLen))
		t.stream, t.prefix = stream, text[:bytes.LastIndexByte(text, ':')+1]
	}
	return strconv.AppendUint(t.prefix, s.Seq, 10)
}

func (l *link) load(send *outbox.Send) (ok bool) {
	entries, err := l.w.spiller.store.Read(send.Span)
	l.w.step(func(o *outbox.Outbox, now outbox.Time) {
		if o.Loaded(send, entries, err, now) && err != nil {
			l.w.spiller.readFailed(err)
		}
	})
	return send.Entries != nil
}

func (l *link) report(reports []client.Report[outbox.Ticket]) {
	l.w.step(func(o *outbox.Outbox, now outbox.Time) {
		for _, r := range reports {
			if r.Err != nil {
				code := client.Code(r.Err)
				o.Failed(r.Ticket, faultOf(code), int(code), r.Err, now)
				continue
			}
			o.Confirmed(r.Ticket, now)
			l.confirmed, l.fatal = now, nil
		}
	})
}
