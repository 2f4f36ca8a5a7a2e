package membership

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/broker/model"
)

var timeouts = Timeouts{Session: time.Minute, Rebalance: 5 * time.Minute}

// A world is a Member, with a merge on one side and on the other a cooperative client whose connection breaks.
type world struct {
	*Member
	*rand.Rand
	t *testing.T
	// live has the merge's range for each of its partitions, and offsets the range that the client has an offset in.
	live, offsets map[model.Partition]int
	recalled      map[model.Partition]bool
	ranges        int
	connection    Connection
	generation    int32
	// rejoin says that the client will, whatever its heartbeat says.
	rejoin bool
}

func (w *world) release(partitions ...model.Partition) {
	for _, p := range partitions {
		if w.offsets[p] == w.live[p] {
			w.t.Fatalf("%v is released while the client may still commit in it", p)
		}
		delete(w.live, p)
		delete(w.recalled, p)
	}
}

func (w *world) stirMerge() {
	switch p := (model.Partition{Number: w.Int32N(3)}); {
	case w.live[p] == 0:
		w.ranges++
		w.live[p] = w.ranges
		w.Offer(p)
	case w.IntN(3) == 0:
		delete(w.live, p)
		delete(w.recalled, p)
		w.End(p)
	case w.Recall(p):
		w.release(p)
	default:
		w.recalled[p] = true
	}
}

func (w *world) round(rough bool) {
	if !w.rejoin && !w.Heartbeat(w.generation, 0) {
		return
	}
	generation, release := w.Join(w.connection, timeouts, 0)
	w.generation, w.rejoin = generation, false
	w.release(release...)
	if rough && w.IntN(3) == 0 {
		w.stirMerge()
	}
	assignment, _ := w.Sync(w.connection, generation, 0)
	if rough && w.IntN(4) == 0 && w.unproven < enoughRounds-1 { // the response is lost
		w.connection, w.rejoin = w.connection+1, true
		return
	}
	for p := range w.offsets {
		if !slices.Contains(assignment, p) {
			delete(w.offsets, p)
		}
	}
	for _, p := range assignment {
		if w.offsets[p] == 0 {
			w.offsets[p] = w.live[p]
		} else if w.offsets[p] != w.live[p] {
			w.t.Fatalf("the client keeps an offset of range %d in %v, whose range is %d", w.offsets[p], p, w.live[p])
		}
	}
}

func TestAClientEndsUpWithTheMergesPartitionsAndNoStaleOffset(t *testing.T) {
	for seed := range uint64(2000) {
		w := &world{
			Member: New(), Rand: rand.New(rand.NewPCG(seed, 0)), t: t, connection: 1, rejoin: true,
			live: map[model.Partition]int{}, offsets: map[model.Partition]int{{}: -1}, recalled: map[model.Partition]bool{},
		}
		for range 60 {
			switch w.IntN(20) {
			case 0:
				w.offsets, w.connection, w.rejoin = map[model.Partition]int{{}: -1}, w.connection+1, true
				w.release(w.Replace()...)
			case 1, 2, 3, 4, 5, 6, 7, 8:
				w.stirMerge()
			default:
				w.round(true)
			}
		}
		for range 3 {
			w.round(false)
		}
		if w.Heartbeat(w.generation, 0) || len(w.recalled) > 0 || !maps.Equal(w.offsets, w.live) {
			t.Fatalf("seed %d: the client has %v, and the merge %v, of which %v are recalled", seed, w.offsets, w.live, w.recalled)
		}
	}
}

func TestAClientHasItsSessionToSpeakAndItsRebalanceTimeoutToCome(t *testing.T) {
	m := New()
	generation, _ := m.Join(1, timeouts, 0)
	m.Sync(1, generation, 0)
	if m.Expired(timeouts.Session) != "" || m.Expired(timeouts.Session+1) == "" {
		t.Error("the session is not kept")
	}
	m.Offer(model.Partition{})
	asked := time.Hour
	for now := asked; now <= asked+timeouts.Rebalance; now += time.Second {
		if !m.Heartbeat(generation, now) || m.Expired(now) != "" {
			t.Fatalf("after %v: %s", now-asked, m.Expired(now))
		}
	}
	if m.Expired(asked+timeouts.Rebalance+1) == "" {
		t.Error("it is not evicted")
	}
}

func TestAClientThatConnectsAnewForEachJoinStillLetsGo(t *testing.T) {
	m, p := New(), model.Partition{}
	m.Offer(p)
	for on := Connection(1); on <= 3*enoughRounds; on++ {
		generation, release := m.Join(on, timeouts, 0)
		if len(release) > 0 {
			return
		}
		if assignment, _ := m.Sync(on, generation, 0); len(assignment) > 0 {
			m.Recall(p)
		}
	}
	t.Error("the partition is never released")
}
