package sim

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/dualkafka/dualkafka/internal/read/consume"
	"github.com/dualkafka/dualkafka/internal/read/ownership"
	"github.com/dualkafka/dualkafka/internal/testkit/judge"
)

const (
	// sessionTimeout is the least that brokers allow, so that runs are short.
	sessionTimeout = 6 * time.Second
	reviewInterval = 100 * time.Millisecond
)

// A member is one process of the group. It does for the cores what package merge does.
type member struct {
	process
	number, instance    int
	cfg                 ownership.Config
	group               *ownership.Member
	budget              *consume.Budget
	sources             []*source
	consumed            []*partition
	leaving, rebalanced bool
	pipelined           bool          // its application is a client of the gateway
	failing             bool          // its handler will, part of the way through the next batch
	releasedAt          time.Duration // since when it has only waited for its last commits
}

// join starts a member, with the lowest instance id that is free.
func (w *world) join() {
	m := &member{process: process{world: w}, number: w.nextID(), budget: consume.NewBudget(w.sizes, new(sync.Mutex)), pipelined: w.oneIn(4)}
	for slices.ContainsFunc(w.members, func(other *member) bool { return other.instance == m.instance }) {
		m.instance++
	}
	instance := ""
	if w.static {
		instance = fmt.Sprint("i", m.instance)
	}
	m.cfg = ownership.Config{
		Owner:    ownership.Owner(instance, fmt.Sprintf("%c%d", 'a'+w.random.IntN(26), m.number)),
		Clusters: len(w.clusters), Session: sessionTimeout, MaxPoll: 5 * time.Minute,
	}
	m.group = ownership.NewMember(m.cfg)
	w.trace("member %d starts as %s", m.number, m.cfg.Owner)
	w.judge.Troubled(judge.Churn, 0, 0)
	clusters := slices.Clone(w.clusters)
	if w.swaps && w.oneIn(2) {
		w.trace("member %d has the clusters the other way round", m.number)
		w.reach(groupSwapped)
		slices.Reverse(clusters)
	}
	for _, c := range clusters {
		m.sources = append(m.sources, newSource(m, c))
	}
	for number := range int32(w.partitions) {
		m.consumed = append(m.consumed, newPartition(m, ownership.Partition{Topic: topic, Number: number}))
	}
	w.members = append(w.members, m)
	m.every(reviewInterval, m.review)
}

// changed follows each call that changes the member's view of its group.
func (m *member) changed() {
	m.group.Tick(m.now)
	for _, p := range m.consumed {
		p.work()
	}
}

func (m *member) review() {
	m.changed()
	m.check(m.group.Check())
	balanced := !m.leaving
	for _, p := range m.consumed {
		m.check(p.core.Check())
		balanced = balanced && p.serving == (p.core.Update(m.now) == ownership.Mine)
	}
	if r, ended := m.group.EndRebalance(balanced, m.now); ended {
		m.trace("member %d has rebalanced: %+v", m.number, r)
		m.rebalanced = true
		m.reach("group: " + string(r.Cause))
	}
	m.fetchAll()
	if m.leaving && m.released() {
		for _, s := range m.sources {
			s.leave()
		}
		m.end()
	}
}

// released reports whether a member that is leaving has nothing left to wait for.
func (m *member) released() bool {
	if slices.ContainsFunc(m.consumed, func(p *partition) bool { return p.serving || p.core.Owns() }) {
		return false
	}
	if m.releasedAt == 0 {
		m.releasedAt = m.now
	}
	return !slices.ContainsFunc(m.consumed, func(p *partition) bool {
		wait, _ := p.core.AwaitsRelease(m.now-m.releasedAt, m.now)
		return wait
	})
}

func (m *member) leave() {
	m.trace("member %d is told to stop", m.number)
	m.judge.Troubled(judge.Churn, 0, 0)
	m.leaving = true
}

func (m *member) end() {
	m.trace("member %d ends", m.number)
	m.judge.Troubled(judge.Churn, 0, 0)
	for _, p := range m.consumed {
		p.countRules()
	}
	m.dead, m.members = true, slices.DeleteFunc(m.members, func(other *member) bool { return other == m })
}
