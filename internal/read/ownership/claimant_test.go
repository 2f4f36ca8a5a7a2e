package ownership_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/read/ownership"
)

const (
	a, b    = 0, 1
	session = 10 * time.Second
	ms      = time.Millisecond
)

func config(owner string) ownership.Config {
	return ownership.Config{Owner: owner, Clusters: 2, Session: session, MaxPoll: time.Minute, Strict: owner == "/strict"}
}

func roster(owners ...string) *ownership.Roster {
	r := &ownership.Roster{Stable: true, Members: map[string]ownership.MemberKind{}}
	for _, owner := range owners {
		r.Members[ownership.Listed(owner)] = ownership.Unmarked
	}
	return r
}

func version(term uint64, owner string, released bool) checkpoint.Version {
	return checkpoint.Version{Claim: checkpoint.Claim{Term: term, Owner: owner}, Counter: 1, Released: released}
}

// A claimant drives one Claimant by hand. Each step takes a millisecond.
type claimant struct {
	*ownership.Claimant
	t    *testing.T
	now  time.Duration
	mine checkpoint.Version
}

func newClaimant(t *testing.T, owner string) *claimant {
	s := &claimant{Claimant: ownership.NewClaimant(config(owner), p0), t: t, now: time.Hour}
	s.update(ownership.Mine, ownership.Writable, ownership.Writable)
	return s
}

func (s *claimant) update(assignment ownership.Assignment, onA, onB ownership.Access) {
	s.Update(ownership.GroupView{Assignment: assignment, Access: [2]ownership.Access{onA, onB}}, s.now)
}

func (s *claimant) see(v checkpoint.Version, r *ownership.Roster, clusters ...int) {
	s.now += ms
	for _, c := range clusters {
		s.Read(c, v, r, s.now, s.now)
	}
}

func (s *claimant) want(state ownership.State) {
	s.t.Helper()
	if got := s.State(s.now); got != state {
		s.t.Fatalf("the state is %d, want %d", got, state)
	}
	if err := s.Check(); err != nil {
		s.t.Fatal(err)
	}
}

func (s *claimant) claim(clusters ...int) {
	s.t.Helper()
	s.want(ownership.Claiming)
	s.mine = checkpoint.Version{Claim: s.Claim(checkpoint.Claim{}, s.now), Counter: 1}
	for _, c := range clusters {
		s.Wrote(c, s.mine, s.now)
	}
}

func serving(t *testing.T, owner string) *claimant {
	s := newClaimant(t, owner)
	s.see(checkpoint.Version{}, nil, a, b)
	s.claim(a, b)
	s.see(s.mine, nil, a, b)
	s.want(ownership.Confirming)
	s.now += time.Second
	s.want(ownership.Confirming)
	s.see(s.mine, nil, a, b)
	s.want(ownership.Serving)
	return s
}

func TestAnOwnerCountsAsGoneOnlyIfEveryClusterLackedItBeforeTheRead(t *testing.T) {
	s, theirs := newClaimant(t, "/me"), version(3, "/them", false)
	s.see(theirs, roster("/me", "/them"), a, b)
	s.want(ownership.Waiting)
	s.see(theirs, roster("/me"), a)
	s.see(theirs, roster("/me"), a)
	s.see(theirs, roster("/me"), b)
	s.want(ownership.Waiting)
	s.see(theirs, roster("/me"), b)
	s.claim()
	if s.mine.Term != 4 {
		t.Fatalf("%+v", s.mine)
	}
}

func TestNothingIsTakenBeforeEachClusterHasHadItsSay(t *testing.T) {
	s := newClaimant(t, "/me")
	s.update(ownership.Mine, ownership.Writable, ownership.Unknown)
	s.see(checkpoint.Version{}, nil, a)
	s.want(ownership.Waiting)
	s.update(ownership.Mine, ownership.Writable, ownership.Readable)
	s.want(ownership.Waiting)
	s.update(ownership.Mine, ownership.Writable, ownership.Out)
	s.want(ownership.Claiming)
}

func TestAStaticMemberTakesOverFromItselfAndReleasesWhatIsNotItsAssignment(t *testing.T) {
	s := newClaimant(t, "one/second")
	s.update(ownership.Theirs, ownership.Writable, ownership.Writable)
	s.see(version(1, "two/first", false), roster("one/second", "two/first"), a, b)
	s.want(ownership.Idle)
	s.see(version(2, "one/first", false), roster("one/second", "two/first"), a, b)
	s.claim()
	s.want(ownership.Revoking)
}

func TestAClaimWaitsForTheOtherClusterButNotForGood(t *testing.T) {
	s := newClaimant(t, "/me")
	s.see(checkpoint.Version{}, nil, a, b)
	s.claim(a)
	for _, want := range []ownership.State{ownership.Confirming, ownership.Serving} {
		s.now += time.Second
		s.see(s.mine, nil, a)
		s.see(checkpoint.Version{}, nil, b)
		s.want(want)
	}
}

func TestAClaimGivesWayEvenToALesserRival(t *testing.T) {
	s := newClaimant(t, "/me")
	s.see(checkpoint.Version{}, nil, a, b)
	s.claim()
	s.see(version(1, "/lesser", false), roster("/me", "/lesser"), b)
	s.want(ownership.Waiting)
}

func TestAnOwnerGivesWayOnlyToANewerClaimThatIsAlive(t *testing.T) {
	both := roster("/me", "/them")
	for name, test := range map[string]struct {
		seen   checkpoint.Version
		roster *ownership.Roster
		want   ownership.State
	}{
		"newer":           {version(2, "/them", false), both, ownership.Waiting},
		"older":           {version(0, "/them", false), both, ownership.Serving},
		"newer, released": {version(2, "/them", true), both, ownership.Serving},
		"newer, gone":     {version(2, "/them", false), roster("/me"), ownership.Serving},
	} {
		t.Run(name, func(t *testing.T) {
			s := serving(t, "/me")
			s.see(test.seen, test.roster, b)
			s.want(test.want)
		})
	}
}

func TestAStrictOwnerGivesWayToANewerClaimThatHasEnded(t *testing.T) {
	s := serving(t, "/strict")
	s.see(version(2, "/them", true), roster("/strict"), b)
	if s.Owns() {
		t.Fatal("it serves on")
	}
}

func TestAClaimDoesNotTakeOnAGenerationUnread(t *testing.T) {
	s := serving(t, "/me")
	s.see(checkpoint.Version{Claim: checkpoint.Claim{Generation: 9}}, roster("/me"), b)
	if claim := s.Claim(s.mine.Claim, s.now); claim.Generation != 0 || !s.Outbid() {
		t.Fatalf("%+v", claim)
	}
}

func TestAnOwnerThatNeverReleasesIsPassedOverUnlessAClusterAssignsToIt(t *testing.T) {
	s, theirs, r := newClaimant(t, "/me"), version(1, "x/first", false), roster("/me", "x/second")
	assigning := roster("/me", "x/second")
	assigning.Holders = map[ownership.Partition]string{p0: "x/"}
	s.see(theirs, r, a, b)
	s.now += time.Minute
	s.want(ownership.Waiting)
	s.now += 2 * session
	s.see(theirs, assigning, b)
	s.want(ownership.Waiting)
	s.see(theirs, r, b)
	s.want(ownership.Claiming)
}

func TestAProcessThatWasStoppedReadsBeforeItDelivers(t *testing.T) {
	s := serving(t, "/me")
	s.now += 2 * session
	s.want(ownership.Confirming)
	s.see(s.mine, nil, a)
	s.want(ownership.Serving)
}

func TestAReleaseIsRetriedUntilEachClusterThatAnswersHasIt(t *testing.T) {
	s := serving(t, "/me")
	s.update(ownership.Theirs, ownership.Writable, ownership.Writable)
	s.want(ownership.Revoking)
	s.Release()
	s.mine.Counter, s.mine.Released = 2, true
	s.Wrote(a, s.mine, s.now)
	s.want(ownership.Releasing)
	if s.MayCommit(a) || !s.MustCommit(b) {
		t.Fatal("a has the release and b does not")
	}
	s.update(ownership.Theirs, ownership.Writable, ownership.Out)
	s.want(ownership.Idle)
}

func TestASteadyGroupReadsAClaimBackFromASlowClusterAsSoonAsItIsWritten(t *testing.T) {
	const trip = time.Second
	for steady, want := range map[bool]int{true: 3, false: 5} {
		s, release := newClaimant(t, "/me"), version(1, "/them", true)
		s.Update(ownership.GroupView{Assignment: ownership.Mine, Access: s.Access, Steady: steady}, s.now)
		began := s.now
		read := func(v checkpoint.Version) {
			s.now += ms + s.ReadDelay(b, s.now+ms) + trip
			s.Read(b, v, nil, s.now-trip, s.now)
			s.see(v, nil, a)
		}
		read(release)
		if !s.JustRead(b, s.now) {
			t.Fatal("the claim needs another read before it")
		}
		s.claim(a)
		s.now += trip
		s.Wrote(b, s.mine, s.now)
		for s.State(s.now) != ownership.Serving {
			read(s.mine)
		}
		if trips := int((s.now - began) / trip); trips != want {
			t.Errorf("steady %v: %d round trips, want %d", steady, trips, want)
		}
	}
}

func TestASteadyGroupStillWaitsForWhatARivalHasSentTheSlowCluster(t *testing.T) {
	const trip = time.Second
	s := newClaimant(t, "/me")
	s.Update(ownership.GroupView{Assignment: ownership.Mine, Access: s.Access, Steady: true}, s.now)
	read := func(v checkpoint.Version, began time.Duration) {
		s.now = began + trip
		s.Read(b, v, nil, began, s.now)
		s.see(v, nil, a)
	}
	read(checkpoint.Version{}, s.now)
	s.claim(a)
	claimed := s.now
	s.Wrote(b, s.mine, claimed+trip)
	read(s.mine, claimed+trip+249*ms)
	s.want(ownership.Confirming)
	read(s.mine, s.now)
	s.want(ownership.Serving)
}

// A racer is a member whose reads and writes each take up to 100 ms, or on a slow cluster 0.5 to 0.6 s.
type racer struct {
	*ownership.Claimant
	version checkpoint.Version
	busy    [2]bool
	serving bool
}

// Assignments flap at random, so that members keep asking for the partition together.
func TestAtMostOneServesAndInTheEndOneDoes(t *testing.T) {
	const tick, storm, end = 10 * ms, 8 * time.Second, 16 * time.Second
	everyone := roster("/0", "/1", "/2")
	for seed := range uint64(400) {
		random := rand.New(rand.NewPCG(seed, 0))
		var commits [2]checkpoint.Version
		agenda := map[time.Duration][]func(){}
		now := tick
		distance := [2]time.Duration{b: time.Duration(seed%2) * 250 * ms}
		soon := func(c int, f func()) {
			at := now + distance[c] + tick*time.Duration(1+random.IntN(5))
			agenda[at] = append(agenda[at], f)
		}
		var racers [3]racer
		for i := range racers {
			racers[i].Claimant = ownership.NewClaimant(config(fmt.Sprint("/", i)), p0)
		}
		exchange := func(r *racer, c int) {
			r.busy[c] = true
			began := now
			soon(c, func() {
				read := commits[c]
				soon(c, func() {
					r.Read(c, read, everyone, began, now)
					if r.version.Released != r.Releasing() {
						r.version.Counter, r.version.Released = r.version.Counter+1, r.Releasing()
					}
					r.busy[c] = r.MayCommit(c) && r.Committed(c) != r.version
					if r.busy[c] {
						written := r.version
						soon(c, func() {
							commits[c] = written
							soon(c, func() { r.Wrote(c, written, now); r.busy[c] = false })
						})
					}
				})
			})
		}
		var servers []int
		for ; now < end; now += tick {
			for _, f := range agenda[now] {
				f()
			}
			servers = servers[:0]
			for i := range racers {
				r := &racers[i]
				assignment := r.Assignment
				if now >= storm || random.IntN(80) == 0 {
					assignment = ownership.Theirs
					if now >= storm && i == 0 || now < storm && random.IntN(3) > 0 {
						assignment = ownership.Mine
					}
				}
				r.Update(ownership.GroupView{Assignment: assignment, Access: [2]ownership.Access{ownership.Writable, ownership.Writable}, Steady: true}, now)
				state := r.State(now)
				if r.serving && state != ownership.Serving && state != ownership.Revoking {
					t.Fatalf("seed %d: at %v, %d is ousted before its last commit", seed, now, i)
				}
				if err := r.Check(); err != nil {
					t.Fatalf("seed %d: at %v: %v", seed, now, err)
				}
				r.serving = state == ownership.Serving
				switch state {
				case ownership.Claiming:
					r.version = checkpoint.Version{Claim: r.Claim(checkpoint.Claim{}, now), Counter: 1}
				case ownership.Revoking:
					r.Release()
				case ownership.Serving:
					servers = append(servers, i)
				}
				for c := range commits {
					if !r.busy[c] {
						exchange(r, c)
					}
				}
			}
			if len(servers) > 1 {
				t.Fatalf("seed %d: at %v, %v serve together", seed, now, servers)
			}
		}
		if len(servers) != 1 || servers[0] != 0 {
			t.Fatalf("seed %d: in the end %v serve; %+v", seed, servers, commits)
		}
	}
}

// outlasts has the member claim while a is down, and serve on when a comes back with a living rival's claim.
func (s *claimant) outlasts(rival checkpoint.Version) {
	s.t.Helper()
	s.update(ownership.Mine, ownership.Out, ownership.Writable)
	s.see(checkpoint.Version{}, nil, b)
	s.claim(b)
	s.now += time.Second
	s.see(s.mine, nil, b)
	s.want(ownership.Serving)
	s.update(ownership.Mine, ownership.Writable, ownership.Writable)
	s.see(rival, roster("/me", rival.Owner), a)
	s.want(ownership.Serving)
}

func TestAClaimThatOnlyADeadClusterTookOustsNoOne(t *testing.T) {
	newClaimant(t, "/me").outlasts(version(1, "/them", false))
}

// The rival claimed while b was down, so it has skipped as many terms as this member does without a.
func TestAClaimBeatsOneThatWasSeenOnAClusterBeforeItDied(t *testing.T) {
	rival := newClaimant(t, "/them")
	rival.update(ownership.Mine, ownership.Writable, ownership.Out)
	rival.see(checkpoint.Version{}, nil, a)
	rival.claim(a)

	s := newClaimant(t, "/me")
	s.see(rival.mine, roster("/me", "/them"), a)
	s.outlasts(rival.mine)
}

func TestAPartitionIsNotTakenBackFromAClusterThatLacksItsRelease(t *testing.T) {
	s := serving(t, "/me")
	s.Release()
	s.mine.Released = true
	s.Wrote(a, s.mine, s.now)
	s.update(ownership.Mine, ownership.Out, ownership.Writable)
	s.want(ownership.Releasing)
	s.Wrote(b, s.mine, s.now)
	s.now += ms
	s.want(ownership.Waiting)
}

func TestAMemberThatGetsItsPartitionBackKeepsItsStateThroughARebalance(t *testing.T) {
	s := serving(t, "/me")
	s.Release()
	s.mine.Released = true
	s.Wrote(a, s.mine, s.now)
	s.now += session
	both := [2]ownership.Access{ownership.Writable, ownership.Writable}
	s.Update(ownership.GroupView{Assignment: ownership.Mine, Access: both, Busy: [2]bool{b: true}}, s.now)
	s.want(ownership.Releasing)
	s.now += session // b has ended its rebalance, and still takes nothing
	s.update(ownership.Mine, ownership.Writable, ownership.Writable)
	s.want(ownership.Waiting)
}
