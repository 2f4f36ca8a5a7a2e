package merge

import (
	"errors"
	"fmt"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/base/private"
	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/read/consume"
	"github.com/dualkafka/dualkafka/internal/read/lanes"
	"github.com/dualkafka/dualkafka/internal/read/ownership"
)

// A shell is the consumer as a partition's state machine sees it. It is called with the partition's lock held.
type shell struct{ *partition }

func (p shell) GroupView(now lanes.Time) ownership.GroupView {
	if p.unwanted {
		return ownership.GroupView{Assignment: ownership.Theirs}
	} else if p.c.group == nil {
		return ownership.GroupView{Assignment: ownership.Mine}
	}
	return locked(&p.c.group.mu, func() ownership.GroupView { return p.c.group.member.GroupView(p.id, now) })
}

func (p shell) View(c int) consume.View {
	s := p.c.sources[c]
	view := s.view().of(p.id)
	view.ThrottledAt = lanes.Time(s.fetcher.throttledAt.Load())
	view.Denies = s.denial(p.id.Topic) != nil || s.refused.Load()
	return view
}

func (p shell) Finished() int {
	if p.batch == nil {
		return 0
	}
	return int(private.Of(p.batch).Done.Load())
}

func (p shell) Stopping() bool   { return p.c.life.Err() != nil || p.deleted.Load() }
func (p shell) Rebalanced() bool { return p.c.group != nil && p.c.group.status().Rebalances > 0 }
func (p shell) Width() int32     { return p.c.width(p.id.Topic) }
func (p shell) Wake()            { p.stepDue.Ring() }
func (p shell) Refresh(c int)    { p.c.sources[c].refreshNow.Ring() }

func (p shell) Commit(c int) { p.c.sources[c].commitNow.Ring() }

func (p shell) Fetch(c int, id uint64, offset int64) {
	p.c.sources[c].fetcher.set(p.partition, id, offset)
}

func (p shell) Fail(err error) {
	if denied, ok := errors.AsType[*consume.DeniedError](err); ok {
		s := p.c.sources[denied.Cluster]
		err = s.ofGroup(fmt.Errorf("%w: %w; %w", ErrGroupRefused, s.denial(p.id.Topic), err))
	}
	p.c.fail(fmt.Errorf("topic %q, partition %d: %w", p.id.Topic, p.id.Number, err))
}

func (p shell) Trimmed(c int, first, last int64) {
	p.c.sources[c].trimmedOffsets.Add(uint64(last - first + 1))
	p.log().Warn("retention has removed records before they were read; only the other cluster's copies can be delivered",
		"cluster", cluster.Name(c), "first_offset", first, "last_offset", last)
}

func (p shell) Notify(e consume.Event, c int) {
	switch name, from := cluster.Name(c), p.core.Resumption(); e {
	case consume.Dropping:
		p.batch = nil
	case consume.Restarting:
		p.log().Info("going on from a commit found on the cluster", "cluster", name)
	case consume.NoCheckpoint:
		if err := from.DecodeErrs[c]; errors.Is(err, checkpoint.ErrForeign) {
			p.log().Info("resuming at an offset that has no checkpoint", "cluster", name, "offset", p.core.Lookup(c).Offset)
		} else {
			p.log().Warn("ignoring a checkpoint; records may be repeated", "cluster", name, "error", err)
		}
	case consume.WentBack:
		p.log().Warn("the log no longer has what was read of it, as after a restore; reading it from the start", "cluster", name, "offset", from.Lanes[c].Offset)
	case consume.Scanning:
		p.log().Info("scanning the records below the offset, to tell which of the other cluster's are new", "cluster", name, "records", from.Lanes[c].Unscanned)
	}
}
