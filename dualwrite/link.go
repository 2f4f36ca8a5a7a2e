package dualwrite

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/client"
	"github.com/dualkafka/dualkafka/internal/outbox"
	"github.com/dualkafka/dualkafka/internal/record"
	"github.com/dualkafka/dualkafka/internal/wake"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// rebuildInterval keeps a producer that fails at once from being rebuilt in a tight loop.
const rebuildInterval = 250 * time.Millisecond

type producer = client.Producer[outbox.Ticket]

// A link feeds one cluster.
type link struct {
	w      *Writer
	name   cluster.Name
	target client.Target

	// main carries the traffic. It is gapless, so any failure ends it and it is rebuilt from the cursors.
	main    *producer
	builtAt time.Time
	broken  atomic.Bool
	// lone carries suspect records one at a time, and the surveys.
	lone *producer

	send     wake.Signal
	resurvey wake.Signal
	surveyed chan struct{} // closed after the first survey, whatever its result
	tasks    sync.WaitGroup

	// Guarded by the writer's mutex.
	id        string
	err       error // why the cluster is down
	fatal     error // what ended the last main producer, until a later one delivers
	confirmed outbox.Time
}

func newLink(w *Writer, name cluster.Name, cfg cluster.Config) (*link, error) {
	l := &link{w: w, name: name, send: wake.New(), resurvey: wake.New(), surveyed: make(chan struct{})}
	l.target = client.Target{Config: cfg, Log: w.opts.Logger.With("cluster", name), OnDown: l.resurvey.Ring}
	var err error
	l.lone, err = client.NewProducer(l.target, client.ProducerOptions[outbox.Ticket]{
		Lone:      true,
		OnReports: l.report,
		OnFatal:   func(error) {}, // only idempotence raises fatal errors
	})
	if err != nil {
		return nil, err
	}
	if err := l.build(); err != nil {
		l.lone.Close()
		return nil, err
	}
	return l, nil
}

func (l *link) build() (err error) {
	l.builtAt = time.Now()
	l.main, err = client.NewProducer(l.target, client.ProducerOptions[outbox.Ticket]{
		OnReports: l.report,
		OnFatal: func(err error) {
			l.w.step(func(*outbox.Outbox, outbox.Time) { l.fatal = err })
			l.breakMain()
		},
	})
	return err
}

func (l *link) breakMain() {
	l.broken.Store(true)
	l.send.Ring()
}

func (l *link) run(ctx context.Context) {
	l.tasks.Go(func() { l.surveyUntil(ctx) })
	var sends []outbox.Send
	for ctx.Err() == nil {
		if l.broken.Load() {
			l.rebuild(ctx)
			continue
		}
		sends = sends[:0]
		l.w.step(func(o *outbox.Outbox, now outbox.Time) { sends = o.NextSends(int(l.name), sends, now) })
		for i := range sends {
			l.hand(&sends[i])
		}
		clear(sends)
		select {
		case <-l.send:
		case <-ctx.Done():
		}
	}
	if l.main != nil {
		l.tasks.Go(l.main.Close)
	}
	l.lone.Close()
	l.tasks.Wait()
}

// rebuild replaces the main producer. The old one's last reports come first, because they name the suspects.
func (l *link) rebuild(ctx context.Context) {
	if old := l.main; old != nil {
		old.Purge()
		l.tasks.Go(old.Close)
		l.main = nil
	}
	select {
	case <-time.After(rebuildInterval - time.Since(l.builtAt)):
	case <-ctx.Done():
		return
	}
	l.w.step(func(o *outbox.Outbox, _ outbox.Time) {
		l.broken.Store(false)
		o.Rewind(int(l.name))
	})
	if err := l.build(); err != nil {
		l.w.step(func(*outbox.Outbox, outbox.Time) { l.fatal = fmt.Errorf("creating a producer: %w", err) })
		l.broken.Store(true)
	}
}

// hand gives a Send to librdkafka, reading its entries from disk first if need be.
func (l *link) hand(send *outbox.Send) {
	if send.Entries == nil && !l.load(send) {
		return
	}
	p := l.main
	if send.Alone {
		p = l.lone
	}
	value := make([]byte, 0, stamp.MaxLen)
	queued, err := p.Send(len(send.Entries), func(i int, m *kafka.Message) error {
		entry := &send.Entries[i]
		m.TopicPartition = kafka.TopicPartition{Topic: &send.Queue.Topic, Partition: send.Queue.Partition}
		m.Opaque = &send.Tickets[i]
		err := record.Unpack(entry.Data, m)
		m.Headers = append(m.Headers, kafka.Header{Key: stamp.Header, Value: entry.Stamp.Append(value)})
		return err
	})
	if err != nil {
		l.report([]client.Report[outbox.Ticket]{{Ticket: &send.Tickets[queued], Err: err}})
	}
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
		sound := true
		for _, r := range reports {
			if r.Err != nil {
				code := client.Code(r.Err)
				sound = o.Failed(r.Ticket, faultOf(code), int(code), r.Err, now) && sound
				continue
			}
			sound = o.Confirmed(r.Ticket, now) && sound
			l.confirmed, l.fatal = now, nil
		}
		if !sound {
			l.breakMain()
		}
	})
}
