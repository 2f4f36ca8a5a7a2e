package sim

import (
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/internal/read/ownership"
)

// A coordinator runs the group on one cluster, by the classic protocol with a sticky assignor.
type coordinator struct {
	sessions    []*session
	generation  int
	rebalancing bool
	heldUntil   time.Duration // a rebalance cannot end before
}

type session struct {
	id       int
	name     string // as a roster lists it
	kind     ownership.MemberKind
	heardAt  time.Duration
	joined   bool // for the rebalance under way
	owned    []int32
	assigned []int32
}

// A heartbeat is also the request to join, which is repeated until the rebalance has ended.
type heartbeat struct {
	id, generation int // 0 before the first assignment
	name           string
	kind           ownership.MemberKind
	joining        bool
	owned          []int32
}

type response struct {
	unknown, rebalancing bool
	generation           int
	assigned             []int32
}

func (g *coordinator) find(id int) *session {
	if i := slices.IndexFunc(g.sessions, func(s *session) bool { return s.id == id }); i >= 0 {
		return g.sessions[i]
	}
	return nil
}

func (c *cluster) hear(h heartbeat) response {
	g := &c.group
	s := g.find(h.id)
	if s == nil && h.generation == 0 {
		s = c.admit(h)
	}
	if s == nil {
		return response{unknown: true}
	}
	s.heardAt = c.now
	if h.joining && (g.rebalancing || h.generation == g.generation) {
		g.rebalancing, s.joined, s.owned = true, true, h.owned
		c.assign()
	}
	return response{rebalancing: g.rebalancing, generation: g.generation, assigned: s.assigned}
}

// admit lets a static member take over its earlier session without a rebalance, and fences that one.
func (c *cluster) admit(h heartbeat) *session {
	g := &c.group
	for _, s := range g.sessions {
		if c.static && s.name == h.name {
			if s.id > h.id {
				return nil
			}
			s.id = h.id
			g.rebalancing = g.rebalancing || len(g.roster().Holders) < c.width // the earlier one owed a second round
			return s
		}
	}
	s := &session{id: h.id, name: h.name, kind: h.kind}
	g.sessions, g.rebalancing = append(g.sessions, s), true
	return s
}

func (c *cluster) expel(gone func(*session) bool) {
	if g := &c.group; slices.ContainsFunc(g.sessions, gone) {
		g.sessions = slices.DeleteFunc(g.sessions, gone)
		g.rebalancing = true
		c.assign()
	}
}

// expireSessions also gives every member a whole session after a restart, those that have left included.
func (c *cluster) expireSessions() {
	if c.up() {
		c.expel(func(s *session) bool { return c.now-max(s.heardAt, c.downUntil) > sessionTimeout })
	}
}

// assign ends the rebalance if all have joined. A partition that must move is first assigned to no one.
func (c *cluster) assign() {
	g := &c.group
	if c.now < g.heldUntil || slices.ContainsFunc(g.sessions, func(s *session) bool { return !s.joined }) {
		return
	}
	g.generation++
	g.rebalancing = false
	if len(g.sessions) == 0 {
		return
	}
	most, owned := (c.width+len(g.sessions)-1)/len(g.sessions), make([]bool, c.partitions)
	for _, s := range g.sessions {
		s.joined, s.assigned = false, nil
		for _, p := range s.owned {
			if int(p) < c.width && !owned[p] && len(s.assigned) < most {
				s.assigned = append(s.assigned, p)
			}
			owned[p] = true
		}
	}
	for _, p := range c.random.Perm(c.width) {
		if !owned[p] {
			s := slices.MinFunc(g.sessions, func(a, b *session) int { return len(a.assigned) - len(b.assigned) })
			s.assigned = append(s.assigned, int32(p))
		}
	}
	for _, s := range g.sessions {
		c.trace("%s assigns %v to %s", c, s.assigned, s.name)
	}
}

// takesCommit reports whether a member of that generation may commit.
func (g *coordinator) takesCommit(id, generation int) bool {
	return g.find(id) != nil && generation == g.generation
}

func (g *coordinator) roster() *ownership.Roster {
	r := &ownership.Roster{
		Stable: !g.rebalancing, Sessions: len(g.sessions),
		Members: map[string]ownership.MemberKind{}, Holders: map[ownership.Partition]string{},
	}
	for _, s := range g.sessions {
		r.Members[s.name] = s.kind
		for _, p := range s.assigned {
			if r.Stable {
				r.Holders[ownership.Partition{Topic: topic, Number: p}] = s.name
			}
		}
	}
	return r
}
