package merge

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/dualkafka/dualkafka/internal/base/private"
	"github.com/dualkafka/dualkafka/internal/broker/model"
	"github.com/dualkafka/dualkafka/internal/read/feed"
	"github.com/dualkafka/dualkafka/internal/read/lanes"
	"github.com/dualkafka/dualkafka/internal/read/ownership"
)

// shelfTime is how long a Sink without room counts as a busy handler. After that its partition counts as paused, and
// gives up its share of memory.
const shelfTime = time.Second

type consumerPart = private.Part[feeder] //nolint:unused // See its field.

// A feeder is a Consumer as the gateway uses it. See package feed.
type feeder struct{ c *Consumer }

// Feed is Run for an Application. It returns only when that has released each partition.
func (f feeder) Feed(ctx context.Context, app feed.Application) error {
	if f.c.used.Swap(true) {
		return ErrClosed
	}
	defer f.c.disconnect()
	f.c.app = app
	return (&run{Consumer: f.c, found: map[string]*foundTopic{}}).run(ctx)
}

// Check returns what Open would hold against some options.
func (feeder) Check(opts Options) error { return opts.withDefaults().check() }

// Ask has the Application asked again whether it wants a partition.
func (f feeder) Ask(id model.Partition) {
	if p := f.c.partition(id); p != nil {
		p.stepDue.Ring()
	}
}

// A lease is the Application's time with one merge of a partition.
type lease struct {
	p *partition
	// The Application sets these.
	finished atomic.Int64
	released atomic.Bool

	// The rest are the worker's.
	merge     *lanes.Partition[payload]
	sink      feed.Sink
	counted   int64 // of those finished, by the state machine
	recalled  bool
	blockedAt lanes.Time // since when the Sink has had no room, unless the partition is shelved; or 0
	progress  feed.Progress
}

func (l *lease) Finish(n int64) {
	l.finished.Store(n)
	l.Wake()
}

func (l *lease) Release() {
	l.released.Store(true)
	l.Wake()
}

func (l *lease) Wake() { l.p.stepDue.Ring() }

// feed is work for an Application.
func (r *run) feed(ctx context.Context, p *partition) {
	for ctx.Err() == nil {
		r.askFor(p)
		var patience <-chan time.Time
		switch p.step() {
		case ownership.Serving:
			r.lend(p)
			continue
		case ownership.Revoking:
			p.release()
			continue
		case ownership.Idle:
		default:
			patience = time.After(time.Second)
		}
		select {
		case <-p.stepDue:
		case <-patience:
		case <-ctx.Done():
		}
	}
}

func (r *run) askFor(p *partition) {
	if !p.unwanted { // only this goroutine sets it
		return
	}
	if start, wanted := r.app.Wants(p.id); wanted {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.core.StartAt(start)
		p.unwanted = false
	}
}

// lend gives a partition to the Application, and returns when that has it no more.
func (r *run) lend(p *partition) {
	l := &lease{p: p, merge: locked(&p.mu, p.core.Merge), progress: feed.Progress{Behind: -1}}
	p.setInterrupt(func(error) { l.Wake() })
	l.sink = r.app.Assigned(p.id, l)
	p.list()
	released := l.serve()
	l.noteRoom(true)
	if !p.lost() && !released {
		p.log().Info("a cluster has a checkpoint that is news, so the partition is assigned anew")
	}
	l.sink.End()
	p.setInterrupt(nil)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unwanted = r.group == nil
	if released || p.unwanted {
		p.core.Release()
	}
}

// serve reports whether the lease was released. If not, the partition was lost or its merge has started again.
func (l *lease) serve() (released bool) {
	p := l.p
	for {
		released = l.released.Load() // first, so that all that was finished before it counts
		l.count()
		if released {
			return true
		}
		state := p.step()
		if locked(&p.mu, func() bool { return !p.core.Owns() || p.core.Merge() != l.merge }) {
			return false
		}
		if !l.recalled && (state == ownership.Revoking || locked(&p.mu, p.core.Outdated)) {
			l.recalled = true
			l.sink.Recall()
		}
		if more, patience := l.deliver(); !more {
			select {
			case <-p.stepDue:
			case <-p.recordsReady:
			case <-patience:
			}
		}
	}
}

// count passes on what the Application has finished.
func (l *lease) count() {
	if finished := l.finished.Load(); finished > l.counted {
		l.p.mu.Lock()
		defer l.p.mu.Unlock()
		l.p.core.Finish(int(finished-l.counted), l.p.c.clock.Now())
		l.counted = finished
	}
}

// deliver gives the Sink one batch. If there is none, it says when to ask again even without news.
func (l *lease) deliver() (more bool, patience <-chan time.Time) {
	p, room := l.p, 0
	if !l.recalled {
		room = min(l.sink.Room(), p.c.opts.MaxBatch)
	}
	patience = l.noteRoom(room > 0)
	var deliveries []delivery
	var gaps []lanes.Gap
	p.mu.Lock()
	if room > 0 {
		deliveries, gaps, patience = p.take(room)
	}
	progress := p.core.Progress()
	p.mu.Unlock()
	for _, g := range gaps {
		p.c.opts.Logger.Warn("going on without records that neither cluster has shown", "gap", gapIn(p.id, g))
	}
	if len(deliveries) > 0 {
		l.sink.Deliver(fedRecords(deliveries))
		locked(&p.mu, p.core.DropFinished)
		if p.c.group == nil {
			l.finished.Add(int64(len(deliveries)))
		}
	}
	if progress != l.progress {
		l.progress = progress
		l.sink.Progressed(progress)
	}
	return len(deliveries) > 0, patience
}

// noteRoom tells the consumer's Budget what to make of the Sink, and says when to look again.
func (l *lease) noteRoom(hasRoom bool) <-chan time.Time {
	p, now := l.p, l.p.c.clock.Now()
	shelved := !hasRoom && (p.shelved.Load() || l.blockedAt != 0 && now-l.blockedAt >= shelfTime)
	p.stepDue.RingIf(p.shelved.Swap(shelved) != shelved)
	blocked := !hasRoom && !shelved
	switch {
	case blocked && l.blockedAt == 0:
		l.blockedAt = now
		p.c.blocked.Add(1)
	case !blocked && l.blockedAt != 0:
		l.blockedAt = 0
		p.c.blocked.Add(-1)
	}
	if !blocked {
		return nil
	}
	return time.After(l.blockedAt + shelfTime - now)
}
