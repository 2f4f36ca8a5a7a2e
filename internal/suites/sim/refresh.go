package sim

import (
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/read/consume"
	"github.com/dualkafka/dualkafka/internal/testkit/judge"
)

// A refresh carries out a consume.Refresh.
type refresh struct {
	*source
	consume.Refresh
	seen        view
	requests    []consume.Request
	responses   []*consume.Response
	covers      []judge.Knowledge // of the responses' commits
	bounds      []*consume.Lookup // without their commits
	unanswered  int
	needsRoster bool
	failed      bool
}

func (s *source) refresh() {
	if !s.view.reachable() {
		s.refresher.rest(consume.SlowRefresh)
		return
	}
	r := &refresh{source: s, Refresh: s.schedule.Begin(s.group.WantsRosters(), s.now), seen: s.view}
	for _, p := range s.consumed {
		i := p.core.Request(s.index, s.view.of(p), s.now)
		r.requests = append(r.requests, i)
		r.Add(i)
	}
	r.responses, r.covers = make([]*consume.Response, s.partitions), make([]judge.Knowledge, s.partitions)
	r.bounds = make([]*consume.Lookup, s.partitions)
	s.after(r.Began-s.now, r.begin)
}

// begin sends the requests side by side, so the cluster serves them in any order.
func (r *refresh) begin() {
	r.ask(r.readCommits, r.read)
	if r.Describe || !slices.ContainsFunc(r.requests, func(i consume.Request) bool { return i.Read }) {
		r.ask(r.describe, r.read)
	}
	if slices.ContainsFunc(r.requests, func(i consume.Request) bool { return i.Lookup }) {
		r.ask(r.listBounds, r.read)
	}
}

// ask goes on once all requests have been answered.
func (r *refresh) ask(serve, then func()) {
	r.unanswered++
	r.cluster.call(&r.process, r.seen.incarnation, requestTimeout, serve, func(ok bool) {
		r.unanswered--
		r.failed = r.failed || !ok
		if r.unanswered > 0 {
			return
		} else if !r.failed {
			then()
			return
		}
		if r.schedule.Failed(r.Refresh, r.now) {
			r.probed(false)
		}
		r.surveyor.ring()
		r.refresher.rest(consume.FastRefresh)
	})
}

func (r *refresh) describe() { r.Roster = r.cluster.group.roster() }

func (r *refresh) listBounds() {
	for p, i := range r.requests {
		if log := &r.cluster.logs[p]; i.Lookup {
			r.bounds[p] = &consume.Lookup{Revision: r.seen.revision, Start: log.start, End: log.end(), Since: i.Since, AtSince: log.offsetAt(i.Since)}
		}
	}
}

func (r *refresh) read() {
	var byOther, surprised bool
	r.needsRoster = !r.Hurried()
	for p, f := range r.responses {
		if i, owner := r.requests[p], r.cfg.Owner; f != nil {
			byOther, surprised = byOther || f.ByOther(owner), surprised || i.Surprised(f, owner)
			r.needsRoster = r.needsRoster || i.NeedsRoster(f, owner)
		}
	}
	if surprised || r.Roster == nil && byOther && r.needsRoster {
		r.ask(r.describe, r.answered)
		return
	}
	r.answered()
}

func (r *refresh) readCommits() {
	for p, i := range r.requests {
		if c := r.cluster.commits[p]; i.Read || r.ReadAll {
			r.responses[p], r.covers[p] = consume.NewResponse(consume.Commit{Offset: c.offset, Metadata: c.metadata}), c.covers
		}
	}
}

func (r *refresh) answered() {
	r.probed(true)
	if r.Roster != nil {
		r.group.Described(r.index, r.Roster, r.Began)
		r.changed()
	}
	if !r.needsRoster {
		r.Roster = nil // as if it had come too late for the partitions
	}
	readAt := r.now
	for p, f := range r.responses {
		if r.requests[p].Takes(f) && f.Beyond(r.seen.Identity, r.bounds[p].End) {
			r.cluster.call(&r.process, r.seen.incarnation, requestTimeout, r.listBounds, func(ok bool) {
				if !ok {
					r.bounds = make([]*consume.Lookup, r.partitions)
				}
				r.finish(readAt)
			})
			return
		}
	}
	r.finish(readAt)
}

func (r *refresh) finish(readAt time.Duration) {
	owed, wait := r.schedule.Answered(r.Refresh)
	for i, p := range r.consumed {
		if f := r.responses[i]; f != nil {
			if v := r.bounds[i]; v != nil && r.requests[i].Takes(f) {
				v.Commit, f.Lookup = checkpoint.Commit{Identity: r.seen.Identity, Offset: f.Offset, Metadata: f.Metadata}, v
			}
			if p.core.Refreshed(r.index, f, r.Refresh, readAt, r.now) && f.Lookup != nil {
				p.lookedUp[r.index] = r.covers[i]
			}
			owed = owed || p.core.CommitDue(r.index)
		}
	}
	if owed {
		r.committer.ring()
	}
	r.changed()
	r.refresher.rest(wait)
}
