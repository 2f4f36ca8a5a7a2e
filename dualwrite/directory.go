package dualwrite

import (
	"context"
	"errors"
	"time"

	"github.com/dualkafka/dualkafka/internal/store/backlog"
	"github.com/dualkafka/dualkafka/internal/store/control"
	"github.com/dualkafka/dualkafka/internal/store/disk"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
	"github.com/dualkafka/dualkafka/sequencer"
)

const (
	// lockPatience is how long Open waits for a directory that a tool has locked. A status check that happens to
	// run at that moment must not keep a service from starting.
	lockPatience = 3 * time.Second
	lockInterval = 20 * time.Millisecond
)

// lockDir opens both stores. It fails at once if another writer has them.
func (w *Writer) lockDir() (*backlog.Store, outbox.Stored, error) {
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	for {
		store, stored, err := backlog.Open(w.opts.Dir, w.opts.MaxDisk)
		if err == nil {
			if w.sequencer, err = sequencer.Open(w.opts.Dir); err == nil {
				return store, stored, nil
			}
			err = errors.Join(err, store.Close())
		}
		if !errors.Is(err, disk.ErrLocked) {
			return nil, stored, err
		}
		if _, _, unanswered := control.Dial(ctx, w.opts.Dir); unanswered == nil || ctx.Err() != nil {
			return nil, stored, err
		}
		time.Sleep(lockInterval)
	}
}

// dateBacklog tells the outbox how old the records of earlier runs are. Damage is left for the replay to report.
func (w *Writer) dateBacklog(stored outbox.Stored) {
	for _, q := range stored.Queues {
		w.outbox.SetAges(q.QueueID, func(pos uint64) outbox.Time {
			if pos < q.End {
				if entries, err := w.spiller.store.Read(outbox.Span{Queue: q.QueueID, From: pos, MaxBytes: 1}); err == nil {
					return entries[0].At
				}
			}
			return w.clock.Now()
		})
	}
}

// admitTools closes the directory to others, and serves its socket. The writer can do without either.
func (w *Writer) admitTools() {
	if err := makePrivate(w.opts.Dir); err != nil {
		w.opts.Logger.Warn("other users may be able to read the directory", "error", err)
	}
	var err error
	if w.control, err = control.Serve(w.opts.Dir, w.sequencer.Epoch(), controlled{w}); err != nil {
		w.opts.Logger.Warn("there is no control socket, so dualctl cannot look into the directory while it is open", "error", err)
	}
}
