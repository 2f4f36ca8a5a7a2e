package gateway

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

func TestALoopThatReadsToTheEndEnds(t *testing.T) {
	s := newStage(t, 1)
	s.write("a b c")
	c, other := s.dial(), s.dial()
	latest := c.listOffset(askLatest)
	end := c.wantRead(0, "a b c")
	if end < latest {
		t.Errorf("the reader stands at %d, below the latest, %d", end, latest)
	}
	other.wantRead(0, "a b c")
	s.write("d")
	c.wantRead(end, "d")
	c.wantRead(0, "a b c d")
}

func TestAReaderStartsAtTheEndAtTheLastFewOrAtATime(t *testing.T) {
	s := newStage(t, 1)
	pause := func() { time.Sleep(3 * time.Millisecond) } // times are in milliseconds
	s.write("a b")
	pause()
	between := time.Now()
	s.write("c d e")
	rig.Must(t, s.writer.DrainAll(rig.Context(t)))
	pause()
	ticket := func() int64 { return s.dial().listOffset(askLatest) }
	end, lastTwo, tooMany := ticket(), ticket()-2, ticket()-100
	s.dial().wantRead(lastTwo, "d e")
	s.dial().wantRead(tooMany, "a b c d e")
	pause()
	s.write("f")
	s.dial().wantRead(end, "f")
	then := s.dial().listOffset(between.UnixMilli())
	if latest := ticket(); then >= end || s.dial().wantRead(then, "c d e f") < latest {
		t.Errorf("a loop from %d to the latest would be empty or endless", then)
	}
	if n := s.Status().Consumers; n != 4 {
		t.Errorf("four readers of one partition have %d consumers", n)
	}
}

func TestAReaderThatIsGoneIsRefusedAndCostsNothing(t *testing.T) {
	s := newStage(t, 1)
	s.write("a")
	c := s.dial()
	end := c.wantRead(0, "a")
	for _, unknown := range []int64{-5, 2, end + 1, end + 1<<32, 1 << 62} {
		c.want(s.dial().fetch(unknown).code, kerr.PolicyViolation)
	}
	rig.Must(t, c.Close())
	c = s.dial()
	c.wantRead(end, "") // on another connection
	rig.Must(t, c.Close())
	rig.Await(t, func() error {
		s.locked(func() { s.now += time.Minute })
		return errorIf(s.Status().Consumers > 0)
	})
	c.want(s.dial().fetch(end).code, kerr.PolicyViolation)
	s.locked(func() {
		if len(s.streams)+len(s.pools)+len(s.memory.streams)+s.memory.held > 0 {
			t.Errorf("there are %v, %v and %+v left", s.streams, s.pools, s.memory)
		}
	})
}

func TestTheLastFewEndAtTheLatestWhateverFollows(t *testing.T) {
	s := newStage(t, 1)
	var words []string
	for i := range 120 {
		words = append(words, fmt.Sprintf("%050000d", i))
	}
	s.write(strings.Join(words, " "))
	rig.Must(t, s.writer.DrainAll(rig.Context(t)))
	c := s.dial()
	end := c.listOffset(askLatest)
	time.Sleep(3 * time.Millisecond)
	s.write("later")
	if got := c.wantRead(end-100, strings.Join(words[20:], " ")+" later"); got != end+1 {
		t.Errorf("the records end %d after the latest", got-end)
	}
}

func TestReadersThatHaveGoneMakeWayButAreKeptUntilThen(t *testing.T) {
	s := newStage(t, 1, func(s *stage) { s.opts.MaxMembers = 2 })
	s.write("a")
	var end int64
	for range 3 {
		c := s.dial()
		end = c.wantRead(0, "a")
		rig.Must(t, c.Close())
		rig.Await(t, func() error { return errorIf(s.Status().Connections > 1) })
		s.locked(func() { s.now += time.Minute })
	}
	f := s.follower(groupName)
	f.wantRead(f.take(), "a")
	s.dial().wantRead(end, "")
}

func TestTheLastFewOfAnEmptyPartitionEnd(t *testing.T) {
	s := newStage(t, 1)
	c := s.dial()
	end := c.wantRead(c.listOffset(askLatest)-5, "")
	time.Sleep(3 * time.Millisecond) // times are in milliseconds
	s.write("a")
	c.wantRead(end, "a")
}

func TestARefusedFetchTakesItsWholeWait(t *testing.T) {
	c := newStage(t, 1).dial()
	began := time.Now()
	c.want(c.fetch(500).code, kerr.PolicyViolation)
	if took, wait := time.Since(began), time.Duration(fetchRequest(0).MaxWaitMillis)*time.Millisecond; took < wait {
		t.Errorf("a client that asks again at once would do so every %v", took)
	}
}

func TestAReaderSeeksToTheEndPastRecordsThatItHasNotFetched(t *testing.T) {
	s := newStage(t, 1)
	s.write("a")
	c := s.dial()
	end := c.wantRead(0, "a")
	s.write("b")
	rig.Must(t, s.writer.DrainAll(rig.Context(t)))
	rig.Await(t, func() (err error) {
		s.locked(func() {
			for stream := range s.memory.streams {
				err = errorIf(stream.records.Count() < 2 || stream.progress.Behind > 0)
			}
		})
		return err
	})
	c.want(c.fetch(end+1).code, kerr.PolicyViolation)
	time.Sleep(3 * time.Millisecond) // times are in milliseconds
	latest := c.listOffset(askLatest)
	time.Sleep(3 * time.Millisecond)
	s.write("c")
	c.wantRead(latest, "c")
}

func TestAReaderThatIsNoLongerFetchedMakesWayForAMember(t *testing.T) {
	s := newStage(t, 1, func(s *stage) { s.opts.MaxMembers = 2 })
	s.write("a")
	idle, busy, f := s.dial(), s.dial(), s.follower(groupName)
	idleEnd, busyEnd := idle.wantRead(0, "a"), busy.wantRead(0, "a")
	f.want(f.tryJoin(), kerr.GroupMaxSizeReached)
	s.locked(func() { s.now += absencePatience + time.Second })
	busy.wantRead(busyEnd, "")
	f.wantRead(f.take(), "a")
	busy.wantRead(busyEnd, "")
	idle.want(idle.fetch(idleEnd).code, kerr.PolicyViolation)
}
