package consume_test

import (
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/read/consume"
	"github.com/dualkafka/dualkafka/internal/read/lanes"
)

type fetched = consume.Fetched[struct{}]

// survey lets a survey end that began after all that has happened.
func (s *stage) survey() {
	s.now += time.Millisecond
	s.view.Since = s.now
	s.step()
}

func (s *stage) wantFetch(offset int64) {
	s.t.Helper()
	if s.offset != offset {
		s.t.Fatalf("it fetches from %d, want %d", s.offset, offset)
	}
}

func TestAFetchThatMayHaveMissedAnOutageBeginsAgainAtItsWitness(t *testing.T) {
	for name, miss := range map[string]func(*stage){
		"the reader lost its brokers": func(s *stage) { s.Halt(0, s.now) },
		"a survey failed":             func(s *stage) { s.view.Reachable = false },
		"the process was stopped":     func(s *stage) { s.now += 10 * time.Second },
	} {
		t.Run(name, func(t *testing.T) {
			s := serving(t)
			s.hand(3)
			s.finished = 3
			fetchID := s.fetchID
			miss(s)
			if s.Push(0, fetched{ID: fetchID, Records: records(5)[3:], End: logEnd}, s.now) {
				t.Fatal("it takes records of a log that may be another")
			}
			s.view.Reachable = true
			s.step()
			s.wantFetch(consume.StopFetching)
			s.survey()
			s.wantFetch(2)
			s.Push(0, fetched{ID: s.fetchID, Records: records(5)[2:], End: logEnd}, s.now)
			if batch, _ := s.Next(9, false, s.now); len(batch) != 2 || s.Counts().Duplicates != 0 {
				t.Fatalf("%v, %+v", batch, s.Counts())
			}
		})
	}
}

func TestALogThatLacksItsWitnessIsReadFromItsStart(t *testing.T) {
	other := records(3)[2:]
	other[0].Fingerprint++
	for name, test := range map[string]struct {
		fetched  fetched
		wentBack bool
	}{
		"another record":    {fetched{Records: other, End: logEnd}, true},
		"an earlier offset": {fetched{Records: records(1), End: logEnd}, true},
		"a later offset":    {fetched{Records: records(4)[3:], End: logEnd}, true},
		"a lagging end":     {fetched{End: 2, AtEnd: true}, false},
		"only a marker":     {fetched{End: 3, AtEnd: true}, true},
		"retention":         {fetched{Records: records(9)[8:], Start: 8, End: logEnd}, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := serving(t)
			s.hand(3)
			s.finished = 3
			s.Halt(0, s.now)
			s.survey()
			test.fetched.ID = s.fetchID
			if s.Push(0, test.fetched, s.now) == test.wentBack {
				t.Fatalf("the answer is taken: %t", test.wentBack)
			}
			s.survey()
			if !test.wentBack {
				return
			}
			s.wantFetch(0)
			s.Push(0, fetched{ID: s.fetchID, Records: []lanes.Record[struct{}]{{}}, End: logEnd}, s.now)
			if batch, _ := s.Next(9, false, s.now); len(batch) != 1 {
				t.Fatal("an unstamped record at a finished offset is dropped")
			}
		})
	}
}

func TestAShortEndIsBelievedOnlyIfTheListedEndAgrees(t *testing.T) {
	for listed, from := range map[int64]int64{3: 2, 2: 0} {
		s := serving(t)
		s.hand(3)
		s.finished = 3
		s.Halt(0, s.now)
		s.survey()
		s.Push(0, fetched{ID: s.fetchID, End: 2, AtEnd: true}, s.now)
		s.refreshAt(listed)
		s.survey()
		s.wantFetch(from)
	}
}

func TestARecordWhereADamagedOneWasShowsThatTheLogWentBack(t *testing.T) {
	s := serving(t)
	s.hand(3)
	s.finished = 3
	s.Push(0, fetched{ID: s.fetchID, End: 4, AtEnd: true}, s.now)
	s.Halt(0, s.now)
	s.survey()
	s.Push(0, fetched{ID: s.fetchID, Records: records(5)[2:], End: logEnd}, s.now)
	s.survey()
	s.wantFetch(0)
}
