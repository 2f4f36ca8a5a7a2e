package client

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dualkafka/dualkafka/internal/base/wake"
)

// examinerIdle is how long the examiner is kept for further inquiries.
const examinerIdle = 5 * time.Second

// An inquiryQueue answers a Reader's inquiries in the background, so that its other partitions go on. A healthy Reader
// costs it neither a goroutine nor a client.
type inquiryQueue struct {
	reader *handle
	// skips says that the Reader goes on from the earliest record if its offset is outside the log.
	skips bool

	more    wake.Signal
	decided atomic.Bool // there are verdicts

	mu              sync.Mutex
	fresh, verdicts []*inquiry
	working         bool
	// holding has the last inquiry that each partition was held for.
	holding map[Partition]*inquiry
}

// submit must be called within a call of the Reader.
func (in *inquiryQueue) submit(q *inquiry) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.fresh = append(in.fresh, q)
	if q.reason != silent {
		in.holding[q.Partition] = q
	}
	in.more.Ring()
	if !in.working {
		in.working = true
		in.reader.tasks.Go(in.work)
	}
}

// verdict returns an inquiry that has ended, or nil.
func (in *inquiryQueue) verdict() *inquiry {
	if !in.decided.Load() {
		return nil
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	q := in.verdicts[0]
	in.verdicts = in.verdicts[1:]
	in.decided.Store(len(in.verdicts) > 0)
	return q
}

func (in *inquiryQueue) decide(q *inquiry) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.verdicts = append(in.verdicts, q)
	if in.holding[q.Partition] == q {
		delete(in.holding, q.Partition)
	}
	in.decided.Store(true)
}

// holds reports whether a partition waits for a verdict.
func (in *inquiryQueue) holds(p Partition) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.holding[p] != nil && !in.holding[p].dropped.Load()
}

// take returns the new inquiries. If it is the last look and there are none, the work has ended.
func (in *inquiryQueue) take(last bool) (fresh []*inquiry) {
	in.mu.Lock()
	defer in.mu.Unlock()
	fresh, in.fresh = in.fresh, nil
	in.working = !last || len(fresh) > 0
	return fresh
}

// work gives each open inquiry a step in turn. Those that hold up a partition come first.
func (in *inquiryQueue) work() {
	ctx := in.reader.ctx
	p, err := newExaminer(ctx, in.reader.target)
	if err != nil {
		in.reader.target.Log.Warn("cannot create a client to look for damage with", "error", err)
		_ = wake.Sleep(ctx, time.Second)
		for fresh := in.take(true); fresh != nil; fresh = in.take(true) {
			for _, q := range fresh {
				in.decide(q)
			}
		}
		return
	}
	defer p.Close()
	for open := []*inquiry(nil); ctx.Err() == nil; {
		var idle bool
		if len(open) == 0 {
			select {
			case <-in.more:
			case <-ctx.Done():
			case <-time.After(examinerIdle):
				idle = true
			}
		}
		fresh := in.take(idle)
		if idle && fresh == nil {
			return
		}
		open = slices.DeleteFunc(append(open, fresh...), func(q *inquiry) bool { return q.dropped.Load() })
		if len(open) == 0 {
			continue
		}
		i := max(slices.IndexFunc(open, func(q *inquiry) bool { return q.reason != silent }), 0)
		q := open[i]
		open = slices.Delete(open, i, i+1)
		if q.step(p, in.skips) {
			open = append(open, q)
		} else {
			in.decide(q)
		}
	}
}
