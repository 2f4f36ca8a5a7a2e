package merge

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dualkafka/dualkafka/internal/checkpoint"
	"github.com/dualkafka/dualkafka/internal/client"
)

// companionRetry is how long a cluster whose companion topic fails is not asked again. Each try can hold up its
// commits for some seconds.
const companionRetry = 30 * time.Second

// An overflowWriter puts the streams that do not fit in a commit into one cluster's companion topic. Most groups
// never have any, so its client is made at the first.
type overflowWriter struct {
	*source
	companion *client.Companion
	closing   sync.WaitGroup
	err       atomic.Pointer[error]
	failedAt  time.Time
	session   uint64 // of the view in which it was last used
}

// write returns an annex for the overflow: the one that the cluster's commit has, if that will do.
func (w *overflowWriter) write(id client.Partition, overflow []byte, last checkpoint.Annex) (_ checkpoint.Annex, ok bool) {
	if last.Holds(overflow) {
		return last, true
	}
	if session := w.view().session; session != w.session {
		w.discard()
		w.session, w.failedAt = session, time.Time{}
	}
	if time.Since(w.failedAt) < companionRetry {
		return checkpoint.Annex{}, false
	}
	var err error
	if w.companion == nil {
		w.companion, err = client.NewCompanion(w.target)
	}
	annex := last.Next(overflow)
	if err == nil {
		// A topic's name has no slash, so no two groups share a key.
		annex.Chunks, err = w.companion.Write(fmt.Sprintf("%s/%s/%d/%d", w.c.opts.Group, id.Topic, id.Number, annex.Slot), overflow)
	}
	if w.note(&w.err, "keep large checkpoints in the companion topic", err); err != nil {
		w.discard()
		w.failedAt = time.Now()
	}
	return annex, err == nil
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
