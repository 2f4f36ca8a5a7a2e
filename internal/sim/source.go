package sim

import (
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/internal/checkpoint"
	"github.com/dualkafka/dualkafka/internal/lanes"
	"github.com/dualkafka/dualkafka/internal/ownership"
	"github.com/dualkafka/dualkafka/internal/sim/judge"
)

// These are package merge's.
const (
	calmLook, watchfulLook, hurriedLook = time.Second, 500 * time.Millisecond, 50 * time.Millisecond

	commitInterval = time.Second
	sweepInterval  = 5 * time.Second
	hurryTime      = 5 * time.Second
	silenceTime    = 2 * time.Second
	visitPatience  = 15 * time.Second
)

// A source is a member's side of one cluster. It follows merge's source, looker and fetcher.
type source struct {
	*member
	membership
	cluster *cluster
	index   int
	view    view

	surveyor, looker, committer        task
	sweptAt, committedAt, failingSince time.Duration
	everAnswered, fetching             bool
}

type view struct {
	checkpoint.Identity
	incarnation int
	failed      bool
	since       time.Duration
	session     uint64
}

func (v view) reachable() bool { return v.session > 0 && !v.failed }

// A finding is what a look has for one partition.
type finding struct {
	commit
	version checkpoint.Version
	visit   *visit
}

// A visit is all that a cluster has to say before a lane can be placed in it.
type visit struct {
	commit
	checkpoint.Identity
	session                    uint64
	start, end, since, atSince int64
}

func (v *visit) asCommit() *checkpoint.Commit {
	return &checkpoint.Commit{Identity: v.Identity, Offset: v.offset, Metadata: v.metadata}
}

func newSource(m *member, c *cluster) *source {
	s := &source{member: m, cluster: c, index: c.index}
	s.surveyor = task{process: &m.process, work: s.survey}
	s.looker = task{process: &m.process, work: s.look}
	s.committer = task{process: &m.process, work: s.commit}
	s.surveyor.ring()
	s.after(s.between(10*time.Millisecond, 300*time.Millisecond), s.beat)
	return s
}

func (s *source) survey() {
	began := s.now
	var found view
	s.cluster.call(&s.process, whichever, requestTimeout, func() {
		found = view{Identity: s.cluster.identity(), incarnation: s.cluster.incarnation, since: began, session: s.view.session}
	}, func(ok bool) {
		if !ok {
			if !s.view.failed {
				s.view.failed, s.view.since = true, began
			}
			s.hear(false)
			s.surveyor.rest(250 * time.Millisecond)
			return
		}
		if !s.view.reachable() || found.Identity != s.view.Identity {
			found.session++
			s.looker.ring()
		}
		s.view = found
		s.surveyor.rest(time.Second)
	})
}

func (s *source) hear(answers bool) {
	counts := map[string]int32{}
	if s.view.session > 0 {
		counts[topic] = int32(s.partitions)
	}
	s.core.Heard(s.index, answers && s.view.reachable(), counts, s.now)
	s.changed()
}

// A look is one round of reads: the commits, the roster, and the logs' bounds, each if need be.
type look struct {
	*source
	seen      view
	began     time.Duration
	wait      time.Duration
	sweep     bool
	describe  bool
	interests []interest
	findings  []*finding
	roster    *ownership.Roster
}

func (s *source) look() {
	if !s.view.reachable() {
		s.looker.rest(calmLook)
		return
	}
	l := &look{source: s, seen: s.view, began: s.now, wait: calmLook, sweep: s.now-s.sweptAt > sweepInterval, describe: s.core.WantsRosters()}
	hurried := false
	for _, p := range s.seats {
		i := p.interest(s)
		l.interests, l.describe, hurried = append(l.interests, i), l.describe || i.roster || i.visit, hurried || i.hurried
	}
	if hurried {
		l.wait = hurriedLook
	} else if l.describe {
		l.wait = watchfulLook
	}
	l.findings = make([]*finding, s.partitions)
	l.ask(l.readCommits, func() {
		if !l.describe && !l.sweep && slices.ContainsFunc(l.interests, func(i interest) bool { return i.read }) {
			l.answered()
			return
		}
		l.ask(func() { l.roster = s.cluster.group.roster() }, l.answered)
	})
}

func (l *look) ask(serve, then func()) {
	l.cluster.call(&l.process, l.seen.incarnation, requestTimeout, serve, func(ok bool) {
		if ok {
			then()
			return
		}
		if l.failingSince == 0 {
			l.failingSince = l.began
		}
		if failing := l.now - l.failingSince; failing > visitPatience || l.everAnswered && failing > silenceTime {
			l.hear(false)
		}
		l.surveyor.ring()
		l.looker.rest(watchfulLook)
	})
}

func (l *look) readCommits() {
	for p, i := range l.interests {
		if c := l.cluster.commits[p]; i.read || l.sweep {
			cp, _ := checkpoint.Decode(c.metadata)
			l.findings[p] = &finding{commit: c, version: cp.Version}
			l.describe = l.describe || c.offset >= 0 && cp.Owner != l.cfg.Owner
		}
	}
}

func (l *look) answered() {
	l.failingSince, l.everAnswered = 0, true
	if l.hear(true); l.sweep {
		l.sweptAt = l.began
	}
	if l.roster != nil {
		l.core.Described(l.index, l.roster, l.began)
		l.changed()
	}
	readAt := l.now
	if !slices.ContainsFunc(l.interests, func(i interest) bool { return i.visit }) {
		l.finish(readAt)
		return
	}
	visits := make([]*visit, l.partitions)
	l.cluster.call(&l.process, l.seen.incarnation, requestTimeout, func() {
		for p, i := range l.interests {
			if log := &l.cluster.logs[p]; i.visit {
				visits[p] = &visit{l.findings[p].commit, l.seen.Identity, l.seen.session, log.start, log.end(), i.since, log.offsetAt(i.since)}
			}
		}
	}, func(ok bool) {
		for p, v := range visits {
			if ok && v != nil {
				l.findings[p].visit = v
			}
		}
		l.finish(readAt)
	})
}

func (l *look) finish(readAt time.Duration) {
	owed := false
	for p, f := range l.findings {
		if f != nil {
			owed = l.seats[p].saw(l.source, f, ownership.Sighting{Version: f.version, Began: l.began, Roster: l.roster}, readAt) || owed
		}
	}
	untilCommit := l.committedAt + commitInterval - l.began
	if untilCommit <= 0 {
		l.committedAt, untilCommit, owed = l.began, commitInterval, true
	}
	if owed {
		l.committer.ring()
	}
	l.changed()
	l.looker.rest(min(l.wait, untilCommit))
}

// commit writes what the cluster does not have yet. Like librdkafka's, it waits behind the member's join.
func (s *source) commit() {
	writes := make([]*sealed, s.partitions)
	for i, p := range s.seats {
		writes[i] = p.uncommitted(s)
	}
	if !slices.ContainsFunc(writes, func(w *sealed) bool { return w != nil }) {
		s.committer.idle()
		return
	}
	s.write(writes, s.view.incarnation)
}

func (s *source) write(writes []*sealed, incarnation int) {
	if s.joining && s.generation != 0 {
		s.after(joinPoll/2, func() { s.write(writes, incarnation) })
		return
	}
	c, h, taken := s.cluster, s.heartbeat, false
	c.call(&s.process, incarnation, noTimeout, func() {
		taken = c.group.takesCommit(h.id, h.generation)
		for p, w := range writes {
			if taken && w != nil {
				c.trace("%s takes %+v %+v for partition %d", c, w.Version, w.Lanes, p)
				c.commits[p] = commit{w.Lanes[c.index].Offset, w.metadata, w.covers}
				c.judge.Committed(c.index, w.covers)
			}
		}
	}, func(bool) {
		for i, w := range writes {
			if p := s.seats[i]; taken && w != nil {
				p.seat.Wrote(s.index, w.Version, s.now)
				p.saved = max(p.saved, w.work)
				p.attend()
			}
		}
		s.committer.idle()
	})
}

// fetch reads on in the lanes that have news, as a long poll would. An offset out of range starts over.
func (s *source) fetch() {
	if s.fetching || !s.view.reachable() || !slices.ContainsFunc(s.seats, s.wantsFetch) {
		return
	}
	type answer struct {
		feed        int
		offset, end int64
		records     []lanes.Record[judge.Stamp]
	}
	answers := make([]*answer, s.partitions)
	for i, p := range s.seats {
		if side := &p.sides[s.index]; s.wantsFetch(p) {
			answers[i] = &answer{feed: side.feed, offset: side.fetched}
		}
	}
	s.fetching = true
	s.cluster.call(&s.process, s.view.incarnation, noTimeout, func() {
		for p, a := range answers {
			if a == nil {
				continue
			}
			log := &s.cluster.logs[p]
			if a.end = log.end(); a.offset < log.start || a.offset > a.end {
				a.offset = log.start
			}
			for last := min(a.end, a.offset+1+s.random.Int64N(40)); a.offset < last; a.offset++ {
				m := &log.messages[a.offset]
				a.records = append(a.records, lanes.Record[judge.Stamp]{Offset: a.offset, Stamp: m.stamp, Origin: m.origin, Payload: m.name})
			}
		}
	}, func(ok bool) {
		if s.fetching = false; !ok {
			return
		}
		for i, a := range answers {
			if p := s.seats[i]; a != nil && a.feed == p.sides[s.index].feed {
				p.push(s.index, a.records, a.offset, a.end)
			}
		}
		s.fetch()
	})
}

func (s *source) wantsFetch(p *partition) bool {
	side := &p.sides[s.index]
	if !side.placed {
		return false
	}
	if p.merge.Buffered(s.index) > s.share {
		side.throttledAt = s.now
		return false
	}
	return !side.atEnd || side.fetched != s.cluster.logs[p.id.Number].end()
}
