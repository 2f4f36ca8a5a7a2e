package consume_test

import (
	"sync"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/read/consume"
	"github.com/dualkafka/dualkafka/internal/read/lanes"
	"github.com/dualkafka/dualkafka/internal/read/ownership"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

const logEnd = 100

// A stage is the only member of a group on one cluster.
type stage struct {
	*consume.Partition[struct{}]
	t   *testing.T
	now lanes.Time

	view     consume.View
	commit   consume.Commit
	finished int
	fetchID  uint64
	offset   int64
}

// A shell is the stage as its partition sees it.
type shell struct{ *stage }

func (shell) GroupView(lanes.Time) ownership.GroupView {
	return ownership.GroupView{Assignment: ownership.Mine, Access: [2]ownership.Access{ownership.Writable, ownership.Out}}
}

func (shell) Stopping() bool                              { return false }
func (shell) Suspended() bool                             { return false }
func (shell) Rebalanced() bool                            { return false }
func (shell) Width() int32                                { return 1 }
func (shell) Wake()                                       {}
func (shell) Refresh(int)                                 {}
func (shell) Commit(int)                                  {}
func (shell) Trimmed(int, int64, int64)                   {}
func (shell) Notify(consume.Event, int)                   {}
func (s shell) View(int) consume.View                     { return s.view }
func (s shell) Finished() int                             { return s.finished }
func (s shell) Fail(err error)                            { s.t.Fatal(err) }
func (s shell) Fetch(_ int, fetchID uint64, offset int64) { s.fetchID, s.offset = fetchID, offset }

func serving(t *testing.T) *stage { return servingIn(t, func(s shell) consume.Shell { return s }) }

func servingIn(t *testing.T, wrap func(shell) consume.Shell) *stage {
	s := &stage{t: t, now: time.Hour, view: consume.View{Identity: checkpoint.Identity{ClusterID: "a"}, Revision: 1, Reachable: true, Serves: true}}
	s.commit.Offset = checkpoint.NoOffset
	s.Partition = consume.New[struct{}](consume.Config{
		Group: ownership.Config{Owner: "/me", Clusters: 1, Session: time.Minute},
		Merge: lanes.Config{Lanes: 1, Unstamped: [2]bool{true}}, Budget: consume.NewBudget(consume.Divide(64<<20, 1), new(sync.Mutex)),
	}, ownership.Partition{Topic: "orders"}, wrap(shell{s}), s.now)
	for range 10 {
		s.refresh()
		s.write()
	}
	if !s.Ready(s.now) {
		t.Fatal("the partition is not served")
	}
	return s
}

func (s *stage) refresh() { s.refreshAt(logEnd) }

func (s *stage) refreshAt(end int64) {
	s.now += 200 * time.Millisecond
	response := consume.NewResponse(s.commit)
	if s.Request(0, s.view, s.now).Lookup {
		commit := checkpoint.Commit{Identity: checkpoint.Identity{ClusterID: "a"}, Offset: s.commit.Offset, Metadata: s.commit.Metadata}
		response.Lookup = &consume.Lookup{Commit: commit, Revision: s.view.Revision, End: end}
	}
	s.Refreshed(0, response, consume.Refresh{Began: s.now}, s.now, s.now)
	s.step()
}

func (s *stage) step() {
	s.Step(s.now, time.Unix(1, 0))
	if err := s.Check(); err != nil {
		s.t.Fatal(err)
	}
}

func (s *stage) draft() (consume.Write, bool) {
	draft, ok := s.Uncommitted(0, s.view, s.now)
	return draft.Fit(checkpoint.MaxMetadata).Encode(), ok
}

func (s *stage) write() bool {
	w, ok := s.draft()
	if ok {
		s.commit = w.Commit
		s.Wrote(w, s.now)
	}
	return ok
}

func records(n int) (list []lanes.Record[struct{}]) {
	for i := range n {
		list = append(list, lanes.Record[struct{}]{Offset: int64(i), Fingerprint: uint64(i), Stamp: stamp.Stamp{Producer: 1, Epoch: 1, Run: 1, Seq: uint64(i + 1)}})
	}
	return list
}

// hand hands out a batch of the log's first n records.
func (s *stage) hand(n int) {
	s.Push(0, consume.Fetched[struct{}]{ID: s.fetchID, Records: records(n), End: logEnd}, s.now)
	if batch, _ := s.Next(n, false, s.now); len(batch) != n {
		s.t.Fatalf("the batch has %d records, want %d", len(batch), n)
	}
}

func TestACommitCoversOnlyWhatIsFinished(t *testing.T) {
	s := serving(t)
	s.hand(3)
	for s.finished = 0; s.finished <= 3; s.finished++ {
		s.write()
		if s.commit.Offset != int64(s.finished) {
			t.Errorf("with %d finished, the offset is %d", s.finished, s.commit.Offset)
		}
		if ready := s.Ready(s.now); ready != (s.finished == 3) {
			t.Errorf("with %d finished, Ready is %t", s.finished, ready)
		}
	}
}

func TestTheCommitOfAClusterThatCameBackIsReadBeforeItIsOverwritten(t *testing.T) {
	s := serving(t)
	s.hand(3)
	s.finished = 3
	s.view.Revision++
	if s.write() {
		t.Fatal("it was overwritten unread")
	}
	s.refresh()
	if !s.write() || s.commit.Offset != 3 {
		t.Fatalf("the offset is %d, want 3", s.commit.Offset)
	}
}

func TestAnOffsetSetByHandIsTakenUp(t *testing.T) {
	s := serving(t)
	s.hand(3)
	s.finished = 3
	underWay, _ := s.draft()
	earlier := s.fetchID

	s.commit = consume.Commit{Offset: 50}
	s.refresh()
	if s.StillClaims(underWay) || s.write() {
		t.Fatal("it would be overwritten before it is taken in")
	}
	s.refresh()
	if !s.write() || s.commit.Offset != 50 || s.offset != 49 {
		t.Fatalf("it commits %d and fetches from %d, want 50 and the witness before it", s.commit.Offset, s.offset)
	}
	if s.Push(0, consume.Fetched[struct{}]{ID: earlier, Records: records(5), End: logEnd}, s.now) {
		t.Fatal("it takes records that were fetched for the earlier place")
	}
}

func TestAnIdleCheckpointIsWrittenOnlyToKeepItAlive(t *testing.T) {
	s := serving(t)
	s.now += consume.KeepAlive / 2
	if s.write() {
		t.Error("it was written without news")
	}
	s.now += consume.KeepAlive / 2
	if !s.write() {
		t.Error("it was left to expire")
	}
}

// A pairShell is the stage with a second cluster, which answers surveys but is never looked up.
type pairShell struct{ shell }

func (pairShell) GroupView(lanes.Time) ownership.GroupView {
	return ownership.GroupView{Assignment: ownership.Mine, Access: [2]ownership.Access{ownership.Writable, ownership.Writable}}
}

func TestAStartWaitsForTheCommitOfEachClusterThatAnswers(t *testing.T) {
	s := &stage{t: t, now: time.Hour, view: consume.View{Identity: checkpoint.Identity{ClusterID: "a"}, Revision: 1, Reachable: true, Serves: true}}
	s.commit.Offset = checkpoint.NoOffset
	s.Partition = consume.New[struct{}](consume.Config{
		Group: ownership.Config{Owner: "/me", Clusters: 2, Session: time.Minute},
		Merge: lanes.Config{Lanes: 2}, Budget: consume.NewBudget(consume.Divide(64<<20, 1), new(sync.Mutex)),
	}, ownership.Partition{Topic: "orders"}, pairShell{shell{s}}, s.now)

	began := s.now
	for ; s.Merge() == nil && s.now-began < time.Minute; s.refresh() {
		s.Refreshed(1, consume.NewResponse(s.commit), consume.Refresh{Began: s.now}, s.now, s.now)
	}
	if waited := s.now - began; waited < 15*time.Second || waited > 17*time.Second {
		t.Errorf("it waited %v for a lookup of the second cluster, want 15 s", waited)
	}
}

// An outageShell is the stage of a member that may be stopping, and whose coordinator may be silent.
type outageShell struct {
	shell
	stopping, silent *bool
}

func (s outageShell) Stopping() bool { return *s.stopping }

func (s outageShell) GroupView(now lanes.Time) ownership.GroupView {
	view := s.shell.GroupView(now)
	if *s.silent {
		view.Access[0] = ownership.Out
	}
	return view
}

// A cluster that has just come back serves records before its coordinator answers.
func TestAStopWaitsForTheCoordinatorOfAClusterThatServes(t *testing.T) {
	var stopping, silent bool
	s := servingIn(t, func(s shell) consume.Shell { return outageShell{s, &stopping, &silent} })
	silent = true
	s.hand(3)
	s.finished, stopping = 3, true
	s.Release()
	want := func(what string, waited time.Duration, want bool) {
		t.Helper()
		if wait, unsaved := s.AwaitsRelease(waited, s.now); wait != want || !unsaved {
			t.Errorf("%s: wait is %t and unsaved is %t", what, wait, unsaved)
		}
	}
	want("at first", 0, true)
	want("after long", consume.ReleasePatience, false)
	s.view.Denies = true
	want("denied", 0, false)
	s.view.Denies, s.view.Reachable, s.view.Serves = false, false, false
	want("down", 0, false)
}

func TestABacklogThatIsYetToBeFetchedHasALagTime(t *testing.T) {
	s, wall := serving(t), time.Unix(1000, 0)
	first := s.LagTime(s.now, wall)
	s.now += time.Second
	if got := s.LagTime(s.now, wall); got != first+time.Second {
		t.Errorf("before any record, it went from %v to %v in a second", first, got)
	}
	log := records(logEnd)
	for i := range log {
		log[i].Time = time.Duration(i+1) * time.Second
	}
	for _, step := range []struct {
		from, to int
		want     time.Duration
	}{{0, 3, 997 * time.Second}, {3, logEnd, 0}} {
		s.Push(0, fetched{ID: s.fetchID, Records: log[step.from:step.to], End: logEnd}, s.now)
		batch, _ := s.Next(logEnd, false, s.now)
		s.finished = len(batch)
		if got := s.LagTime(s.now, wall); got != step.want {
			t.Errorf("after %d records it is %v, want %v", step.to, got, step.want)
		}
	}
}
