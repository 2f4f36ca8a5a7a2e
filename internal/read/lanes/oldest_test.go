package lanes_test

import (
	"testing"
	"time"
)

func TestTheOldestRecordIsOneThatIsYetToBeFinished(t *testing.T) {
	s := newLive(t, nil)
	want := func(what string, finished int, at time.Duration) {
		t.Helper()
		if got := s.core.Oldest(finished); got != at {
			t.Errorf("%s: got %v, want %v", what, got, at)
		}
	}
	want("nothing", 0, 0)
	s.fetch(0, a, "p1:1@1 p1:2@2 p1:4@4")
	want("in a lane", 0, s.logs[a][0].Time)
	s.want(orderWait, "p1:1 p1:2")
	want("in the batch", 1, s.logs[a][1].Time)
	want("held", 2, s.logs[a][2].Time)
	s.fetch(orderWait, b, "p1:1@1 p1:2@2 p1:3@3")
	want("behind copies", 2, s.logs[b][2].Time)
}
