package dualwrite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dualkafka/dualkafka/internal/base/wake"
	"github.com/dualkafka/dualkafka/internal/store/backlog"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
)

const (
	// recoveryInterval paces the attempts to reopen a store whose disk has failed.
	recoveryInterval = 250 * time.Millisecond
	// diskPatience is how long a disk may fail before memory becomes the quota, and records are given up for room.
	diskPatience = 3 * time.Second
	// upkeepInterval is how often an idle store is measured and, if it has been emptied, compacted.
	upkeepInterval = 2 * time.Second
	// readErrorLife is how long a failed read is reported. One that still fails is retried well within it.
	readErrorLife = 2 * time.Second
)

// The spiller owns the writes to the fallback. Each commit takes all that became due during the last, so the cost
// of a sync is shared: a group commit.
type spiller struct {
	w     *Writer
	store *backlog.Store
	wake  wake.Signal

	removals chan *removal
	removing *removal // the one that the next commit finishes

	finish   chan struct{}   // closed to make it spill what is left, and close the directory
	ctx      context.Context // ends when Close can wait no longer
	cancel   context.CancelFunc
	done     chan struct{}
	closeErr error // set before done is closed

	// Guarded by the writer's mutex.
	used, left int64
	lastWrite  time.Time
	writeErr   error
	fullErr    error
	readErr    error
	readFailAt time.Time
}

func newSpiller(w *Writer, store *backlog.Store) *spiller {
	s := &spiller{w: w, store: store, wake: wake.New(), removals: make(chan *removal), left: w.opts.MaxDisk}
	s.finish, s.done = make(chan struct{}), make(chan struct{})
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s
}

// problem says why the disk is not doing its job, or nil. The caller holds the writer's mutex.
func (s *spiller) problem() error {
	if time.Since(s.readFailAt) > readErrorLife {
		s.readErr = nil
	}
	return cmp.Or(s.writeErr, s.damage(), s.readErr, s.fullErr)
}

// damage words the holes in the backlog, if there are any. The caller holds the writer's mutex.
func (s *spiller) damage() error { return backlog.HoleError(s.w.opts.Dir, s.w.outbox.Holes()) }

// readFailed is called with the writer's mutex held.
func (s *spiller) readFailed(err error) {
	s.readErr, s.readFailAt = fmt.Errorf("the fallback cannot be read: %w", err), time.Now()
}

// locked is like the writer's step, but goes on after the outbox is abandoned: its last commit comes then.
func (s *spiller) locked(f func(o *outbox.Outbox, now outbox.Time)) {
	s.w.mu.Lock()
	defer s.w.unlock()
	f(s.w.outbox, s.w.clock.Now())
}

func (s *spiller) run() {
	upkeep := time.NewTicker(upkeepInterval)
	defer upkeep.Stop()
	for finished := false; !finished; {
		for s.spill() {
		}
		removals := s.removals
		if s.removing != nil {
			removals = nil // its commit has failed for good
		}
		select {
		case <-s.wake:
		case r := <-removals:
			s.begin(r)
		case <-upkeep.C:
			s.reclaimIfEmpty()
		case <-s.finish:
			finished = true
		}
	}
	for s.spill() {
	}
	s.w.abandon()
	s.spill()
	s.reclaimIfEmpty()
	if s.w.control != nil {
		s.w.control.Close()
	}
	s.closeErr = errors.Join(s.store.Close(), s.w.sequencer.Close())
	close(s.done)
}

// close has what is left spilled, and the directory closed. Past the context's end it waits only for a disk that works.
func (s *spiller) close(ctx context.Context) (err error) {
	defer s.cancel()
	began := time.Now()
	close(s.finish)
	for err == nil {
		select {
		case <-s.done:
			return s.closeErr
		case <-time.After(pollInterval):
		}
		s.locked(func(*outbox.Outbox, outbox.Time) {
			if ctx.Err() == nil {
				return
			}
			if err = s.writeErr; err == nil && min(time.Since(began), time.Since(s.lastWrite)) > closeGrace {
				err = fmt.Errorf("%s: the disk does not answer", s.w.opts.Dir)
			}
		})
	}
	// If it was only retrying, it now lets go of the directory at once.
	s.cancel()
	select {
	case <-s.done:
	case <-time.After(time.Second):
	}
	return err
}

// spill makes one commit, and reports whether there was one to make.
func (s *spiller) spill() bool {
	s.nextRemoval()
	s.readBack()
	room, ok := s.room()
	if !ok {
		return false
	}
	var commit *outbox.Commit
	s.locked(func(o *outbox.Outbox, now outbox.Time) { commit = o.NextCommit(int(room), now) })
	if commit == nil || !s.persist(func() error { return s.store.Apply(commit) }) {
		return false
	}
	s.locked(func(o *outbox.Outbox, now outbox.Time) {
		o.Committed(commit, now)
		s.lastWrite = time.Now()
	})
	s.endRemoval()
	return true
}

func (s *spiller) readBack() {
	var span outbox.Span
	var wanted bool
	s.w.step(func(o *outbox.Outbox, _ outbox.Time) { span, wanted = o.NextReadBack() })
	if !wanted {
		return
	}
	entries, unreadable, err := s.read(span)
	s.w.step(func(o *outbox.Outbox, now outbox.Time) {
		switch {
		case err != nil:
			s.readFailed(err)
		case unreadable > 0:
			o.UnreadableSpan(span, span.From+unreadable, now)
		default:
			o.ReadBack(span, entries, now)
		}
	})
}

// read returns the entries of a span or, if it begins with damage, how many cannot be read.
func (s *spiller) read(span outbox.Span) (entries []outbox.Entry, unreadable uint64, err error) {
	first, entries, err := s.store.ReadAround(span, func() (low, end uint64) {
		s.locked(func(o *outbox.Outbox, _ outbox.Time) { low, end = o.OnDisk(span.Queue) })
		return low, end
	})
	if err != nil {
		return nil, 0, err
	}
	return entries, first - span.From, nil
}

// persist retries op, reopening the store each time, until it succeeds or Close can wait no longer. Meanwhile the
// writer carries on from memory.
func (s *spiller) persist(op func() error) bool {
	if s.ctx.Err() != nil {
		return false // an earlier commit may have been lost, and later ones build on it
	}
	err := op()
	if err == nil {
		return true
	}
	for since := time.Now(); err != nil; {
		s.locked(func(o *outbox.Outbox, _ outbox.Time) {
			s.writeErr = fmt.Errorf("the fallback cannot be written: %w", err)
			o.SetDiskUsable(time.Since(since) < diskPatience)
		})
		if wake.Sleep(s.ctx, recoveryInterval) != nil {
			return false
		}
		if err = s.store.Reopen(); err == nil {
			err = op()
		}
	}
	s.locked(func(o *outbox.Outbox, _ outbox.Time) {
		s.writeErr = nil
		o.SetDiskUsable(true)
	})
	return true
}
