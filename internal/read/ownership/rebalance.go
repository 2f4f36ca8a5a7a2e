package ownership

import (
	"maps"
	"time"
)

// A Cause says why partitions were shared out anew.
type Cause string

// The causes.
const (
	Started      Cause = "started"
	MemberJoined Cause = "member joined"
	MemberLeft   Cause = "member left"
	Failover     Cause = "failover"
	Failback     Cause = "failback"
	SessionLost  Cause = "session lost"
	HandlerStuck Cause = "handler stuck"
	// Reassigned is for the same members: their partitions or subscriptions changed.
	Reassigned Cause = "reassigned"
)

// A Rebalance is all that follows from one change, such as both rounds of a cooperative rebalance.
type Rebalance struct {
	Cause     Cause
	Authority int
	Members   int
	// Took is from when the member first heard of it until it served all that it was assigned.
	Took time.Duration
}

// A rebalance is the one that is under way, if it is open.
type rebalance struct {
	open       bool
	moved      bool  // the member has gained partitions in it, or had a revocation
	cause      Cause // "" while only the rosters can tell
	openedAt   Time
	changedAt  Time // when the assignment last did
	balancedAt Time // since when the member has served just what it is assigned, or 0
}

// noteChange notes a change in what cluster c assigns.
func (m *Member) noteChange(c int, cause Cause, now Time) {
	if c != m.authority || c == undecided {
		return
	}
	r := &m.rebalance
	if !r.open {
		*r = rebalance{open: true, openedAt: now}
	}
	if r.cause == "" || cause != "" && cause != SessionLost {
		r.cause = cause
	}
	r.changedAt, r.balancedAt = now, 0
}

// noteMove is noteChange for an assignment or a revocation.
func (m *Member) noteMove(c int, moved bool, now Time) {
	m.noteChange(c, "", now)
	m.rebalance.moved = m.rebalance.moved || moved && c == m.authority
}

// EndRebalance returns the rebalance that has just ended, if one has. balanced says that the member serves all the
// partitions that are Mine, and no other.
func (m *Member) EndRebalance(balanced bool, now Time) (_ Rebalance, ended bool) {
	r, p := &m.rebalance, &m.clusters[m.Authority()]
	r.balancedAt = Since(r.balancedAt, r.open && balanced && p.joined && !p.revoked && !m.leaving, now)
	if r.balancedAt == 0 || !p.stable() || p.rosterAt < r.changedAt || !p.allAssigned() && now < r.balancedAt+m.cfg.Session {
		return Rebalance{}, false
	}
	switch {
	case r.cause != "":
	case p.roster.exceeds(m.lastRoster):
		r.cause = MemberJoined
	case m.lastRoster.exceeds(p.roster):
		r.cause = MemberLeft
	case !r.moved && m.lastRoster != nil && maps.Equal(p.roster.Holders, m.lastRoster.Holders):
		r.open = false // the roster had shown the last one's second round before the member heard of it
		return Rebalance{}, false
	default:
		r.cause = Reassigned
	}
	r.open, m.lastRoster = false, p.roster
	return Rebalance{r.cause, m.authority, len(p.roster.Members), r.balancedAt - r.openedAt}, true
}

// allAssigned is false between the two rounds of a cooperative rebalance.
func (p *membership) allAssigned() bool {
	for topic, count := range p.Counts {
		for number := range count {
			if _, held := p.roster.Holders[Partition{Topic: topic, Number: number}]; !held && !p.roster.Blind {
				return false
			}
		}
	}
	return true
}
