package ownership

import (
	"errors"
	"slices"
	"time"
)

// rebalanceMargin is how much longer than a session a cluster may take to be rid of dead members.
const rebalanceMargin = 5 * time.Second

// staleTime is how much later than the other a healthy cluster may learn that a member has gone.
const staleTime = time.Second

// An Assignment says whose a partition should be.
type Assignment int

// The assignments.
const (
	Unsure Assignment = iota // keep the partition if it is owned, but do not ask for it
	Mine
	Theirs
	Leaving // give the partition up, and take none for any reason
)

// Access is what a member can do with a partition's commit on one cluster.
type Access int

// The kinds of access. Only a member that has joined can write.
const (
	Unknown Access = iota
	Out
	Readable
	Writable
)

// A GroupView is what a Member knows of the group, as far as it bears on one partition.
type GroupView struct {
	Assignment Assignment
	Access     [2]Access
	// Busy says that a cluster is in a rebalance. A commit waits behind its member's join, so it takes none until then.
	Busy [2]bool
	// Steady says that both clusters are stable, have the same members and have not just come back. So every member reads both.
	Steady bool
}

// Config is fixed for the life of a Member and its Claimants.
type Config struct {
	Owner string
	// Clusters is 1 or 2.
	Clusters         int
	Session, MaxPoll time.Duration
	// Strict makes a partition lost to any newer claim, even one that has ended. The clusters' checkpoints cannot
	// bring a member up to date if the application keeps its own.
	Strict bool
}

// patience is how long a rebalance may take.
func (c Config) patience() time.Duration { return c.Session + rebalanceMargin }

// A Cluster is what a survey says of one.
type Cluster struct {
	ID string
	// Counts has each topic's number of partitions.
	Counts map[string]int32
}

func (c Cluster) has(p Partition) bool { return p.Number < c.Counts[p.Topic] }

// A coordinatorState is what the probes have found of the group's coordinator on one cluster.
type coordinatorState int

const (
	unprobed coordinatorState = iota
	down
	up   // and has never been down
	back // up, after having been down
)

// A membership is the member's place in one cluster's group.
type membership struct {
	Cluster
	coordinator coordinatorState
	changedAt   Time // when the coordinator came into that state

	joined   bool
	joinedAt Time
	assigned map[Partition]bool
	revoked  bool // between a revocation and the assignment that follows it

	roster     *Roster
	rosterAt   Time
	unstableAt Time // 0 while it is stable
	staleAt    Time // since when it has been rebalancing with more sessions than the other cluster has, or 0
	everListed bool // else the cluster may not show members' names
	astrayAt   Time // when the first was read of the settled rosters that have contradicted joined, or 0
}

func (p *membership) answers() bool { return p.coordinator == up || p.coordinator == back }

func (p *membership) stable() bool { return p.joined && p.roster != nil && p.roster.Stable }

func (p *membership) rebalancing() bool { return p.roster != nil && !p.roster.Stable }

// A Member follows the assignment of one of the two clusters.
type Member struct {
	cfg        Config
	clusters   [2]membership
	authority  int
	graceUntil Time
	leaving    bool
	steady     bool // as of the last Tick
	rebalance  rebalance
	lastRoster *Roster // as the last rebalance left it
}

// NewMember returns a Member that has heard from no cluster.
func NewMember(cfg Config) *Member {
	m := &Member{cfg: cfg, authority: undecided}
	if cfg.Clusters == 1 {
		m.clusters[b].coordinator = down
	}
	return m
}

// Probed says whether cluster c's coordinator answers.
func (m *Member) Probed(c int, answers bool, cluster Cluster, now Time) {
	p, next := &m.clusters[c], up
	if !answers {
		next = down
	} else if p.coordinator == down || p.coordinator == back {
		next = back
	}
	if next != p.coordinator {
		p.changedAt, p.roster, p.unstableAt, p.astrayAt = now, nil, 0, 0
	}
	p.Cluster, p.coordinator = cluster, next
}

// Described takes in a roster whose read began at that time.
func (m *Member) Described(c int, roster *Roster, began Time) {
	p, listed := &m.clusters[c], roster.Lists(m.cfg.Owner)
	p.roster, p.rosterAt, p.everListed = roster, began, p.everListed || listed
	settled := !roster.Blind && (roster.Stable || len(roster.Members) == 0)
	p.astrayAt = Since(p.astrayAt, p.everListed && settled && listed != p.joined, began)
}

// Assigned takes all that cluster c has assigned to the member. It ends each rebalance, even with no partition.
func (m *Member) Assigned(c int, partitions []Partition, now Time) {
	p := &m.clusters[c]
	if !p.joined {
		p.joined, p.joinedAt = true, now
	}
	gained := slices.ContainsFunc(partitions, func(partition Partition) bool { return !p.assigned[partition] })
	p.assigned = make(map[Partition]bool, len(partitions))
	for _, partition := range partitions {
		p.assigned[partition] = true
	}
	p.revoked, p.astrayAt = false, 0
	m.noteMove(c, gained, now)
}

// Revoked takes from what cluster c has assigned.
func (m *Member) Revoked(c int, partitions []Partition, now Time) {
	for _, partition := range partitions {
		delete(m.clusters[c].assigned, partition)
	}
	m.clusters[c].revoked = true
	m.noteMove(c, true, now)
}

// Evicted says that the member is no longer in cluster c's group.
func (m *Member) Evicted(c int, now Time) {
	p := &m.clusters[c]
	p.joined, p.assigned, p.astrayAt = false, nil, 0
	m.noteChange(c, SessionLost, now)
}

// SetLeaving makes the member give up all its partitions, or be ready for some again.
func (m *Member) SetLeaving(leaving bool, now Time) {
	if m.leaving && !leaving {
		m.noteChange(m.authority, HandlerStuck, now)
	}
	m.leaving = leaving
}

// GroupView returns what the partition's Claimant needs to know.
func (m *Member) GroupView(partition Partition, now Time) GroupView {
	s := GroupView{Assignment: m.assignment(partition, now), Steady: m.steady}
	for c := range m.clusters {
		switch p := &m.clusters[c]; {
		case p.coordinator == unprobed:
		case p.coordinator == down || !p.has(partition):
			s.Access[c] = Out
		case p.joined:
			s.Access[c] = Writable
		default:
			s.Access[c] = Readable
		}
		s.Busy[c] = s.Access[c] >= Readable && m.busy(c, now)
	}
	return s
}

// busy reports whether cluster c is in a rebalance that is worth waiting for. One that has just come back is not: it
// waits a session for the members who left meanwhile.
func (m *Member) busy(c int, now Time) bool {
	p := &m.clusters[c]
	return p.unstableAt != 0 && now < p.unstableAt+m.cfg.patience() && !m.justBack(c, now)
}

func (m *Member) justBack(c int, now Time) bool {
	p := &m.clusters[c]
	return p.coordinator == back && now <= p.changedAt+m.cfg.Session || p.hasStaleSessions(now)
}

// hasStaleSessions is how a member that has just started can tell that the cluster has just come back.
func (p *membership) hasStaleSessions(now Time) bool {
	return p.staleAt != 0 && now > p.staleAt+staleTime
}

func (m *Member) assignment(partition Partition, now Time) Assignment {
	c := m.authorityFor(partition)
	switch p := &m.clusters[c]; {
	case m.leaving:
		return Leaving
	case m.authority == undecided:
		return Unsure
	case p.assigned[partition]:
		return Mine
	case m.hasPlain(c):
		return Theirs // they wait for no release
	case !p.joined, now < m.graceUntil:
		// A member that was evicted serves on: whoever takes over writes a claim first.
		return Unsure
	default:
		return Theirs
	}
}

// Elsewhere reports whether the partition is known to be assigned to another member.
func (m *Member) Elsewhere(partition Partition) bool {
	p := &m.clusters[m.authorityFor(partition)]
	if m.authority == undecided || !p.stable() || p.assigned[partition] || p.rosterAt < m.rebalance.changedAt {
		return false
	}
	holder, held := p.roster.Holders[partition]
	return held && holder != Listed(m.cfg.Owner)
}

// ShouldLeave reports whether the member should keep out of cluster c's group. Its heartbeats may be getting through where
// its reads are not, and the cluster would then go on assigning it partitions that it does not serve.
func (m *Member) ShouldLeave(c int, now Time) bool {
	p := &m.clusters[c]
	return p.coordinator == down && m.clusters[1-c].answers() && now > p.changedAt+m.cfg.Session
}

// Astray reports whether cluster c has for a session listed a member that takes itself to be out of the group, or the
// reverse. Its client has then missed a change, and its commits fail until it is replaced.
func (m *Member) Astray(c int) bool {
	p := &m.clusters[c]
	return p.answers() && p.astrayAt != 0 && p.rosterAt > p.astrayAt+m.cfg.Session
}

// Members returns the size of the group, as the authority last gave it.
func (m *Member) Members() int { return len(m.clusters[m.Authority()].roster.members()) }

// Check returns an invariant that is broken, if any is. It is for tests and the simulator.
func (m *Member) Check() error {
	switch {
	case m.authority >= m.cfg.Clusters, m.authority == undecided && m.rebalance.open:
		return errors.New("the member follows a cluster that it does not have")
	case slices.ContainsFunc(m.clusters[:], func(p membership) bool { return !p.joined && len(p.assigned) > 0 }):
		return errors.New("the member has an assignment from a group that it is not in")
	}
	return nil
}
