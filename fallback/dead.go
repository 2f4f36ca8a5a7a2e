package fallback

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/backlog"
	"github.com/dualkafka/dualkafka/internal/outbox"
)

// maxRetryBytes bounds one commit of Retry, which has to hold its records in memory.
const maxRetryBytes = 64 << 20

// ErrNoDeadLetter means that a Selection has an ID that none of its topics' dead letters has.
var ErrNoDeadLetter = errors.New("no such dead letter")

// A DeadLetter is a record that every cluster refused for good.
type DeadLetter struct {
	Record
	// ID counts the directory's dead letters, from 1. It is not used again.
	ID uint64
	// Reasons are the clusters' errors, indexed by cluster.Name. That of a cluster that was not asked is
	// kafka.ErrNoError.
	Reasons []kafka.ErrorCode
	// Acknowledged says that the record's receipt may have called it safe: it is also set for a record of an earlier
	// run, or one that was retried. Otherwise its producer got an error.
	Acknowledged bool
}

// A Selection picks the dead letters that match both its fields. An empty field matches all.
type Selection struct {
	IDs    []uint64
	Topics []string
}

// each visits the selected dead letters. It fails at the end if one that was asked for by its ID was not there.
func (s Selection) each(ctx context.Context, store *backlog.Store, visit func(outbox.DeadLetter) error) (err error) {
	wanted := map[uint64]bool{}
	for _, id := range s.IDs {
		wanted[id] = true
	}
	unread := store.DeadLetters(func(letter outbox.DeadLetter) bool {
		if (len(s.IDs) == 0 || wanted[letter.ID]) && (len(s.Topics) == 0 || slices.Contains(s.Topics, letter.Topic)) {
			delete(wanted, letter.ID)
			err = visit(letter)
		}
		if err == nil {
			err = ctx.Err()
		}
		return err == nil
	})
	if i := slices.IndexFunc(s.IDs, func(id uint64) bool { return wanted[id] }); i >= 0 && err == nil && unread == nil {
		return fmt.Errorf("%w: %d", ErrNoDeadLetter, s.IDs[i])
	}
	return errors.Join(err, unread)
}

// DeadLetters visits the selected dead letters, oldest first, until visit fails.
func DeadLetters(ctx context.Context, dir string, s Selection, visit func(DeadLetter) error) (err error) {
	store, stored, err := backlog.OpenReadOnly(dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	return s.each(ctx, store, func(letter outbox.DeadLetter) error {
		r, err := unpack(store, outbox.QueueID{Topic: letter.Topic, Partition: letter.Partition}, letter.Entry)
		if err != nil {
			return err
		}
		reasons := []kafka.ErrorCode{kafka.ErrorCode(letter.Codes[0]), kafka.ErrorCode(letter.Codes[1])}
		if reasons[1] == kafka.ErrNoError {
			reasons = reasons[:clusters(stored)]
		}
		return visit(DeadLetter{Record: r, ID: letter.ID, Reasons: reasons, Acknowledged: letter.Acknowledged})
	})
}

// Retry returns the selected dead letters to the backlog, set aside and with their stamps, and counts them. The next
// writer or replay sends them, and consumers flag them late. One that is refused again becomes a new dead letter.
//
// A record is never in both places or in neither. All move in one commit, or in one for each 64 MiB.
func Retry(ctx context.Context, dir string, s Selection) (moved int, err error) {
	store, stored, ids, err := openSelected(ctx, dir, s)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	for moved < len(ids) {
		if err := ctx.Err(); err != nil {
			return moved, err
		}
		n, err := store.Retry(&stored, ids[moved:], maxRetryBytes)
		if err != nil {
			return moved, err
		}
		moved += n
	}
	return moved, nil
}

// Purge deletes the selected dead letters in one commit, and counts them.
func Purge(ctx context.Context, dir string, s Selection) (purged int, err error) {
	store, stored, ids, err := openSelected(ctx, dir, s)
	if err != nil {
		return 0, err
	}
	if err = store.Purge(ctx, &stored, ids); err == nil {
		purged = len(ids)
	}
	return purged, errors.Join(err, store.Close())
}

// openSelected opens a directory for a change. It looks first, since opening to write would create one.
func openSelected(ctx context.Context, dir string, s Selection) (store *backlog.Store, stored outbox.Stored, ids []uint64, err error) {
	if _, err = Inspect(dir); err == nil {
		store, stored, err = backlog.Open(dir, backlog.Options(dir).Capacity)
	}
	if err != nil {
		return nil, stored, nil, err
	}
	err = s.each(ctx, store, func(letter outbox.DeadLetter) error {
		ids = append(ids, letter.ID)
		return nil
	})
	if err != nil {
		return nil, stored, nil, errors.Join(err, store.Close())
	}
	return store, stored, ids, nil
}
