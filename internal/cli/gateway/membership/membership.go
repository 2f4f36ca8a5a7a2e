// Package membership is the gateway as the coordinator of one client.
//
// The real group is on the clusters, where the client has a merge member of its own. The client is always a follower, and its
// assignment is what that member owns. When the two differ, a heartbeat asks it to join again. Each partition goes:
//
//	Offer ──▶ offered ── Sync ──▶ granted ── Recall ──▶ recalled ── Sync ──▶ withdrawn ── Join ──▶ released
//	             └── Recall: released at once                           End, from any of them: lost
//
// Two rules keep a client from skipping or repeating records.
//
// A partition is released only at the Join that follows a Sync without it, because a cooperative client commits between
// the two.
//
// A client keeps its offset in a partition that stays assigned, and that offset may be of a range which has ended. So a
// partition is granted only when the client is known to have had an assignment without it. A new client may bring offsets
// along too, so its first assignment is empty.
//
// Both need to know that a Sync's response arrived. The proof is a Join on the same connection. After any other, the round is
// simply repeated. A slow client may close its connection each time, so the third such Join in a row is believed.
package membership

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/dualkafka/dualkafka/internal/broker/model"
)

type (
	// Time counts from any origin.
	Time = time.Duration
	// A Connection is any number but 0.
	Connection uint64
)

const enoughRounds = 3

type stage int

const (
	offered stage = iota + 1
	granted
	recalled
	withdrawn
)

// Timeouts are the client's own.
type Timeouts struct {
	// Session is how long it may be silent, and Rebalance how long it may take to come when it is asked to join again.
	Session, Rebalance time.Duration
}

// A Member is one client. It begins with a Join.
type Member struct {
	timeouts   Timeouts
	generation int32
	stages     map[model.Partition]stage

	// assigned is the last Sync's, which was sent on the connection syncedOn. That is 0 between a Join and its Sync.
	assigned map[model.Partition]bool
	syncedOn Connection
	// mayHave are the partitions in which the client may have an offset. Until it is known, that is any.
	mayHave map[model.Partition]bool
	known   bool
	// unproven counts the Joins in a row that followed a Sync on another connection.
	unproven int

	heardAt Time
	dueAt   Time // when the client must have joined or synced, or 0
}

// New returns a Member.
func New() *Member {
	return &Member{stages: map[model.Partition]stage{}, mayHave: map[model.Partition]bool{}}
}

// Offer says that the merge member has taken a partition.
func (m *Member) Offer(p model.Partition) { m.stages[p] = offered }

// Recall says that it is to give one up, and reports whether it can at once.
func (m *Member) Recall(p model.Partition) (release bool) {
	switch m.stages[p] {
	case offered:
		delete(m.stages, p)
		return true
	case granted:
		m.stages[p] = recalled
	}
	return false
}

// End says that it has a partition no more.
func (m *Member) End(p model.Partition) { delete(m.stages, p) }

// Replace puts a new client in the place of a static one, before its Join. It returns the partitions to release.
func (m *Member) Replace() (release []model.Partition) {
	for p, s := range m.stages {
		if s == offered || s == granted {
			m.stages[p] = offered
		} else {
			release = append(release, p)
			delete(m.stages, p)
		}
	}
	m.assigned, m.syncedOn, m.known, m.unproven = nil, 0, false, 0
	return release
}

// Join returns the client's next generation, and the partitions to release.
func (m *Member) Join(on Connection, timeouts Timeouts, now Time) (generation int32, release []model.Partition) {
	if m.syncedOn != 0 {
		m.unproven++
	}
	if on == m.syncedOn || m.unproven == enoughRounds {
		m.mayHave, m.known, m.unproven = maps.Clone(m.assigned), true, 0
		for p, s := range m.stages {
			if s == withdrawn {
				release = append(release, p)
				delete(m.stages, p)
			}
		}
	}
	m.generation = max(m.generation+1, 1)
	m.timeouts, m.syncedOn, m.heardAt, m.dueAt = timeouts, 0, now, now+timeouts.Rebalance
	return m.generation, release
}

// Sync returns the client's assignment, in order. It fails if the client is to join again first.
func (m *Member) Sync(on Connection, generation int32, now Time) (assignment []model.Partition, ok bool) {
	m.heardAt = now
	if generation != m.generation {
		return nil, false
	}
	if m.syncedOn == 0 {
		m.assign()
	}
	m.syncedOn, m.dueAt = on, 0
	return slices.SortedFunc(maps.Keys(m.assigned), func(a, b model.Partition) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Number, b.Number))
	}), true
}

func (m *Member) assign() {
	m.assigned = map[model.Partition]bool{}
	for p, s := range m.stages {
		switch {
		case s == granted, s == offered && m.known && !m.mayHave[p]:
			m.stages[p], m.assigned[p], m.mayHave[p] = granted, true, true
		case s == recalled:
			m.stages[p] = withdrawn
		}
	}
}

// Heartbeat reports whether the client is to join again.
func (m *Member) Heartbeat(generation int32, now Time) (rejoin bool) {
	m.heardAt = now
	rejoin = generation != m.generation || m.syncedOn != 0 && m.outdated()
	if rejoin && m.dueAt == 0 && generation == m.generation {
		m.dueAt = now + m.timeouts.Rebalance
	}
	return rejoin
}

func (m *Member) outdated() bool {
	for _, s := range m.stages {
		if s != granted {
			return true
		}
	}
	return len(m.assigned) != len(m.stages) // all that are granted are assigned
}

// Heard notes any other request of the client's.
func (m *Member) Heard(now Time) { m.heardAt = now }

// Expired says why the client is to be evicted, or "".
func (m *Member) Expired(now Time) string {
	switch {
	case now-m.heardAt > m.timeouts.Session:
		return "it was silent for its session timeout"
	case m.dueAt != 0 && now > m.dueAt:
		return "it did not join again within its rebalance timeout"
	default:
		return ""
	}
}

// Holds reports whether the client has been told that a partition is its own, and it still is.
func (m *Member) Holds(p model.Partition) bool { return m.stages[p] >= granted }

// Serves reports whether it is also to get more of the partition's records.
func (m *Member) Serves(p model.Partition) bool { return m.stages[p] == granted }

// Stranded reports whether the client may be fetching a partition from a range that has ended.
func (m *Member) Stranded(p model.Partition) bool { return m.mayHave[p] && !m.Holds(p) }
