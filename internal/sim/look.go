package sim

import (
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/internal/checkpoint"
	"github.com/dualkafka/dualkafka/internal/sim/judge"
	"github.com/dualkafka/dualkafka/internal/tenure"
)

// A look carries out a tenure.Look.
type look struct {
	*source
	tenure.Look
	seen      view
	interests []tenure.Interest
	findings  []*tenure.Finding
	covers    []judge.Knowledge // of the findings' commits
}

func (s *source) look() {
	if !s.view.reachable() {
		s.looker.rest(tenure.CalmLookInterval)
		return
	}
	l := &look{source: s, Look: s.lookout.Begin(s.group.WantsRosters(), s.now), seen: s.view}
	for _, p := range s.seats {
		i := p.core.Interest(s.index, s.view.of(p), s.now)
		l.interests = append(l.interests, i)
		l.Add(i)
	}
	l.findings, l.covers = make([]*tenure.Finding, s.partitions), make([]judge.Knowledge, s.partitions)
	l.ask(l.readCommits, func() {
		if !l.Describe && slices.ContainsFunc(l.interests, func(i tenure.Interest) bool { return i.Read }) {
			l.answered()
			return
		}
		l.ask(func() { l.Roster = s.cluster.group.roster() }, l.answered)
	})
}

func (l *look) ask(serve, then func()) {
	l.cluster.call(&l.process, l.seen.incarnation, requestTimeout, serve, func(ok bool) {
		if ok {
			then()
			return
		}
		if l.lookout.Failed(l.Look, l.now) {
			l.hear(false)
		}
		l.surveyor.ring()
		l.looker.rest(tenure.WatchfulLookInterval)
	})
}

func (l *look) readCommits() {
	for p, i := range l.interests {
		if c := l.cluster.commits[p]; i.Read || l.Sweep {
			l.findings[p], l.covers[p] = tenure.Find(tenure.Commit{Offset: c.offset, Metadata: c.metadata}), c.covers
			l.Describe = l.Describe || l.findings[p].Others(l.cfg.Owner)
		}
	}
}

func (l *look) answered() {
	if l.hear(true); l.Roster != nil {
		l.group.Described(l.index, l.Roster, l.Began)
		l.changed()
	}
	readAt := l.now
	if !slices.ContainsFunc(l.interests, func(i tenure.Interest) bool { return i.Visit }) {
		l.finish(readAt)
		return
	}
	visits := make([]*tenure.Visit, l.partitions)
	l.cluster.call(&l.process, l.seen.incarnation, requestTimeout, func() {
		for p, i := range l.interests {
			if log, f := &l.cluster.logs[p], l.findings[p]; i.Visit {
				visits[p] = &tenure.Visit{
					Commit:  checkpoint.Commit{Identity: l.seen.Identity, Offset: f.Offset, Metadata: f.Metadata},
					Session: l.seen.session, Start: log.start, End: log.end(), Since: i.Since, AtSince: log.offsetAt(i.Since),
				}
			}
		}
	}, func(ok bool) {
		for p, v := range visits {
			if ok && v != nil {
				l.findings[p].Visit = v
			}
		}
		l.finish(readAt)
	})
}

func (l *look) finish(readAt time.Duration) {
	owed, wait := l.lookout.Answered(l.Look)
	for i, p := range l.seats {
		if f := l.findings[i]; f != nil {
			if p.core.Saw(l.index, f, l.Look, readAt, l.now) && f.Visit != nil {
				p.visited[l.index] = l.covers[i]
			}
			owed = owed || p.core.Owes(l.index)
		}
	}
	if owed {
		l.committer.ring()
	}
	l.changed()
	l.looker.rest(wait)
}
