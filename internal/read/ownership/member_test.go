package ownership_test

import (
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/read/ownership"
)

var p0, p1 = ownership.Partition{Topic: "t"}, ownership.Partition{Topic: "t", Number: 1}

// A member drives a Member that cluster a assigns p0 to, and cluster b p1.
type member struct {
	*ownership.Member
	t   *testing.T
	now time.Duration
}

func newMember(t *testing.T) *member {
	m := &member{ownership.NewMember(config("/me")), t, time.Hour}
	for c, p := range []ownership.Partition{p0, p1} {
		m.up(c, roster("/me", "/them"))
		m.Assigned(c, []ownership.Partition{p}, m.now)
	}
	m.want(0, a, ownership.Mine, ownership.Theirs)
	return m
}

func (m *member) up(c int, r *ownership.Roster) {
	r.Holders = map[ownership.Partition]string{p0: "/me", p1: "/them"}
	m.Probed(c, true, ownership.Cluster{Counts: map[string]int32{"t": 2}}, m.now)
	m.Described(c, r, m.now)
}

func (m *member) down(c int) {
	m.Probed(c, false, ownership.Cluster{Counts: map[string]int32{"t": 2}}, m.now)
}

func (m *member) want(after time.Duration, authority int, assignments ...ownership.Assignment) {
	m.t.Helper()
	m.now += after
	m.Tick(m.now)
	if err := m.Check(); err != nil {
		m.t.Fatal(err)
	}
	if got := m.Authority(); got != authority {
		m.t.Fatalf("the authority is %d", got)
	}
	for i, want := range assignments {
		if got := m.GroupView(ownership.Partition{Topic: "t", Number: int32(i)}, m.now).Assignment; got != want {
			m.t.Fatalf("the assignment of partition %d is %d, want %d", i, got, want)
		}
	}
}

func TestAFailoverAsksAtOnceAndGivesUpLater(t *testing.T) {
	m := newMember(t)
	m.down(a)
	m.want(0, b, ownership.Unsure, ownership.Mine)
	m.want(2*time.Second, b, ownership.Theirs, ownership.Mine)
	if m.ShouldLeave(a, m.now) || !m.ShouldLeave(a, m.now+session) || m.ShouldLeave(b, m.now+session) {
		t.Error("it should keep out of a's group once a has been silent for a session")
	}
	m.down(b)
	m.want(time.Minute, b, ownership.Theirs, ownership.Mine)
}

func TestAClusterThatStillListsTheDepartedIsNotFollowed(t *testing.T) {
	m := newMember(t)
	m.down(a)
	m.want(0, b)
	m.up(a, roster("/me", "/them", "/departed"))
	m.want(session, b)
	m.up(a, roster("/me", "/them"))
	m.want(0, a)

	m.down(a)
	m.want(0, b)
	m.up(a, roster("/me", "/them", "/cut off from b"))
	m.want(2*session, a)
}

func TestAClusterBetweenTwoRoundsIsNotFollowed(t *testing.T) {
	m := newMember(t)
	m.down(a)
	m.want(0, b)
	between := roster("/me", "/them")
	m.up(a, between)
	delete(between.Holders, p1)
	m.want(session, b)
	m.up(a, roster("/me", "/them"))
	m.want(0, a)
}

func TestAClusterThatCannotFinishARebalanceIsLeft(t *testing.T) {
	m := newMember(t)
	rebalancing := roster("/me", "/them")
	rebalancing.Stable = false
	m.up(a, rebalancing)
	m.want(0, a)
	m.want(session, a)
	m.want(session, b)
	m.want(2*session, b)
}

func TestAnEvictedMemberServesOnExceptAmongPlainConsumers(t *testing.T) {
	m := newMember(t)
	m.Evicted(a, m.now)
	m.want(0, a, ownership.Unsure, ownership.Unsure)
	mixed := roster("/me")
	mixed.Members["consumer-1"] = ownership.Plain
	m.up(a, mixed)
	m.want(3*session, a, ownership.Theirs, ownership.Theirs)
}

func TestWhatTheAuthorityLacksIsAssignedByTheOther(t *testing.T) {
	m := newMember(t)
	m.Probed(a, true, ownership.Cluster{Counts: map[string]int32{"t": 1}}, m.now)
	m.want(0, a, ownership.Mine, ownership.Mine)
	if got := m.GroupView(p1, m.now).Access; got != [2]ownership.Access{ownership.Out, ownership.Writable} {
		t.Fatal(got)
	}
}

func TestARebalanceEndsOnceWithItsCause(t *testing.T) {
	m := newMember(t)
	ends := func(cause ownership.Cause, took time.Duration) {
		t.Helper()
		if r, ended := m.EndRebalance(true, m.now); ended != (cause != "") || r.Cause != cause || r.Took != took {
			t.Fatalf("%+v, %v", r, ended)
		}
	}
	ends(ownership.Started, 0)
	ends("", 0)
	for _, change := range []struct {
		cause  ownership.Cause
		roster *ownership.Roster
	}{{ownership.MemberJoined, roster("/me", "/them", "/new")}, {ownership.MemberLeft, roster("/me", "/new")}, {ownership.Reassigned, roster("/me", "/new")}} {
		m.Revoked(a, nil, m.now)
		m.now += time.Second
		ends("", 0)
		m.Assigned(a, []ownership.Partition{p0}, m.now)
		ends("", 0)
		m.up(a, change.roster)
		ends(change.cause, time.Second)
		m.Assigned(a, []ownership.Partition{p0}, m.now) // late word of the same one
		m.up(a, change.roster)
		ends("", 0)
	}
	m.Assigned(a, []ownership.Partition{p0, p1}, m.now) // late word that brings a partition
	m.up(a, roster("/me", "/new"))
	ends(ownership.Reassigned, 0)
}

func TestANewMemberDoesNotWaitForAClusterThatAwaitsTheDeparted(t *testing.T) {
	for sessions, departed := range map[int]bool{2: false, 3: true} {
		m := &member{ownership.NewMember(config("/me")), t, time.Hour}
		onA, onB := roster("/me", "/them"), roster("/me", "/them")
		onA.Stable, onA.Sessions, onB.Sessions = false, sessions, 2
		m.up(a, onA)
		m.want(0, a) // b has yet to answer
		m.up(b, onB)
		m.Assigned(b, []ownership.Partition{p1}, m.now)
		m.Tick(m.now)
		if !m.GroupView(p1, m.now).Busy[a] {
			t.Error("a rebalance that has just begun is not waited for")
		}
		m.now += 2 * time.Second
		m.Tick(m.now)
		if s := m.GroupView(p1, m.now); s.Busy[a] == departed || (s.Assignment == ownership.Mine) != departed {
			t.Errorf("with %d sessions on a: %+v", sessions, s)
		}
	}
}

func TestAMemberThatServesOnAfterAnEvictionHoldsUpNoRebalance(t *testing.T) {
	m := newMember(t)
	if !m.Follows(a, p0) || m.Follows(b, p1) {
		t.Error("it should follow only a")
	}
	m.Evicted(a, m.now)
	m.Revoked(a, []ownership.Partition{p0}, m.now)
	m.want(0, a, ownership.Unsure)
	if m.Follows(a, p0) {
		t.Error("the revocation would wait for a release that is not coming")
	}
}

func TestAMemberIsAstrayOnceRostersHaveContradictedItForASession(t *testing.T) {
	with, without := roster("/me", "/them"), roster("/them")
	rebalancing, blind := &ownership.Roster{Members: without.Members}, &ownership.Roster{Stable: true, Blind: true}
	for name, c := range map[string]struct {
		evicted bool
		roster  *ownership.Roster
		astray  bool
	}{
		"in, and listed": {false, with, false}, "in, and not listed": {false, without, true},
		"out, and listed": {true, with, true}, "out, and not listed": {true, without, false},
		"in a group that is empty": {false, &ownership.Roster{}, true},
		"in a rebalance":           {false, rebalancing, false}, "where no roster tells": {false, blind, false},
	} {
		m := newMember(t)
		if c.evicted {
			m.Evicted(a, m.now)
		}
		for _, after := range []time.Duration{0, session, session + ms} {
			m.Described(a, c.roster, m.now+after)
			if m.Astray(a) != (c.astray && after > session) || m.Astray(b) {
				t.Errorf("%s, after %v: %v", name, after, m.Astray(a))
			}
		}
		m.Evicted(a, m.now)
		if m.Astray(a) {
			t.Errorf("%s: the client that replaces it gets no time", name)
		}
	}

	unnamed := &member{ownership.NewMember(config("/me")), t, time.Hour}
	unnamed.Assigned(a, nil, unnamed.now)
	unnamed.up(a, without)
	unnamed.Described(a, without, unnamed.now+time.Hour)
	if unnamed.Astray(a) {
		t.Error("a cluster that never shows its name would have it replaced again and again")
	}
}
