package fallback

import (
	"context"
	"errors"
	"slices"

	"github.com/dualkafka/dualkafka/internal/backlog"
	"github.com/dualkafka/dualkafka/internal/outbox"
)

// Export visits the backlog of the given topics, or of all, until visit fails. It goes partition by partition, in
// the order of the stamps, and holds only a few MiB in memory. Dead letters are no part of the backlog.
func Export(ctx context.Context, dir string, topics []string, visit func(Record) error) (err error) {
	store, stored, err := backlog.OpenReadOnly(dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	return export(ctx, store, stored, topics, visit)
}

func export(ctx context.Context, store *backlog.Store, stored outbox.Stored, topics []string, visit func(Record) error) error {
	for _, queues := range byPartition(stored.Queues) {
		if len(topics) > 0 && !slices.Contains(topics, queues[0].Topic) {
			continue
		}
		err := store.Walk(queues, func(q outbox.QueueID, e outbox.Entry) error {
			if err := ctx.Err(); err != nil {
				return err
			}
			r, err := unpack(store, q, e)
			if err != nil {
				return err
			}
			return visit(r)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
