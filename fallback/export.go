package fallback

import (
	"context"
	"slices"

	"github.com/dualkafka/dualkafka/internal/store/directory"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
)

// Export visits the backlog of the given topics, or of all, until visit fails. It goes partition by partition, in
// the order of the stamps, and holds only a few MiB in memory. Dead letters are no part of the backlog.
//
// Of a live directory it visits what was on disk when it began, less what the writer lets go of before its turn.
// If a writer has had to pass over damaged records of those topics, it ends with ErrDamaged.
func Export(ctx context.Context, dir string, topics []string, visit func(Record) error) error {
	return directory.Read(ctx, dir, func(v *directory.View) error { return export(ctx, v, topics, visit) })
}

func export(ctx context.Context, v *directory.View, topics []string, visit func(Record) error) error {
	for _, queues := range byPartition(v.Queues) {
		if len(topics) > 0 && !slices.Contains(topics, queues[0].Topic) {
			continue
		}
		err := v.Walk(ctx, queues, func(q outbox.QueueID, e outbox.Entry) error {
			r, err := unpack(v, q, e)
			if err != nil {
				return err
			}
			return visit(r)
		})
		if err != nil {
			return err
		}
	}
	return v.Unread(topics)
}
