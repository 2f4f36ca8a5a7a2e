package dualwrite

import (
	"context"
	"fmt"
	"slices"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/base/histogram"
	"github.com/dualkafka/dualkafka/internal/base/problems"
	"github.com/dualkafka/dualkafka/internal/base/wake"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// A Receipt says where a record was safe at the moment that it reached its ack level. Other copies follow.
//
// A record can be safe on disk before it is routed, as when its topic was never seen and no cluster answers. Its
// receipt then has no Stamp, and its Partition is kafka.PartitionAny or the one asked for. A record whose partition
// later disappears from every cluster is routed again, and gets another stamp than its receipt has.
type Receipt struct {
	Topic     string
	Partition int32
	Stamp     stamp.Stamp

	InA, InB, InFallback bool
}

// The dispatcher runs the callbacks of Produce. The writer's mutex guards its slices and counts.
type dispatcher struct {
	w      *Writer
	wake   wake.Signal
	finish chan struct{} // closed once the last outcome is out
	done   chan struct{}

	slots    []pending // indexed by token
	free     []outbox.Token
	accepted uint64
	settled  uint64 // those whose callback has returned
	flushes  []*flush
	times    histogram.Histogram // that those took
}

type pending struct {
	callback func(Receipt, error)
	number   uint64 // counts accepted records, from 1
	at       outbox.Time
}

type flush struct {
	upTo, left uint64
	done       chan struct{}
}

func newDispatcher(w *Writer) *dispatcher {
	return &dispatcher{w: w, wake: wake.New(), finish: make(chan struct{}), done: make(chan struct{})}
}

// nextToken returns the token that the next expect will use.
func (d *dispatcher) nextToken() outbox.Token {
	if len(d.free) == 0 {
		d.free, d.slots = append(d.free, outbox.Token(len(d.slots))), append(d.slots, pending{})
	}
	return d.free[len(d.free)-1]
}

func (d *dispatcher) expect(callback func(Receipt, error), at outbox.Time) {
	token := d.nextToken()
	d.accepted++
	d.free, d.slots[token] = d.free[:len(d.free)-1], pending{callback, d.accepted, at}
}

func (d *dispatcher) run() {
	defer close(d.done)
	var outcomes []outbox.Outcome
	var due []pending
	for last := false; !last; {
		select {
		case <-d.wake:
		case <-d.finish:
			last = true
		}
		d.w.mu.Lock()
		outcomes = d.w.outbox.TakeOutcomes(outcomes)
		due = d.claim(outcomes, due[:0])
		d.w.unlock()
		dueAt := d.w.clock.Now()

		for i := range outcomes {
			d.deliver(&outcomes[i], due[i].callback)
		}

		d.w.mu.Lock()
		d.w.outbox.Release(len(outcomes))
		d.count(due, dueAt)
		d.w.unlock()
		clear(outcomes)
		clear(due)
	}
}

func (d *dispatcher) claim(outcomes []outbox.Outcome, due []pending) []pending {
	for i := range outcomes {
		var p pending
		if token := outcomes[i].Token; token != outbox.NoToken {
			p, d.slots[token], d.free = d.slots[token], pending{}, append(d.free, token)
		}
		due = append(due, p)
	}
	return due
}

func (d *dispatcher) deliver(out *outbox.Outcome, callback func(Receipt, error)) {
	receipt := Receipt{
		Topic: out.Topic, Partition: out.Partition, Stamp: out.Stamp,
		InA: out.InCluster[cluster.A], InB: out.InCluster[cluster.B], InFallback: out.OnDisk,
	}
	var err error
	switch {
	case out.Dead != nil:
		err = refusal(out.Dead)
		if notify := d.w.opts.Events.DeadLetter; notify != nil {
			notify(DeadLetter{out.Topic, out.Partition, out.Stamp, out.Dead.Acknowledged, err})
		}
	case out.Rejected != outbox.None:
		err = rejection(out.Rejected, out.Topic, out.Partition)
	case out.Abandoned && out.OnDisk:
		err = fmt.Errorf("%w: the record is only in the fallback, and is sent by a later replay", ErrClosed)
	case out.Abandoned:
		err = fmt.Errorf("%w: the record did not reach ack level %s, and may or may not arrive", ErrClosed, d.w.opts.Ack)
	}
	if callback != nil {
		callback(receipt, err)
	}
}

func refusal(letter *outbox.DeadLetter) error {
	var reasons problems.List
	for c, code := range letter.Codes {
		if code != 0 {
			reasons.Addf("cluster %s: %w", cluster.Name(c), kafka.NewError(kafka.ErrorCode(code), "", false))
		}
	}
	return fmt.Errorf("topic %q, partition %d: %w", letter.Topic, letter.Partition, reasons.Wrap(ErrRefused))
}

// count notes the callbacks that have returned, and ends each Flush that waited for no others.
func (d *dispatcher) count(returned []pending, dueAt outbox.Time) {
	for _, p := range returned {
		if p.number == 0 {
			continue
		}
		d.settled++
		d.times.Add(dueAt - p.at)
		for _, f := range d.flushes {
			if p.number <= f.upTo {
				f.left--
				if f.left == 0 {
					close(f.done)
				}
			}
		}
	}
}

// Flush waits until every record accepted before the call has had its callback. It returns nil even if some of
// those got an error.
func (w *Writer) Flush(ctx context.Context) error {
	d := w.receipts
	w.mu.Lock()
	f := &flush{upTo: d.accepted, left: d.accepted - d.settled, done: make(chan struct{})}
	if f.left == 0 {
		w.mu.Unlock()
		return nil
	}
	d.flushes = append(d.flushes, f)
	w.mu.Unlock()

	select {
	case <-f.done:
	case <-ctx.Done():
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	d.flushes = slices.DeleteFunc(d.flushes, func(other *flush) bool { return other == f })
	if f.left > 0 {
		return fmt.Errorf("%d records have no receipt yet: %w", f.left, ctx.Err())
	}
	return nil
}
