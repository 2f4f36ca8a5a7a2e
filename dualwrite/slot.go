package dualwrite

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dualkafka/dualkafka/internal/base/wake"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
)

const (
	// A producer is not replaced before it is this old. The time doubles, up to the most, for as long as no producer
	// can be had: a broker logs each attempt, and each costs connections and a login.
	leastRebuildInterval = 250 * time.Millisecond
	mostRebuildInterval  = 8 * time.Second
	// provenAfter is how long an idle producer must live to show that it was given an id.
	provenAfter = 3 * time.Second
)

// A producer is a client.Producer or a client.Batcher.
type producer interface {
	Send(client.Run[*outbox.Ticket]) (queued int, err error)
	Stalled() []client.Partition
	Judge([]client.Partition, client.Leaders) client.Verdict
	Retire()
	Close()
}

// A slot keeps a producer of one kind in service. Each one's successor starts from the cursors.
type slot struct {
	link    *link
	kind    outbox.ProducerKind
	rebuild wake.Signal

	// Guarded by the writer's mutex.
	producer producer // nil while it is being replaced
	builtAt  time.Time
	fatal    error         // what ended the last producer, until a later one works
	interval time.Duration // from builtAt to the next build
}

func newSlot(l *link, kind outbox.ProducerKind) (s *slot, err error) {
	s = &slot{link: l, kind: kind, rebuild: wake.New(), builtAt: time.Now(), interval: leastRebuildInterval}
	s.producer, err = s.build()
	return s, err
}

func (s *slot) build() (producer, error) {
	opts := client.ProducerOptions[*outbox.Ticket]{NoCreate: true, OnReports: s.report, OnFatal: s.fail}
	if s.kind == outbox.Exact {
		return client.NewBatcher(s.link.target, opts), nil
	}
	return client.NewProducer(s.link.target, opts)
}

func (s *slot) report(reports []client.Report[*outbox.Ticket]) {
	s.link.w.step(func(o *outbox.Outbox, now outbox.Time) {
		for _, r := range reports {
			if code := client.Code(r.Err); r.Err != nil {
				o.Failed(r.Tag, r.First, r.Count, faultOf(code), int(code), r.Err, now)
				continue
			}
			o.Confirmed(r.Tag, r.First, r.Count, now)
			s.link.confirmed, s.fatal, s.interval = now, nil, leastRebuildInterval
		}
	})
}

func (s *slot) fail(err error) {
	s.link.w.mu.Lock()
	defer s.link.w.mu.Unlock()
	s.fatal = err
	if s.unavailable() {
		s.interval = min(2*s.interval, mostRebuildInterval)
	}
	s.rebuild.Ring()
}

var errNoProducer = errors.New("a producer cannot be created")

// unavailable reports whether the last producer was never of any use. The caller holds the writer's mutex.
func (s *slot) unavailable() bool {
	return errors.Is(s.fatal, client.ErrNoProducerID) || errors.Is(s.fatal, errNoProducer)
}

// prove notices a producer that has turned out to work, with nothing to send. The caller holds the writer's mutex.
func (s *slot) prove() {
	if s.producer != nil && s.link.err == nil && s.unavailable() && len(s.rebuild) == 0 && time.Since(s.builtAt) > provenAfter {
		s.fatal, s.interval = nil, leastRebuildInterval
	}
}

func (s *slot) run(ctx context.Context) {
	for {
		select {
		case <-s.rebuild:
			s.replace(ctx)
		case <-ctx.Done():
			if s.producer != nil {
				s.producer.Close()
			}
			return
		}
	}
}

func (s *slot) replace(ctx context.Context) {
	l := s.link
	l.w.mu.Lock()
	old, due := s.producer, s.builtAt.Add(s.interval)
	s.producer = nil
	l.w.mu.Unlock()
	if old != nil {
		old.Retire() // its last reports say what ended it
		l.tasks.Go(old.Close)
	}
	if wake.Sleep(ctx, time.Until(due)) != nil {
		return
	}

	s.rebuild.Clear() // the old producer's failures are all answered by this
	p, err := s.build()
	l.w.mu.Lock()
	s.builtAt = time.Now()
	if err == nil {
		s.producer = p
		l.w.outbox.Rewind(int(l.name), s.kind, l.w.clock.Now())
	}
	l.w.unlock()
	if err != nil {
		s.fail(fmt.Errorf("%w: %w", errNoProducer, err))
	}
}
