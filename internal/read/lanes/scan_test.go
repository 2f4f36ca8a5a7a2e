package lanes_test

import (
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/codec/header"
	"github.com/dualkafka/dualkafka/internal/read/lanes"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

func at(offset int64) checkpoint.Position { return checkpoint.Position{Offset: offset, Read: offset} }

func TestOnlyTheStampsSeenBelowAnAdoptedOffsetCountAsDelivered(t *testing.T) {
	s := newStory(t, nil)
	if from := s.place(a, checkpoint.Lane{Position: at(3), Unscanned: 3}); from != 0 {
		t.Fatalf("fetching from %d", from)
	}
	s.show(b, "p1:1 p1:2 p1:3 p1:4")
	s.show(a, "p1:1")
	s.want(10*gapTimeout, "")
	if lanes, _ := s.core.Snapshot(0); lanes[a].Position != at(3) || lanes[a].Unscanned != 2 || lanes[b].Offset != 0 {
		t.Fatalf("%+v", lanes)
	}
	s.show(a, "x p1:3")
	s.want(10*gapTimeout, "p1:2* p1:4")
	s.show(a, "y p1:4")
	s.want(10*gapTimeout, "y")
}

func TestAScanIsGivenUpWithItsCluster(t *testing.T) {
	s := newStory(t, nil)
	s.place(a, checkpoint.Lane{Position: at(3), Unscanned: 3})
	s.show(a, "p1:1")
	s.show(b, "p1:1 p1:2")
	s.core.SetHealth(a, lanes.Health{Lost: true})
	s.want(gapTimeout-1, "")
	s.want(gapTimeout, "p1:2")
	s.show(a, "x q1:1 y")
	s.want(gapTimeout, "y")
	s.show(b, "q1:1")
	s.want(gapTimeout, "q1:1")
}

const groupStart = time.Hour

// startedLate is the story of a group that began at groupStart.
func startedLate(t *testing.T, streams ...checkpoint.Stream) story {
	s := story{newStage(t, 0), lanes.New[string](config(), checkpoint.Checkpoint{Since: groupStart.Milliseconds(), Streams: streams}, 0)}
	s.place(b, checkpoint.Lane{})
	return s
}

func TestACopyGoesByItsSourceOnlyWhereTheMarksCannotSpeak(t *testing.T) {
	const week = 7 * 24 * time.Hour
	known := checkpoint.Stream{StreamID: checkpoint.StreamID{Producer: 1, Epoch: 1, Run: 1}, Mark: 9, Seen: 2 * week}
	known.Gaps = checkpoint.Gaps{{First: 1, Last: 3}, {First: 6, Last: 6}}
	for name, test := range map[string]struct {
		run          stamp.ID
		seq          uint64
		written, now time.Duration
		want         string
	}{
		"a head before the start":        {1, 2, 0, groupStart, ""},
		"a head after the start":         {1, 2, groupStart, groupStart, "copy*"},
		"another gap":                    {1, 6, 0, groupStart, "copy*"},
		"above the mark":                 {1, 10, 0, groupStart, "copy"},
		"a stream before the start":      {2, 1, 0, groupStart, ""},
		"a stream after the start":       {2, 1, groupStart, week, "copy"},
		"a stream that may be forgotten": {2, 1, groupStart, 2 * week, ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := startedLate(t, known)
			s.place(a, checkpoint.Lane{Position: at(10)})
			s.core.Push(b, []lanes.Record[string]{{
				Stamp:  stamp.Stamp{Producer: 1, Epoch: 1, Run: test.run, Seq: test.seq},
				Origin: &header.Origin{Offset: 5, ClusterID: "A"}, Timestamp: test.written, Payload: "copy",
			}}, -1, 0)
			s.want(test.now, test.want)
		})
	}
}

func TestARepairedCopyIsSkippedOnlyIfItsSourceIsFinished(t *testing.T) {
	for name, test := range map[string]struct {
		from header.Origin
		want string
	}{
		"finished":            {header.Origin{Offset: 4, ClusterID: "A", TopicID: "T"}, ""},
		"with no topic id":    {header.Origin{Offset: 9, ClusterID: "A"}, ""},
		"not reached":         {header.Origin{Offset: 10, ClusterID: "A"}, "copy"},
		"lost to retention":   {header.Origin{Offset: 3, ClusterID: "A"}, "copy"},
		"of a former cluster": {header.Origin{Offset: 4, ClusterID: "Z"}, "copy"},
		"of a former topic":   {header.Origin{Offset: 4, ClusterID: "A", TopicID: "S"}, "copy"},
		"unreadable":          {header.Origin{}, "copy"},
	} {
		t.Run(name, func(t *testing.T) {
			s := startedLate(t)
			s.place(a, checkpoint.Lane{Position: at(10), Floor: 4})
			s.showCopy(test.from)
			s.want(0, test.want)
		})
	}
}

func TestACopyOfWhatALaneJumpedOverIsDelivered(t *testing.T) {
	s := startedLate(t)
	s.place(a, checkpoint.Lane{Position: at(10)})
	s.core.Push(a, []lanes.Record[string]{{Offset: 20, Payload: "x"}}, -1, 0)
	s.want(0, "x")
	s.showCopy(header.Origin{Offset: 19, ClusterID: "A"})
	s.want(0, "copy")
}

func (s story) showCopy(from header.Origin) {
	s.core.Push(b, []lanes.Record[string]{{Stamp: stamp.Stamp{Producer: 1, Epoch: 1, Run: 1, Seq: 1}, Origin: &from, Payload: "copy"}}, -1, 0)
}
