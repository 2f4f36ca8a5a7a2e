package ownership

import (
	"maps"
	"time"
)

const (
	// switchGrace is how long a member keeps its partitions after a change of authority. The others notice a moment
	// sooner or later; once they all wait for theirs, a partition that moves pauses only for the handover.
	switchGrace = 1500 * time.Millisecond
	// startPatience is how long a new member that cluster b has admitted waits for cluster a to do so.
	startPatience = 3 * time.Second
	// settleMargin is how much longer than a session a cluster may take to be rid of dead members.
	settleMargin = 5 * time.Second

	a, b      = 0, 1
	undecided = -1
)

// A Share says whose a partition should be.
type Share int

// The shares.
const (
	// Unsure: keep the partition if it is owned, but do not ask for it.
	Unsure Share = iota
	Mine
	Theirs
	// Leaving: give the partition up, and take none for any reason.
	Leaving
)

// Config is fixed for the life of a Member and its Seats.
type Config struct {
	Owner string
	// Clusters is 1 or 2.
	Clusters         int
	Session, MaxPoll time.Duration
	// Strict makes a partition lost to any newer claim, even one that has ended. The clusters' checkpoints cannot
	// bring a member up to date if the application keeps its own.
	Strict bool
}

// A post is the member's place in one cluster's group.
type post struct {
	probed, answers bool
	counts          map[string]int32 // of each topic's partitions
	changedAt       Time             // when it began to answer, or ceased to

	joined   bool
	joinedAt Time
	assigned map[Partition]bool
	midway   bool // between a revocation and the assignment that follows it

	roster     *Roster
	rosterAt   Time
	unsettleAt Time // 0 while it is settled
}

func (p *post) settled() bool { return p.joined && p.roster != nil && p.roster.Stable }

// A Member follows the assignment of one of the two clusters.
type Member struct {
	cfg        Config
	posts      [2]post
	authority  int
	graceUntil Time
	leaving    bool
	rebalances
}

// NewMember returns a Member that has heard from no cluster.
func NewMember(cfg Config) *Member {
	m := &Member{cfg: cfg, authority: undecided}
	m.posts[b].probed = cfg.Clusters == 1
	return m
}

// Heard says whether cluster c's coordinator answers, and how many partitions it has of each topic.
func (m *Member) Heard(c int, answers bool, counts map[string]int32, now Time) {
	p := &m.posts[c]
	if answers != p.answers || !p.probed {
		p.changedAt, p.roster, p.unsettleAt = now, nil, 0
	}
	p.probed, p.answers, p.counts = true, answers, counts
}

// Described takes in a roster whose read began at that time.
func (m *Member) Described(c int, roster *Roster, began Time) {
	m.posts[c].roster, m.posts[c].rosterAt = roster, began
}

// Assigned adds to what cluster c has assigned to the member. It ends each rebalance, even with no partition.
func (m *Member) Assigned(c int, partitions []Partition, now Time) {
	p := &m.posts[c]
	if !p.joined {
		p.joined, p.joinedAt, p.assigned = true, now, map[Partition]bool{}
	}
	for _, partition := range partitions {
		p.assigned[partition] = true
	}
	p.midway = false
	m.stir(c, "", now)
}

// Revoked takes from what cluster c has assigned.
func (m *Member) Revoked(c int, partitions []Partition, now Time) {
	for _, partition := range partitions {
		delete(m.posts[c].assigned, partition)
	}
	m.posts[c].midway = true
	m.stir(c, "", now)
}

// Evicted says that the member is no longer in cluster c's group.
func (m *Member) Evicted(c int, now Time) {
	m.posts[c].joined, m.posts[c].assigned = false, nil
	m.stir(c, SessionLost, now)
}

// SetLeaving makes the member give up all its partitions, or be ready for some again.
func (m *Member) SetLeaving(leaving bool, now Time) {
	if m.leaving && !leaving {
		m.stir(m.authority, HandlerStuck, now)
	}
	m.leaving = leaving
}

// Tick chooses the authority.
func (m *Member) Tick(now Time) {
	for c := range m.posts {
		if p := &m.posts[c]; p.settled() {
			p.unsettleAt = 0
		} else if p.unsettleAt == 0 {
			p.unsettleAt = now
		}
	}
	next, last := m.choose(now), m.authority
	if next == last {
		return
	}
	if m.authority = next; last == undecided {
		m.stir(next, Started, now)
	} else {
		m.graceUntil = now + switchGrace
		m.stir(next, [2]Cause{a: Failback, b: Failover}[next], now)
	}
}

func (m *Member) choose(now Time) int {
	onA, onB, patience := &m.posts[a], &m.posts[b], m.cfg.Session+settleMargin
	switch {
	case !onA.probed || !onA.answers && !onB.answers:
		return m.authority
	case !onB.answers || onA.answers && m.hasPlain(a):
		return a
	case !onA.answers || m.hasPlain(b):
		return b
	case m.authority == undecided && onA.joined:
		return a
	case m.authority == undecided && onB.joined && now > onB.joinedAt+startPatience:
		return b // as the others do if a has only just come back
	case m.authority == a && !onA.settled() && onB.settled() && now > onA.unsettleAt+patience:
		return b // a answers, but cannot finish a rebalance
	case m.authority == b && onA.settled() && (m.sameMembers() || now > onA.changedAt+patience):
		// No sooner: a cluster that comes back still lists those who left meanwhile, and assigns to them.
		return a
	default:
		return m.authority
	}
}

func (m *Member) sameMembers() bool {
	onA, onB := m.posts[a].roster, m.posts[b].roster
	return onB != nil && maps.EqualFunc(onA.Members, onB.Members, func(bool, bool) bool { return true })
}

// hasPlain reports whether cluster c's group has plain consumers, who know of no other assignment than its own.
// A broker goes on showing a static member as the client that it first was, hence the look at the other cluster.
func (m *Member) hasPlain(c int) bool {
	roster, other := m.posts[c].roster, m.posts[1-c].roster
	if roster == nil {
		return false
	}
	for name, ours := range roster.Members {
		if !ours && (other == nil || !other.Members[name]) {
			return true
		}
	}
	return false
}

// Authority returns the cluster whose assignment the member follows, once it has chosen one.
func (m *Member) Authority() (c int, chosen bool) {
	return max(m.authority, a), m.authority != undecided
}

// AuthorityFor is the other cluster for a partition that the authority does not have, and so cannot assign.
func (m *Member) AuthorityFor(p Partition) int {
	c, _ := m.Authority()
	if m.posts[c].counts[p.Topic] <= p.Number && m.posts[1-c].counts[p.Topic] > p.Number {
		return 1 - c
	}
	return c
}

// Standing returns what the partition's Seat needs to know.
func (m *Member) Standing(partition Partition, now Time) Standing {
	s := Standing{Share: m.share(partition, now)}
	for c, p := range m.posts {
		switch {
		case !p.probed:
		case !p.answers || p.counts[partition.Topic] <= partition.Number:
			s.Access[c] = Out
		case p.joined:
			s.Access[c] = Writable
		default:
			s.Access[c] = Readable
		}
	}
	return s
}

func (m *Member) share(partition Partition, now Time) Share {
	c := m.AuthorityFor(partition)
	switch p := &m.posts[c]; {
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
	p := &m.posts[m.AuthorityFor(partition)]
	if m.authority == undecided || !p.settled() || p.assigned[partition] || p.rosterAt < m.stirredAt {
		return false
	}
	holder, held := p.roster.Holders[partition]
	return held && holder != Listed(m.cfg.Owner)
}

// Shuns reports whether the member should keep out of cluster c's group. Its heartbeats may be getting through where
// its reads are not, and the cluster would then go on assigning it partitions that it does not serve.
func (m *Member) Shuns(c int, now Time) bool {
	p := &m.posts[c]
	return p.probed && !p.answers && m.posts[1-c].answers && now > p.changedAt+m.cfg.Session
}

// Members returns the size of the group, as the authority last gave it.
func (m *Member) Members() int {
	if c, _ := m.Authority(); m.posts[c].roster != nil {
		return len(m.posts[c].roster.Members)
	}
	return 0
}

// WantsRosters reports whether the group is changing, so that its rosters are to be read with each probe.
func (m *Member) WantsRosters() bool {
	onA := &m.posts[a]
	return m.open || m.authority == undecided || onA.answers && (m.authority != a || !onA.settled())
}
