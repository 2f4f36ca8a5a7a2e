package dualwrite

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/base/wake"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/broker/model"
	"github.com/dualkafka/dualkafka/internal/codec/header"
	"github.com/dualkafka/dualkafka/internal/codec/record"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
)

// A small record is packed in one of these, and the outbox copies it from there.
var packingBuffers = sync.Pool{New: func() any { return new([outbox.CopiedBytes]byte) }}

// Produce accepts a copy of msg, and later calls done with its receipt. Records of one partition are delivered in
// the order that they were accepted.
//
// As in the binding, kafka.PartitionAny asks for routing and any other partition, 0 included, is taken as given.
// A stamp that msg already carries is replaced. See SetID for a record that may be produced twice.
//
// A record for a topic or a partition that no cluster has gets ErrUnknownTopic for its receipt, after five seconds.
//
// The context covers only the wait for room. If Produce returns an error the record was not accepted; if it returns
// nil, done is called exactly once. Callbacks run one at a time on the writer's own goroutine: keep them short, and
// do not wait for the writer in one. done may be nil.
func (w *Writer) Produce(ctx context.Context, msg *kafka.Message, done func(Receipt, error)) error {
	if msg == nil || msg.TopicPartition.Topic == nil {
		return fmt.Errorf("%w: it has no topic", ErrInvalidRecord)
	}
	topic, partition := *msg.TopicPartition.Topic, msg.TopicPartition.Partition
	headers := make([]model.Header, 0, 8)
	for _, h := range msg.Headers {
		headers = append(headers, model.Header(h))
	}
	r := model.Record{Key: msg.Key, Value: msg.Value, Headers: headers, Timestamp: msg.Timestamp}
	if err := w.check(topic, partition, &r); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if size := len(msg.Key) + len(msg.Value); size >= worthScreening {
		if err := w.screen(topic, size); err != nil {
			return err
		}
	}
	return w.produce(ctx, topic, partition, &r, done)
}

// produce is for a record that has been checked.
func (w *Writer) produce(ctx context.Context, topic string, partition int32, r *model.Record, done func(Receipt, error)) error {
	now := time.Now()
	buffer := packingBuffers.Get().(*[outbox.CopiedBytes]byte)
	defer packingBuffers.Put(buffer)
	entry := outbox.Entry{Partition: partition, Data: record.Append(buffer[:0], r, now)}
	for {
		err := w.offer(ctx, topic, entry, done, now)
		switch {
		case !errors.Is(err, errWait):
			return err
		case w.opts.Strategy == Drop:
			w.mu.Lock()
			w.dropped++
			w.mu.Unlock()
			return fmt.Errorf("%w: topic %q: %w", ErrFull, topic, err)
		case wake.Sleep(ctx, pollInterval) != nil:
			return fmt.Errorf("%w: topic %q: %w: %w", ErrFull, topic, err, ctx.Err())
		}
		now = time.Now()
	}
}

// offer has an entry admitted, waiting for room unless the strategy is Drop.
func (w *Writer) offer(ctx context.Context, topic string, entry outbox.Entry, done func(Receipt, error), now time.Time) error {
	w.mu.Lock()
	var err error
	if w.waiting > 0 && !w.shut {
		err = ErrFull // no overtaking: small records would starve a large one
	} else {
		err = w.admit(topic, entry, done, now)
	}
	wait := errors.Is(err, ErrFull) && w.opts.Strategy != Drop
	if wait {
		w.waiting++
	} else if errors.Is(err, ErrFull) {
		w.dropped++
		err = w.whyFull()
	}
	w.unlock()
	if !wait {
		return err
	}
	return w.awaitRoom(ctx, func() error { return w.admit(topic, entry, done, time.Now()) })
}

// worthScreening is the size from which a record that is about to be turned away is not copied first.
const worthScreening = 32 << 10

// screen refuses what the topic's settings rule out for a record of that size.
func (w *Writer) screen(topic string, size int) (err error) {
	w.step(func(o *outbox.Outbox, now outbox.Time) {
		if why := o.Screen(topic, size, now); why != outbox.None {
			err = rejection(why, topic, kafka.PartitionAny)
		}
	})
	return err
}

// admit offers the outbox an entry. The caller holds w.mu.
func (w *Writer) admit(topic string, entry outbox.Entry, done func(Receipt, error), now time.Time) error {
	if w.shut {
		return ErrClosed
	}
	// This goes by the wall clock, which other writers share, and is set under the lock so that it follows the seqs.
	w.writerTime = max(w.writerTime, time.Duration(now.UnixNano()))
	header.SetTime(record.Fields(entry.Data), w.writerTime)
	entry.At = w.clock.At(now)
	if why := w.outbox.Append(topic, entry, w.receipts.nextToken()); why != outbox.None {
		return rejection(why, topic, entry.Partition)
	}
	w.receipts.expect(done, entry.At)
	return nil
}

// awaitRoom waits its turn, then calls admit, holding w.mu, whenever there may be room.
func (w *Writer) awaitRoom(ctx context.Context, admit func() error) (err error) {
	defer func() {
		w.mu.Lock()
		defer w.unlock()
		w.waiting--
		if errors.Is(err, ErrFull) {
			err = fmt.Errorf("%w: %w", w.whyFull(), ctx.Err())
		}
	}()
	select {
	case w.line <- struct{}{}:
		defer func() { <-w.line }()
	case <-ctx.Done():
		return ErrFull
	}
	for {
		w.mu.Lock()
		err := admit()
		w.unlock()
		if !errors.Is(err, ErrFull) {
			return err
		}
		select {
		case <-w.room:
		case <-w.closing:
		case <-ctx.Done():
			return ErrFull
		}
	}
}

// whyFull names the limit that keeps memory from being freed. The caller holds w.mu.
func (w *Writer) whyFull() error {
	full := fmt.Errorf("%w: MaxMemory (%d bytes) is taken by records and receipts that are not settled", ErrFull, w.opts.MaxMemory)
	if err := w.spiller.problem(); err != nil && outbox.Strategy(w.opts.Strategy).Spills() {
		return fmt.Errorf("%w, and %w", full, err)
	}
	return full
}

// check refuses what can be refused before stamping, so that the refusal leaves no gap.
func (w *Writer) check(topic string, partition int32, msg *model.Record) error {
	if err := client.CheckTopic(topic); err != nil {
		return fmt.Errorf("%w: %w", ErrInvalidRecord, err)
	}
	if partition < kafka.PartitionAny {
		return fmt.Errorf("%w: topic %q can have no partition %d", ErrInvalidRecord, topic, partition)
	}
	// The binding takes timestamps through UnixNano, which ends in 2262.
	if t := msg.Timestamp; !t.IsZero() && (t.Unix() < 0 || t.Unix() >= math.MaxInt64/int64(time.Second)) {
		return fmt.Errorf("%w: its timestamp, %v, is not between 1970 and 2262", ErrInvalidRecord, t.UTC().String()) // t would put the headers on the heap
	}
	for _, h := range msg.Headers {
		if strings.IndexByte(h.Key, 0) >= 0 {
			return fmt.Errorf("%w: librdkafka would cut the header key %q at its zero byte", ErrInvalidRecord, h.Key)
		}
	}
	if err := checkID(msg); err != nil {
		return err
	}
	if size := record.WireSize(msg); size > w.maxRecord {
		return fmt.Errorf("%w: %d bytes with its stamp, for topic %q, and message.max.bytes is %d", ErrTooLarge, size, topic, w.maxRecord)
	}
	return nil
}
