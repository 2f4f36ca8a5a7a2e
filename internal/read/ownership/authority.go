package ownership

import (
	"cmp"
	"maps"
	"time"
)

const (
	// switchGrace is how long a member keeps its partitions after a change of authority. The others notice a moment
	// sooner or later; once they all wait for theirs, a partition that moves pauses only for the handover.
	switchGrace = 1500 * time.Millisecond
	// startPatience is how long a new member that the second cluster has admitted waits for the first to do so.
	startPatience = 3 * time.Second

	a, b      = 0, 1
	undecided = -1
)

// Tick chooses the authority.
func (m *Member) Tick(now Time) {
	for c := range m.clusters {
		p, other := &m.clusters[c], &m.clusters[1-c]
		p.unstableAt = Since(p.unstableAt, !p.stable(), now)
		p.staleAt = Since(p.staleAt, p.rebalancing() && other.stable() && p.roster.Sessions > other.roster.Sessions, now)
	}
	m.steady = m.clusters[a].stable() && m.clusters[b].stable() && m.sameMembers() && !m.justBack(a, now) && !m.justBack(b, now)
	switch next, last := m.choose(now), m.authority; {
	case next == last:
		// Until the new authority has ended its rebalance it would take no release, and so allow no handover.
		if now < m.graceUntil && m.clusters[next].rebalancing() && !m.clusters[next].revoked {
			m.graceUntil = now + switchGrace
		}
	case last == undecided:
		m.authority = next
		m.noteChange(next, Started, now)
	default:
		m.authority, m.graceUntil = next, now+switchGrace
		m.noteChange(next, [2]Cause{a: Failback, b: Failover}[next], now)
	}
}

// Since returns since when a condition has held, or 0 if it does not. last is what it returned the time before.
func Since(last Time, holds bool, now Time) Time {
	if !holds {
		return 0
	}
	return cmp.Or(last, now)
}

func (m *Member) choose(now Time) int {
	first := m.first()
	second := 1 - first
	one, two := &m.clusters[first], &m.clusters[second]
	switch {
	case one.coordinator == unprobed || !one.answers() && !two.answers():
		return m.authority
	case !two.answers() || one.answers() && m.hasPlain(first):
		return first
	case !one.answers() || m.hasPlain(second):
		return second
	case m.authority == undecided && one.joined:
		return first
	case m.authority == undecided && two.joined && now > two.joinedAt+startPatience, one.joinedAt == 0 && one.hasStaleSessions(now):
		return second // as the others do if the first has only just come back
	case m.authority == first && !one.stable() && two.stable() && now > one.unstableAt+m.cfg.patience():
		return second // the first answers, but cannot finish a rebalance
	case m.authority == second && one.stable() && (m.sameMembers() && one.allAssigned() || now > one.changedAt+m.cfg.patience()):
		// No sooner: a cluster that comes back still lists those who left meanwhile, and assigns to them. And between two
		// rounds a member would give up partitions that it is about to get.
		return first
	default:
		return m.authority
	}
}

// first returns the cluster that the group prefers: the one that its members call a or, if they differ, the one with
// the lower id. It goes by the rosters alone, since those are what all members see.
func (m *Member) first() int {
	var calledA [2]bool
	for c := range m.clusters {
		for _, kind := range m.clusters[c].roster.members() {
			calledA[c], calledA[1-c] = calledA[c] || kind == CallsItA, calledA[1-c] || kind == CallsItB
		}
	}
	if m.cfg.Clusters == 2 && calledA[b] && (!calledA[a] || m.clusters[b].ID < m.clusters[a].ID) {
		return b
	}
	return a
}

func (m *Member) sameMembers() bool {
	onA, onB := m.clusters[a].roster, m.clusters[b].roster
	return onA != nil && onB != nil && maps.EqualFunc(onA.Members, onB.Members, func(MemberKind, MemberKind) bool { return true })
}

// hasPlain reports whether cluster c's group has plain consumers, who know of no other assignment than its own.
// A broker goes on showing a static member as the client that it first was, hence the look at the other cluster.
func (m *Member) hasPlain(c int) bool {
	for name, kind := range m.clusters[c].roster.members() {
		if kind == Plain && m.clusters[1-c].roster.members()[name] == Plain {
			return true
		}
	}
	return false
}

// Authority returns the cluster whose assignment the member follows, or a until it has chosen one.
func (m *Member) Authority() int { return max(m.authority, a) }

// authorityFor is the other cluster for a partition that the authority does not have, and so cannot assign.
func (m *Member) authorityFor(p Partition) int {
	c := m.Authority()
	if !m.clusters[c].has(p) && m.clusters[1-c].has(p) {
		return 1 - c
	}
	return c
}

// Follows reports whether the member keeps or gives up a partition on cluster c's word. One that is out of that group
// serves on.
func (m *Member) Follows(c int, p Partition) bool {
	return m.authorityFor(p) == c && m.clusters[c].joined
}

// WantsRosters reports whether the group is changing, so that its rosters are to be read with each probe.
func (m *Member) WantsRosters() bool {
	first := m.first()
	one, two := &m.clusters[first], &m.clusters[1-first]
	return m.rebalance.open || m.authority == undecided ||
		one.answers() && (m.authority != first || !one.stable() || two.answers() && !m.sameMembers())
}
