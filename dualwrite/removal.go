package dualwrite

import (
	"context"
	"errors"
	"fmt"

	"github.com/dualkafka/dualkafka/internal/store/control"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
)

// A removal is a tool's request to retry or purge dead letters. The spiller takes it between two commits, when the
// store and the outbox agree on which there are, and makes it part of the next.
type removal struct {
	control.Removal
	removed control.Removed
	done    chan error // has room for its one result
}

// remove returns when the removal is synced.
func (s *spiller) remove(ctx context.Context, request control.Removal) (control.Removed, error) {
	r := &removal{Removal: request, done: make(chan error, 1)}
	select {
	case s.removals <- r:
	case <-ctx.Done():
		return control.Removed{}, s.slow("nothing was changed")
	}
	select {
	case err := <-r.done:
		return r.removed, err
	case <-ctx.Done():
		return control.Removed{}, s.slow("the change will be made when it can be")
	}
}

func (s *spiller) slow(outcome string) error {
	reason := s.w.Status().DiskErr
	if reason == nil {
		reason = errors.New("the disk is slow")
	}
	return fmt.Errorf("%w; %s", reason, outcome)
}

// begin hands the outbox as many of the letters as an eighth of its memory holds.
func (s *spiller) begin(r *removal) {
	letters, seen, err := s.store.FindDeadLetters(r.IDs, int(min(s.w.opts.MaxMemory/8, control.PageBytes)))
	if err != nil || len(letters) == 0 {
		r.removed.Seen = seen
		r.done <- err
		return
	}
	s.locked(func(o *outbox.Outbox, _ outbox.Time) {
		for _, letter := range letters {
			if r.Retry {
				o.Retry(letter)
			} else {
				o.Purge(letter.ID)
			}
		}
	})
	r.removed, s.removing = control.Removed{Seen: seen, Found: len(letters)}, r
}

// nextRemoval begins one if one waits. A spiller that is never idle must get to them too.
func (s *spiller) nextRemoval() {
	select {
	case <-s.finish:
		return // the last commits have a deadline
	default:
	}
	if s.removing != nil {
		return
	}
	select {
	case r := <-s.removals:
		s.begin(r)
	default:
	}
}

// endRemoval follows each commit.
func (s *spiller) endRemoval() {
	if s.removing != nil {
		s.removing.done <- nil
		s.removing = nil
	}
}
