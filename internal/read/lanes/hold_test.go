package lanes_test

import (
	"strings"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/read/lanes"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

const a, b = 0, 1

// A story drives the core by hand, to show when holds end.
type story struct {
	*stage
	core *lanes.Partition[string]
}

func newStory(t *testing.T, adjust func(*lanes.Config)) story {
	cfg := config()
	if adjust != nil {
		adjust(&cfg)
	}
	s := story{newStage(t, 0), lanes.New[string](cfg, checkpoint.Checkpoint{}, 0)}
	s.place(a, checkpoint.Lane{})
	s.place(b, checkpoint.Lane{})
	return s
}

func (s story) place(c int, at checkpoint.Lane) int64 {
	at.Identity = checkpoint.Identity{ClusterID: "AB"[c : c+1], TopicID: "T"}
	return s.core.Place(c, at, 0)
}

// show pushes records to a lane, which has more to come.
func (s story) show(c int, words string) {
	had := len(s.logs[c])
	s.Append(c, records(words))
	s.core.Push(c, s.logs[c][had:], -1, 0)
}

func (s story) want(at time.Duration, want string) {
	s.t.Helper()
	var words []string
	batch, _ := s.core.Next(100, at)
	for _, d := range batch {
		words = append(words, word(d))
	}
	if got := strings.Join(words, " "); got != want {
		s.t.Fatalf("at %v: got %q, want %q", at, got, want)
	}
}

func TestAHoldDelaysOnlyItsWriterAndOnlyForTheTimeout(t *testing.T) {
	s := newStory(t, nil)
	s.show(a, "p1:1 p1:3 q1:1")
	s.want(0, "p1:1 q1:1")
	s.show(a, "p1:4 p1:6 q1:2")
	s.want(gapTimeout-1, "q1:2")
	s.want(gapTimeout, "p1:3 p1:4")
	s.want(2*gapTimeout-2, "")
	s.want(2*gapTimeout-1, "p1:6")
}

func TestAHoldEndsAtOnceWhenTheOtherLaneHasNothingToAdd(t *testing.T) {
	s := newStory(t, nil)
	s.show(a, "p1:1 p1:3 q1:2")
	s.want(0, "p1:1")
	s.show(b, "p1:3")
	s.want(0, "p1:3")
	s.show(b, "q2:1")
	s.want(0, "q1:2")
}

func TestTheTimeoutRunsFromTheLossOfTheOtherCluster(t *testing.T) {
	s := newStory(t, nil)
	s.core.SetHealth(b, lanes.Health{Lost: true, LostAt: time.Second})
	s.show(a, "p2:1")
	s.want(gapTimeout, "")
	s.want(gapTimeout+time.Second, "p2:1")
	s.show(a, "p3:1")
	s.want(gapTimeout+time.Second, "p3:1")
}

func TestAHoleThatIsBeingFilledIsNotTimedOut(t *testing.T) {
	s := newStory(t, nil)
	s.show(a, "p1:4")
	s.want(0, "")
	s.show(b, "p1:1")
	s.want(gapTimeout-1, "p1:1")
	s.want(gapTimeout+1, "")
	s.show(b, "p1:2 p1:3")
	s.want(10*gapTimeout, "p1:2 p1:3 p1:4") // the consumer was slow, not the lane
}

func TestALaneThatWeHoldBackIsNotSilent(t *testing.T) {
	s := newStory(t, nil)
	s.core.SetHealth(b, lanes.Health{Throttled: true})
	s.show(a, "p1:2")
	s.want(0, "")
	s.want(2*gapTimeout, "")
	s.core.SetHealth(b, lanes.Health{})
	s.want(2*gapTimeout, "p1:2")
}

func TestFullHoldMemoryWaitsOnlyForALaneWithMoreToShow(t *testing.T) {
	s := newStory(t, func(cfg *lanes.Config) { cfg.MaxHeld = 1 })
	s.show(a, "p1:2 p1:3")
	s.want(0, "")
	if held, _ := s.core.Backlog(); held != 1 {
		t.Fatalf("%d records are held", held)
	}
	s.core.Push(b, nil, 0, 0)
	s.want(0, "p1:2 p1:3")
}

func TestStreamsNotMetForAWeekAreForgotten(t *testing.T) {
	const day = 24 * time.Hour
	s := newStory(t, nil)
	s.show(a, "p1:1 q1:1")
	s.want(0, "p1:1 q1:1")
	s.show(a, "q1:2")
	s.want(6*day, "q1:2")
	s.show(b, "p1:1 q1:1")
	s.want(8*day, "p1:1")
	if n := s.core.Counts().Forgotten; n != 1 {
		t.Fatalf("%d forgotten", n)
	}
}

func TestAnUnfinishedBatchKeepsNoOffsetOfAFormerLog(t *testing.T) {
	s := newStory(t, nil)
	s.show(b, "p1:1 p1:2")
	s.want(0, "p1:1 p1:2")
	s.show(a, "p1:3")
	s.want(0, "p1:3")
	s.place(b, checkpoint.Lane{})
	if lanes, _ := s.core.Snapshot(0); lanes[b].Offset != 0 {
		t.Errorf("%+v", lanes[b])
	}
}

func TestAnOlderRunThatIsLateAnywayProlongsNoHold(t *testing.T) {
	s := newStory(t, nil)
	s.show(a, "p1:1 p2:1")
	s.show(b, "p2:1")
	s.want(0, "p1:1 p2:1")
	s.show(a, "p2:3")
	s.want(0, "")
	s.show(a, "p1:2")
	s.core.Next(100, gapTimeout-1)
	s.want(gapTimeout, "p2:3")
}

func TestAnOlderRunThatFollowsANewerInItsLaneProlongsNoHold(t *testing.T) {
	s := newStory(t, nil)
	s.show(a, "p1:1 p2:1")
	s.want(0, "p1:1")
	s.show(a, "p1:2")
	s.want(gapTimeout-1, "p1:2")
	s.want(gapTimeout, "p2:1")
}

// There are more streams than a partition remembers, and more held records than it has room for.
func TestHoldsCostTheSameHoweverManyThereAre(t *testing.T) {
	const streams = 150_000
	for name, stampOf := range map[string]func(n uint64) stamp.Stamp{
		"writers": func(n uint64) stamp.Stamp { return stamp.Stamp{Producer: stamp.ID(n), Epoch: 1, Run: 1, Seq: 2} },
		"runs":    func(n uint64) stamp.Stamp { return stamp.Stamp{Producer: 1, Epoch: n, Run: 1, Seq: 2} },
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t, func(cfg *lanes.Config) { cfg.MaxHeld = 32 << 20 })
			log := make([]lanes.Record[string], streams)
			for i := range log {
				log[i] = lanes.Record[string]{Offset: int64(i), Stamp: stampOf(uint64(i + 1))}
			}
			s.core.Push(a, log, streams, 0)
			s.core.Push(b, nil, 0, 0)
			for now, next := time.Duration(0), int64(0); next < streams; now += gapTimeout / 100 {
				batch, _ := s.core.Next(500, now)
				for _, d := range batch {
					if d.Offset != next {
						t.Fatalf("got offset %d, want %d", d.Offset, next)
					}
					next++
				}
				if visits := s.core.Visits(); visits > 10*streams || now > 10*gapTimeout {
					t.Fatalf("%d records after %v and %d visits", next, now, visits)
				}
			}
		})
	}
}
