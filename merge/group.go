package merge

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/read/consume"
	"github.com/dualkafka/dualkafka/internal/read/lanes"
	"github.com/dualkafka/dualkafka/internal/read/ownership"
)

const (
	releasePoll = 5 * time.Millisecond
	// reportBacklog is how many rebalances may wait for Events.Rebalanced. Further ones are only logged.
	reportBacklog = 64
)

// A group is the consumer's membership on both clusters. Its lock is taken after a partition's.
type group struct {
	c *Consumer
	ownership.Config
	incarnation string
	reports     chan Rebalance
	stuckAt     lanes.Time // 0 unless a handler is

	mu     sync.Mutex
	member *ownership.Member
	totals GroupStatus
}

func newGroup(c *Consumer) *group {
	g := &group{c: c, incarnation: rand.Text()[:10], reports: make(chan Rebalance, reportBacklog)}
	clusters := client.Clusters(c.opts.A, c.opts.B)
	g.Owner, g.Clusters, g.Strict = ownership.Owner(c.opts.InstanceID, g.incarnation), len(clusters), c.opts.Load != nil
	for i, cfg := range clusters {
		t := timingOf(cfg, c.opts.InstanceID != "")
		g.Session = max(g.Session, t.session)
		if i == 0 || t.maxPoll < g.MaxPoll {
			g.MaxPoll = t.maxPoll
		}
	}
	g.member = ownership.NewMember(g.Config)
	return g
}

func (g *group) newMember(s *source) (*client.Member, error) {
	opts, c := g.c.opts, int(s.name)
	t := timingOf(s.target.Config, opts.InstanceID != "")
	changed := func(change func(now lanes.Time)) {
		g.update(change)
		s.refreshNow.Ring()
	}
	return client.NewMember(s.target, client.MemberOptions{
		Group: opts.Group, InstanceID: opts.InstanceID, ClientIDSuffix: ownership.ClientIDSuffix(c, g.incarnation), Topics: g.c.topics.names,
		Session: t.session, Heartbeat: t.heartbeat,
		OnAssigned: func(ids []client.Partition) {
			s.relent(&s.denials.join)
			changed(func(now lanes.Time) { g.member.Assigned(c, ids, now) })
		},
		OnRevoked: func(ids []client.Partition) {
			changed(func(now lanes.Time) { g.member.Revoked(c, ids, now) })
			g.awaitHandover(s, ids)
		},
		OnEvicted: func() { changed(func(now lanes.Time) { g.member.Evicted(c, now) }) },
		OnRefused: s.memberRefused,
	})
}

// update changes the member, and has the partitions told.
func (g *group) update(change func(now lanes.Time)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := g.c.clock.Now()
	change(now)
	g.member.Tick(now)
	g.c.changed.Ring()
}

// awaitHandover keeps the member from joining again until the cluster has the releases. A commit would wait behind
// the join, and a plain consumer would not wait for it at all.
func (g *group) awaitHandover(s *source, ids []client.Partition) {
	deadline := time.Now().Add(consume.ReleasePatience)
	for _, id := range ids {
		followed := func() bool { return g.member.Follows(int(s.name), id) }
		for p := g.c.partition(id); p != nil && locked(&g.mu, followed) && time.Now().Before(deadline); time.Sleep(releasePoll) {
			if owns, mustCommit := p.handover(s); owns {
				deadline = time.Now().Add(consume.ReleasePatience) // max.poll.interval.ms bounds this
			} else if !mustCommit {
				break
			}
		}
	}
}

// probed tells the member whether the cluster's coordinator answers.
func (s *source) probed(answers bool) {
	if s.c.group == nil {
		return
	}
	s.c.group.update(func(now lanes.Time) {
		view, counts := s.view(), map[string]int32{}
		for name, topic := range view.Topics {
			counts[name] = topic.Partitions
		}
		answers = answers && view.reachable() && !s.refused.Load() && s.denials.first() == nil
		// A member that is stopping joins no more, so a cluster that it has kept out of will never take its releases.
		answers = answers && (s.c.life.Err() == nil || s.member.Get().Joins())
		s.answers.Store(answers)
		s.c.group.member.Probed(int(s.name), answers, ownership.Cluster{ID: view.ClusterID, Counts: counts}, now)
	})
}

// review keeps the member in the group while its handlers make progress, and notices the end of a rebalance.
func (g *group) review() {
	g.mu.Lock()
	g.member.Tick(g.c.clock.Now())
	g.mu.Unlock()
	partitions, balanced, stuck := g.c.known(), true, false
	for _, p := range partitions {
		served, stalled := p.review()
		if stalled > g.MaxPoll && !stuck && g.stuckAt == 0 {
			p.log().Warn("the handler is stuck past max.poll.interval.ms; leaving the group until it returns", "for", stalled.Round(time.Second))
		}
		balanced, stuck = balanced && served, stuck || stalled > g.MaxPoll
	}
	now := g.c.clock.Now()
	if stuck != (g.stuckAt != 0) {
		g.update(func(now lanes.Time) { g.member.SetLeaving(stuck, now) })
		g.stuckAt, balanced = ownership.Since(0, stuck, now), false
	}
	if stuck {
		for _, p := range partitions {
			p.abandon(g.MaxPoll)
		}
	}
	for _, s := range g.c.sources {
		// Only a member can commit, so the releases go first.
		if !stuck && g.c.life.Err() == nil {
			leave := locked(&g.mu, func() bool { return g.member.ShouldLeave(int(s.name), now) })
			// A cluster that has refused to admit it relents only by admitting it.
			s.member.Get().SetJoined(!leave || s.denials.join.Load() != nil)
		} else if stuck && (now > g.stuckAt+consume.ReleasePatience || !slices.ContainsFunc(partitions, s.awaits)) {
			s.member.Get().SetJoined(false)
		}
	}
	g.c.endIfAllDeny()
	g.endRebalance(balanced && g.c.life.Err() == nil, now)
}

func (s *source) awaits(p *partition) bool {
	owns, mustCommit := p.handover(s)
	return owns || mustCommit
}

func (g *group) endRebalance(balanced bool, now lanes.Time) {
	g.mu.Lock()
	ended, ok := g.member.EndRebalance(balanced, now)
	if !ok {
		g.mu.Unlock()
		return
	}
	r := Rebalance{Cause(ended.Cause), cluster.Name(ended.Authority), ended.Members, int(g.c.assigned.Swap(0)), int(g.c.revoked.Swap(0)), 0}
	if r.Assigned+r.Revoked > 0 {
		r.Pause = ended.Took
	}
	g.totals.Rebalances++
	g.totals.LastCause, g.totals.LastPause = r.Cause, r.Pause
	g.mu.Unlock()
	g.c.opts.Logger.Info("rebalanced", "cause", r.Cause, "authority", r.Authority, "members", r.Members,
		"assigned", r.Assigned, "revoked", r.Revoked, "pause", r.Pause.Round(time.Millisecond))
	select {
	case g.reports <- r:
	default:
	}
}

// report tells the application of each rebalance.
func (g *group) report(ctx context.Context) {
	for rebalanced := g.c.opts.Events.Rebalanced; rebalanced != nil; {
		select {
		case r := <-g.reports:
			rebalanced(r)
		case <-ctx.Done():
			return
		}
	}
}

func (g *group) status() GroupStatus {
	g.mu.Lock()
	defer g.mu.Unlock()
	s := g.totals
	s.Authority, s.Members, s.Lost = cluster.Name(g.member.Authority()), g.member.Members(), uint64(g.c.lost.Load())
	return s
}
