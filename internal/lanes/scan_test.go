package lanes_test

import (
	"testing"

	"github.com/dualkafka/dualkafka/internal/checkpoint"
	"github.com/dualkafka/dualkafka/internal/lanes"
	"github.com/dualkafka/dualkafka/internal/origin"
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

func TestARepairedCopyIsSkippedOnlyIfItsSourceIsFinished(t *testing.T) {
	for name, test := range map[string]struct {
		from origin.Origin
		want string
	}{
		"finished":            {origin.Origin{Offset: 4, ClusterID: "A", TopicID: "T"}, ""},
		"with no topic id":    {origin.Origin{Offset: 9, ClusterID: "A"}, ""},
		"not reached":         {origin.Origin{Offset: 10, ClusterID: "A"}, "copy"},
		"lost to retention":   {origin.Origin{Offset: 3, ClusterID: "A"}, "copy"},
		"of a former cluster": {origin.Origin{Offset: 4, ClusterID: "Z"}, "copy"},
		"of a former topic":   {origin.Origin{Offset: 4, ClusterID: "A", TopicID: "S"}, "copy"},
		"unreadable":          {origin.Origin{}, "copy"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t, nil)
			s.place(a, checkpoint.Lane{Position: at(10), Floor: 4})
			s.showCopy(test.from)
			s.want(0, test.want)
		})
	}
}

func TestACopyOfWhatALaneJumpedOverIsDelivered(t *testing.T) {
	for name, offset := range map[string]int64{"retention": 20, "truncation": 2} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t, nil)
			s.place(a, checkpoint.Lane{Position: at(10)})
			s.core.Push(a, []lanes.Record[string]{{Offset: offset, Payload: "x"}}, -1)
			s.want(0, "x")
			s.showCopy(origin.Origin{Offset: offset - 1, ClusterID: "A"})
			s.want(0, "copy")
		})
	}
}

func (s story) showCopy(from origin.Origin) {
	s.core.Push(b, []lanes.Record[string]{{Stamp: stamp.Stamp{Producer: 1, Epoch: 1, Run: 1, Seq: 1}, Origin: &from, Payload: "copy"}}, -1)
}
