package merge

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/read/consume"
	"github.com/dualkafka/dualkafka/internal/read/overflow"
)

// companionRetry is how long a cluster whose companion topic fails is not asked again. Each try can hold up its
// commits for some seconds.
const companionRetry = 30 * time.Second

// An overflowWriter puts the streams that do not fit in a commit into one cluster's companion topic. Most groups
// never have any, so its client is made at the first.
type overflowWriter struct {
	*source
	companion *overflow.Writer
	closing   sync.WaitGroup
	err       atomic.Pointer[error]
	failedAt  time.Time
	revision  uint64 // of the view in which it was last used
}

// store writes the overflows that the cluster does not have, all at once. If that fails, they stay unstored.
func (w *overflowWriter) store(drafts map[*partition]*consume.Fitted) {
	unstored, overflows := map[string]*consume.Fitted{}, map[string][]byte{}
	for p, f := range drafts {
		if f.Unstored() {
			key := overflow.Key(w.c.opts.Group, p.id, f.Ref.Slot)
			unstored[key], overflows[key] = f, f.Overflow
		}
	}
	if len(unstored) == 0 {
		return
	}
	if revision := w.view().revision; revision != w.revision {
		w.discard()
		w.revision, w.failedAt = revision, time.Time{}
	}
	if time.Since(w.failedAt) < companionRetry {
		return
	}
	chunks, err := w.write(overflows)
	w.note(&w.err, "keep large checkpoints in the companion topic", err)
	if err != nil {
		w.discard()
		w.failedAt = time.Now()
	}
	for key, f := range unstored {
		f.Ref.Chunks = chunks[key]
	}
}

func (w *overflowWriter) write(overflows map[string][]byte) (_ map[string][]checkpoint.Chunk, err error) {
	if w.companion == nil {
		if w.companion, err = overflow.NewWriter(w.target); err != nil {
			return nil, err
		}
	}
	return w.companion.Write(overflows)
}

func (w *overflowWriter) discard() {
	if w.companion != nil {
		w.closing.Go(w.companion.Close)
		w.companion = nil
	}
}

func (w *overflowWriter) close() {
	w.discard()
	w.closing.Wait()
}
