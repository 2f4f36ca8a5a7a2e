package directory

import (
	"context"
	"errors"

	"github.com/dualkafka/dualkafka/internal/backlog"
	"github.com/dualkafka/dualkafka/internal/control"
)

// maxRetryBytes bounds one commit of a retry, which has to hold its records in memory.
const maxRetryBytes = 64 << 20

// Remove retries or purges dead letters that were read from the directory, and counts those that were still there.
func Remove(ctx context.Context, dir string, r control.Removal) (found int, err error) {
	inSteps := func(step func() (control.Removed, error)) error {
		for len(r.IDs) > 0 {
			if err := ctx.Err(); err != nil {
				return err
			}
			removed, err := step()
			if err != nil {
				return err
			}
			r.IDs, found = r.IDs[removed.Seen:], found+removed.Found
		}
		return nil
	}
	err = Reach(ctx, dir, func(writer *control.Client, _ control.Status) error {
		return inSteps(func() (control.Removed, error) { return writer.Remove(ctx, r) })
	}, func() error {
		store, stored, err := backlog.Open(dir, backlog.Options(dir).Capacity)
		if err != nil {
			return err
		}
		return errors.Join(inSteps(func() (removed control.Removed, err error) {
			if r.Retry {
				removed.Seen, removed.Found, err = store.Retry(&stored, r.IDs, maxRetryBytes)
			} else {
				removed.Seen = len(r.IDs)
				removed.Found, err = store.Purge(ctx, &stored, r.IDs)
			}
			return removed, err
		}), store.Close())
	})
	return found, err
}
