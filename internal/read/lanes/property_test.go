package lanes_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/dualkafka/dualkafka/internal/testkit/scenario"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// writeLogs has three writers, each through three epochs, write to both logs: with holes, resends, lost tails and
// unstamped records between. With complete set, no record is missing from both. It returns each record's rank
// within its writer, and for each log the records that it has.
func writeLogs(s *stage, complete bool) (rank map[string]int, in [2]map[string]bool) {
	rank, in = map[string]int{}, [2]map[string]bool{{}, {}}
	var queues [2][3][]scenario.Record
	for writer := range 3 {
		for epoch := range uint64(3) {
			for seq := range s.random.Uint64N(12) {
				st := stamp.Stamp{Producer: stamp.ID(writer), Epoch: epoch + 1, Seq: seq + 1}
				r := scenario.Record{Word: st.String(), Header: st.Append(nil)}
				rank[r.Word] = len(rank)
				missing := s.random.IntN(6)
				for c := range queues {
					if missing != c && (complete || missing != 2) {
						queues[c][writer], in[c][r.Word] = append(queues[c][writer], r), true
					}
					if n := len(queues[c][writer]); n > 1 && s.random.IntN(10) == 0 {
						queues[c][writer] = append(queues[c][writer], queues[c][writer][n-2:]...)
					}
				}
			}
		}
	}
	for c := range queues {
		for len(slices.Concat(queues[c][:]...)) > 0 {
			if q := &queues[c][s.random.IntN(3)]; len(*q) > 0 {
				s.Append(c, (*q)[:1])
				*q = (*q)[1:]
			} else if s.random.IntN(4) == 0 {
				word := fmt.Sprint("unstamped ", c, len(s.logs[c]))
				s.Append(c, []scenario.Record{{Word: word}})
				in[c][word] = true
			}
		}
	}
	return rank, in
}

// judge requires each wanted record exactly once, and a late flag on just those that break their writer's order.
func judge(words []string, rank map[string]int, want map[string]bool) (late int, err error) {
	seen, highest := map[string]bool{}, map[string]int{}
	for _, flagged := range words {
		word, isLate := strings.CutSuffix(flagged, "*")
		if seen[word] {
			return 0, fmt.Errorf("%s was repeated", word)
		}
		seen[word] = true
		r, stamped := rank[word]
		writer := word[:min(len(word), 14)]
		if outOfOrder := stamped && r < highest[writer]; outOfOrder != isLate {
			return 0, fmt.Errorf("%s: out of order %v, late %v", word, outOfOrder, isLate)
		}
		highest[writer] = max(highest[writer], r)
		if isLate {
			late++
		}
	}
	for word := range want {
		if !seen[word] {
			return 0, fmt.Errorf("%s was lost", word)
		}
	}
	return late, nil
}

func union(in [2]map[string]bool) map[string]bool {
	all := maps.Clone(in[0])
	maps.Copy(all, in[1])
	return all
}

func TestWhatEitherLaneHasComesOnceAndInOrderThroughRestarts(t *testing.T) {
	for seed := range uint64(500) {
		s := newStage(t, seed)
		s.fails = 0.1
		complete := seed%2 == 0
		rank, in := writeLogs(s, complete)
		words, gap := s.Consume(nil)
		if late, err := judge(words, rank, union(in)); err != nil || late > 0 || complete && gap {
			t.Fatalf("seed %d: %v, %d late, gap %v", seed, err, late, gap)
		}
	}
}

// A record that was held or unfinished at a stop must still be there to read in each lane that showed it.
func TestNothingIsLostWhenAClusterIsGoneAfterARestart(t *testing.T) {
	for seed := range uint64(1000) {
		s := newStage(t, seed)
		s.fails = 0.1
		if seed%4 >= 2 {
			s.maxHeld = 600 // three records
		}
		rank, in := writeLogs(s, false)
		words := s.consumePart()
		survivor := int(seed % 2)
		s.SetDown(1-survivor, true)
		rest, _ := s.Consume(nil)
		if _, err := judge(append(words, rest...), rank, in[survivor]); err != nil {
			t.Fatalf("seed %d, one cluster: %v", seed, err)
		}
		s.SetDown(1-survivor, false)
		last, _ := s.Consume(nil)
		if _, err := judge(slices.Concat(words, rest, last), rank, union(in)); err != nil {
			t.Fatalf("seed %d, both again: %v", seed, err)
		}
	}
}
