package lanes_test

import (
	"testing"

	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/read/lanes"
)

func unordered(c *lanes.Config) { c.OrderWait = 0 }

func TestADroppedRecordIsFinishedOnlyWithTheFirst(t *testing.T) {
	s := newStory(t, unordered)
	s.show(a, "p1:1@1#x q1:1@2#x q1:2@3")
	s.want(0, "p1:1 q1:2")
	for finished, want := range []struct {
		offset  int64
		streams int
	}{{0, 0}, {2, 2}, {3, 2}} {
		if at, streams := s.core.Snapshot(finished); at[a].Offset != want.offset || len(streams) != want.streams {
			t.Errorf("with %d finished: %+v, %+v", finished, at[a].Position, streams)
		}
	}
	if n := s.core.Counts(); n.RepeatedIDs != 1 || n.Delivered != 2 {
		t.Errorf("%+v", n)
	}
}

func TestTheWindowHasASize(t *testing.T) {
	s := newStory(t, func(c *lanes.Config) { c.OrderWait, c.MaxIDs = 0, 2 })
	s.show(a, "p1:1@1#x p1:2@2#y p1:3@3#z p1:4@4#y p1:5@5#x")
	s.want(0, "p1:1 p1:2 p1:3 p1:5")
	s.show(b, "p1:1@1#x p1:2@2#y q1:1@6#z") // old copies push nothing out
	s.want(0, "")
}

func TestWhatIsReadAgainIsBoundedByItsBytes(t *testing.T) {
	s := newStory(t, unordered)
	s.show(a, "p1:1@1#x")
	s.want(0, "p1:1")
	for _, step := range []struct{ records, least, most int64 }{{10, 20, 25}, {100, 0, 0}} {
		for range step.records {
			s.core.Push(a, []lanes.Record[string]{{Offset: s.core.Offset(a), Size: 100 << 10}}, -1, 0)
			s.core.Next(1, 0)
		}
		if recall := s.core.IDs().Recall; recall < step.least || recall > step.most {
			t.Errorf("after %d more large records, %d are to be read again", step.records, recall)
		}
	}
}

// resume starts a new merge from the story's checkpoint, and has it read lane a again.
func (s *story) resume(change func(*checkpoint.Checkpoint)) {
	cp := checkpoint.Checkpoint{IDs: s.core.IDs()}
	cp.Lanes, cp.Streams = s.core.Snapshot(100)
	change(&cp)
	cfg := config()
	unordered(&cfg)
	s.core = lanes.New[string](cfg, cp, 0)
	s.core.Recall(a, s.logs[a])
}

func TestOnlyTheIDsOfDeliveredRecordsAreRecalled(t *testing.T) {
	asItIs := func(*checkpoint.Checkpoint) {}
	t.Run("scanned", func(t *testing.T) {
		s := newStory(t, unordered)
		s.place(a, checkpoint.Lane{Position: checkpoint.Position{Offset: 1, Read: 1}, Unscanned: 1})
		s.show(a, "p1:1@1#x p1:2@2#y")
		s.want(0, "p1:2")
		s.resume(asItIs)
		s.show(a, "p1:3@3#x p1:4@4#y")
		s.want(0, "p1:3")
	})
	t.Run("started past", func(t *testing.T) {
		s := newStory(t, unordered)
		s.Append(a, records("p1:1@1#x"))
		s.place(a, checkpoint.Lane{Position: checkpoint.Position{Offset: 1, Read: 1}})
		s.resume(asItIs)
		s.show(a, "q1:1@3#x")
		s.want(0, "q1:1")
	})
	t.Run("by a consumer that keeps no window", func(t *testing.T) {
		s := newStory(t, unordered)
		s.show(a, "p1:1@1#x")
		s.want(present, "p1:1")
		s.resume(func(cp *checkpoint.Checkpoint) { cp.IDs = checkpoint.IDs{} })
		s.show(a, "q1:1@3#x")
		s.want(present, "q1:1")
	})
}

func TestASkippedRecordMayBeSentAnew(t *testing.T) {
	skipFirst := func(t *testing.T, line, batch string) story {
		s := newStory(t, unordered)
		s.show(a, line)
		s.want(0, batch)
		s.core.Skip(0)
		return s
	}
	t.Run("later", func(t *testing.T) {
		s := skipFirst(t, "p1:1@1#x p1:2@2#y", "p1:1 p1:2")
		s.show(a, "p1:3@3#x p1:4@4#y p1:5@5#x")
		s.want(0, "p1:3")
	})
	t.Run("to the next owner", func(t *testing.T) {
		s := skipFirst(t, "p1:1@1#x", "p1:1")
		s.resume(func(*checkpoint.Checkpoint) {})
		s.show(a, "p1:2@2#x")
		s.want(0, "p1:2")
	})
	t.Run("in the same batch", func(t *testing.T) {
		s := skipFirst(t, "p1:1@1#x p1:2@2#x p1:3@3#x p1:4@4", "p1:1 p1:4")
		if batch, _ := s.core.Part(0, s.core.BatchLen()); len(batch) != 3 || batch[1].Stamp.Seq != 2 {
			t.Fatalf("the batch is now %+v", batch)
		}
		for finished, want := range []int64{0, 1, 3, 4} {
			if at, _ := s.core.Snapshot(finished); at[a].Offset != want {
				t.Errorf("with %d finished: %+v", finished, at[a].Position)
			}
		}
		s.show(a, "p1:5@5#x")
		s.want(0, "")
	})
}
