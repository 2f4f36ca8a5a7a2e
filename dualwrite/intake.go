package dualwrite

import (
	"context"
	"iter"
	"time"

	"github.com/dualkafka/dualkafka/internal/base/private"
	"github.com/dualkafka/dualkafka/internal/broker/model"
	"github.com/dualkafka/dualkafka/internal/codec/record"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
)

type writerPart = private.Part[intake] //nolint:unused // See its field.

// An intake is a Writer as the gateway uses it: for clients that send whole batches, and route them themselves.
type intake struct{ w *Writer }

// Check returns what Produce would hold against any record of a batch, so that none of them is accepted.
func (in intake) Check(topic string, partition int32, records iter.Seq[*model.Record]) error {
	var bound int
	var largest []byte
	for r := range records {
		if err := in.w.check(topic, partition, r); err != nil {
			return err
		}
		if size := record.Size(r); size > bound {
			bound, largest = size, record.Append(largest[:0], r, time.Now())
		}
	}
	return in.w.screen(topic, len(largest))
}

// Produce is the Writer's, for a record of a batch that has been checked.
func (in intake) Produce(ctx context.Context, topic string, partition int32, r *model.Record, done func(Receipt, error)) error {
	return in.w.produce(ctx, topic, partition, r, done)
}

// Layouts has the clusters asked about some topics, and waits for the answers until the context ends. create lets a
// broker create those that it lacks.
func (in intake) Layouts(ctx context.Context, topics []string, create bool) []outbox.Layout {
	since := in.w.clock.Now()
	in.w.step(func(o *outbox.Outbox, now outbox.Time) {
		for _, topic := range topics {
			o.Ask(topic, create, now)
		}
	})
	layouts := make([]outbox.Layout, len(topics))
	in.w.poll(ctx, func(o *outbox.Outbox, _ outbox.Time) bool {
		final := true
		for i, topic := range topics {
			layouts[i] = o.Layout(topic, since)
			final = final && layouts[i].Final
		}
		return final
	})
	return layouts
}

// Layout returns what is known of a topic now.
func (in intake) Layout(topic string) (layout outbox.Layout) {
	in.w.step(func(o *outbox.Outbox, _ outbox.Time) { layout = o.Layout(topic, 0) })
	return layout
}

// Counts returns the partition counts that the directory has.
func (in intake) Counts() (counts map[string]int32) {
	in.w.step(func(o *outbox.Outbox, _ outbox.Time) { counts = o.Counts() })
	return counts
}
