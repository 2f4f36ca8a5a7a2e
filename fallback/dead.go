package fallback

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/store/control"
	"github.com/dualkafka/dualkafka/internal/store/directory"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
)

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

// ErrNoSelection means that PurgeDeadLetters was given neither IDs nor All.
var ErrNoSelection = errors.New("no dead letters are selected: give their IDs, or set All")

// A Selection picks the dead letters that match both IDs and Topics. An empty list matches all.
type Selection struct {
	IDs    []uint64
	Topics []string
	// All lets PurgeDeadLetters go ahead without IDs, so that a list that happens to be empty deletes nothing.
	All bool
}

// each visits the selected dead letters. It fails at the end if one that was asked for by its ID was not there.
func (s Selection) each(ctx context.Context, v *directory.View, visit func(outbox.DeadLetter) error) error {
	wanted := map[uint64]bool{}
	for _, id := range s.IDs {
		wanted[id] = true
	}
	err := v.DeadLetters(ctx, func(letter outbox.DeadLetter) error {
		if len(s.IDs) > 0 && !wanted[letter.ID] || len(s.Topics) > 0 && !slices.Contains(s.Topics, letter.Topic) {
			return nil
		}
		delete(wanted, letter.ID)
		return visit(letter)
	})
	if i := slices.IndexFunc(s.IDs, func(id uint64) bool { return wanted[id] }); i >= 0 && err == nil {
		return fmt.Errorf("%w: %d", ErrNoDeadLetter, s.IDs[i])
	}
	return err
}

// DeadLetters visits the selected dead letters, oldest first, until visit fails.
func DeadLetters(ctx context.Context, dir string, s Selection, visit func(DeadLetter) error) error {
	return directory.Read(ctx, dir, func(v *directory.View) error {
		return s.each(ctx, v, func(letter outbox.DeadLetter) error {
			r, err := unpack(v, outbox.QueueID{Topic: letter.Topic, Partition: letter.Partition}, letter.Entry)
			if err != nil {
				return err
			}
			reasons := []kafka.ErrorCode{kafka.ErrorCode(letter.Codes[0]), kafka.ErrorCode(letter.Codes[1])}
			if reasons[1] == kafka.ErrNoError {
				reasons = reasons[:v.Clusters()]
			}
			return visit(DeadLetter{Record: r, ID: letter.ID, Reasons: reasons, Acknowledged: letter.Acknowledged})
		})
	})
}

// RetryDeadLetters returns the selected dead letters to the backlog, set aside and with their stamps, and counts them.
// A writer or a replay sends them, and consumers flag them late. One whose partition is gone is routed again, and
// gets a new stamp. One that is refused again becomes a new dead letter.
//
// A record is never in both places or in neither. All move in one commit, or in one for each 64 MiB; a live writer
// takes up to 1 MiB at a time.
func RetryDeadLetters(ctx context.Context, dir string, s Selection) (moved int, err error) {
	return s.remove(ctx, dir, true)
}

// PurgeDeadLetters deletes the selected dead letters, and counts them. No cluster has a copy. It takes one commit,
// unless a writer is live.
func PurgeDeadLetters(ctx context.Context, dir string, s Selection) (purged int, err error) {
	if len(s.IDs) == 0 && !s.All {
		return 0, ErrNoSelection
	}
	return s.remove(ctx, dir, false)
}

// remove looks first, so that a wrong ID changes nothing. IDs are not used again, so it does no harm that the
// directory is unlocked in between.
func (s Selection) remove(ctx context.Context, dir string, retry bool) (int, error) {
	r := control.Removal{Retry: retry}
	err := directory.Read(ctx, dir, func(v *directory.View) error {
		return s.each(ctx, v, func(letter outbox.DeadLetter) error {
			r.IDs = append(r.IDs, letter.ID)
			return nil
		})
	})
	if err != nil || len(r.IDs) == 0 {
		return 0, err
	}
	return directory.Remove(ctx, dir, r)
}
