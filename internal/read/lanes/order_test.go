package lanes_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/read/lanes"
	"github.com/dualkafka/dualkafka/internal/testkit/scenario"
)

const ms = time.Millisecond

// A live story has both lanes at their ends, an hour after the scenarios' times begin. Its times count from then.
type live struct{ story }

var present = time.Duration(scenario.Dawn.UnixNano()) + time.Hour

func newLive(t *testing.T, adjust func(*lanes.Config)) live {
	s := live{newStory(t, adjust)}
	s.fetch(0, a, "")
	s.fetch(0, b, "")
	return s
}

// fetch pushes records to a lane, which ends there unless the last word is "...".
func (s live) fetch(at time.Duration, c int, words string) {
	words, more := strings.CutSuffix(words, "...")
	had := len(s.logs[c])
	s.Append(c, records(words))
	end := int64(len(s.logs[c]))
	if more {
		end = -1
	}
	s.core.Push(c, s.logs[c][had:], end, present+at)
}

func (s live) want(at time.Duration, want string) {
	s.t.Helper()
	s.story.want(present+at, want)
}

func TestARecordWaitsOnlyUntilTheOtherLaneShowsItsNext(t *testing.T) {
	s := newLive(t, nil)
	s.fetch(0, a, "q1:1@2")
	s.want(0, "")
	if until := s.core.WaitsUntil(); until != present+orderWait {
		t.Errorf("it waits for %v", until-present)
	}
	s.fetch(5*ms, b, "p1:1@1")
	s.want(5*ms, "p1:1")
	s.fetch(8*ms, b, "q1:1@2")
	s.want(8*ms, "q1:1")
	s.fetch(9*ms, a, "p1:1@1")
	s.want(9*ms, "")
	if n := s.core.Counts(); n.OrderTimeouts != 0 || n.Overtaken != 0 || n.Duplicates != 2 || s.core.WaitsUntil() != 0 {
		t.Errorf("%+v", n)
	}
}

func TestAfterTheWaitTheEarliestComesFirstAndNoOffsetPassesTheRest(t *testing.T) {
	s := newLive(t, nil)
	s.fetch(0, a, "q1:1@3")
	s.fetch(60*ms, a, "q1:2@4 p1:1@1 p1:2@2")
	s.want(orderWait-1, "")
	s.want(orderWait, "p1:1 p1:2 q1:1")
	for finished, want := range []int64{0, 0, 0, 1} {
		if at, _ := s.core.Snapshot(finished); at[a].Offset != want || at[a].Read != want {
			t.Errorf("with %d finished, the lane is at %+v", finished, at[a].Position)
		}
	}
	s.want(60*ms+orderWait, "q1:2")
	s.fetch(time.Second, a, "p1:3@2")
	s.want(2*time.Second, "p1:3")
	if n := s.core.Counts(); n.Overtaken != 1 || n.Duplicates != 0 || s.core.Offset(a) != 5 {
		t.Errorf("%+v", n)
	}
}

func TestWhatWaitsForNothing(t *testing.T) {
	for name, test := range map[string]struct {
		adjust       func(*lanes.Config)
		shown, wants string
	}{
		"no time":           {nil, "p1:1 x", "p1:1 x"},
		"one cluster":       {func(c *lanes.Config) { c.Lanes = 1 }, "q1:1@2 p1:1@1", "q1:1 p1:1"},
		"no OrderWait":      {func(c *lanes.Config) { c.OrderWait = 0 }, "q1:1@2 p1:1@1", "q1:1 p1:1"},
		"past memory's end": {func(c *lanes.Config) { c.MaxWaiting[a] = 600 }, "q1:1@2 p1:1@1 q1:2@3 q1:3@4", "p1:1 q1:1"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newLive(t, test.adjust)
			s.fetch(0, a, test.shown)
			s.want(0, test.wants)
		})
	}
}

func TestAReplayWaitsForALaneWhileItAdvances(t *testing.T) {
	replay := func(t *testing.T) live {
		s := live{newStory(t, nil)}
		s.fetch(0, a, "p1:1@1 p1:2@2 q1:1@4 ...")
		s.fetch(0, b, "p1:1@1 ...")
		s.want(0, "p1:1")
		s.want(400*ms, "")
		s.fetch(400*ms, b, "p1:2@2 ...")
		s.want(400*ms, "p1:2")
		s.want(800*ms, "")
		return s
	}
	for name, then := range map[string]func(live){
		"advancing":  func(s live) { s.fetch(800*ms, b, "r1:1@3 q1:1@4"); s.want(800*ms, "r1:1 q1:1") },
		"frozen":     func(s live) { s.want(900*ms, "q1:1") },
		"at its end": func(s live) { s.fetch(800*ms, b, ""); s.want(800*ms, "q1:1") },
		"lost":       func(s live) { s.core.SetHealth(b, lanes.Health{Lost: true}); s.want(800*ms, "q1:1") },
		"until end":  func(s live) { s.core.Flush(); s.want(800*ms, "q1:1") },
		"past this lane's end": func(s live) {
			s.fetch(800*ms, a, "")
			s.fetch(800*ms, b, "p1:2@2 ...")
			s.want(800*ms, "q1:1")
		},
	} {
		t.Run(name, func(t *testing.T) { then(replay(t)) })
	}
}

func TestAReplayWaitsForAClusterThatServesOtherPartitions(t *testing.T) {
	busy := func(s live, at time.Duration) { s.core.SetHealth(b, lanes.Health{BusyAt: present + at}) }
	for name, then := range map[string]func(live){
		"until it gets round":  func(s live) { s.fetch(3*time.Second, b, "p1:2@2 q1:1@3"); s.want(3*time.Second, "p1:2 q1:1") },
		"not once it is still": func(s live) { s.want(3500*ms, "q1:1") },
		"not for ever":         func(s live) { busy(s, 6*time.Second); s.want(6*time.Second, "q1:1") },
		"not while it is paused": func(s live) {
			s.core.SetHealth(b, lanes.Health{BusyAt: present + 3*time.Second, Paused: true})
			s.want(3*time.Second, "q1:1")
		},
		"not for duplicates": func(s live) { s.fetch(3*time.Second, b, "p1:1@1 ..."); s.want(3*time.Second, "q1:1") },
	} {
		t.Run(name, func(t *testing.T) {
			s := live{newStory(t, nil)}
			s.core.SetHealth(a, lanes.Health{PlacedEnd: 2})
			s.fetch(0, a, "p1:1@1 q1:1@3")
			s.fetch(0, b, "p1:1@1 ...")
			s.want(0, "p1:1")
			busy(s, 3*time.Second)
			s.want(3*time.Second, "")
			then(s)
		})
	}
}

func TestALiveRecordDoesNotWaitForALaneThatIsCatchingUp(t *testing.T) {
	s := newLive(t, nil)
	s.fetch(0, a, "p1:1@1 p1:2@2")
	s.fetch(0, b, "p1:1@1 ...")
	s.want(0, "p1:1")
	s.want(orderWait, "p1:2")
}

func TestAClockThatIsAheadHoldsUpNothing(t *testing.T) {
	s := newLive(t, nil)
	s.fetch(0, a, "q1:1@99999")
	s.fetch(50*ms, b, "p1:1@1")
	s.want(50*ms, "p1:1")
	s.fetch(150*ms, a, "p1:1@1 p1:2@2")
	s.fetch(150*ms, b, "p1:2@2")
	s.want(150*ms, "q1:1 p1:2")
}

func TestAHoldTimesOutThoughSomeRecordIsAlwaysWaiting(t *testing.T) {
	s := newLive(t, nil)
	s.fetch(0, a, "p1:2@1")
	for n := 1; ; n++ {
		at := time.Duration(n) * 60 * ms
		s.fetch(at, b, fmt.Sprintf("q1:%d@%d", n, n+1))
		if _, gaps := s.core.Next(100, present+at); len(gaps) > 0 && at >= gapTimeout {
			return
		} else if len(gaps) > 0 || at > gapTimeout+3*orderWait {
			t.Fatalf("at %v there are the gaps %v", at, gaps)
		}
	}
}
