package formats

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/codec/header"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/merge"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// resume appends more to both clusters, and checks all that the group then delivers, in any order.
func (s site) resume(kept []byte, more []logged, want ...string) {
	s.append(s.a, append(slices.Clip(more), unstamped("end of a"))...)
	s.append(s.b, append(slices.Clip(more), unstamped("end of b"))...)
	opts := s.groupOptions()
	if kept != nil {
		opts.Load = func(context.Context, string, int32) ([]byte, error) { return kept, nil }
	}
	c, err := merge.Open(opts)
	rig.Must(s.t, err)
	want = slices.Sorted(slices.Values(append(want, "end of a", "end of b")))
	var got []string
	enough := errors.New("enough")
	err = c.Run(rig.Context(s.t), func(_ context.Context, b *merge.Batch) error {
		for _, r := range b.Records {
			got = append(got, string(r.Value))
			if r.Late {
				got[len(got)-1] += " late"
			}
		}
		if len(got) >= len(want) && slices.Contains(got, "end of a") && slices.Contains(got, "end of b") {
			return enough
		}
		return nil
	})
	slices.Sort(got)
	if !errors.Is(err, enough) || !slices.Equal(got, want) {
		s.t.Errorf("got %q and %v, want %q", got, err, want)
	}
}

// aroundGaps has the first and the last seq of each gap, and the delivered ones beside them.
func aroundGaps() []logged {
	return []logged{x(2), x(3), x(4), x(5), x(6), x(199), x(200), x(201), y(1), y(2)}
}

func fillingGaps(more ...string) []string {
	return append(more, "x3 late", "x4 late", "x6 late", "x199 late", "x201", "y2")
}

func TestFormat1GroupsResumeExactly(t *testing.T) {
	t.Parallel()
	second := nth(1, 2)
	second.Value = "second"
	for name, test := range map[string]struct {
		more []logged
		want []string
	}{
		"released": {aroundGaps(), fillingGaps()},
		"owned":    {aroundGaps(), fillingGaps("x202")},
		"reset":    {[]logged{x(6)}, []string{"x3", "x4", "x5", "x6"}},
		"overflow": {append(firstOfMany(), second), []string{"second"}},
		"repaired": {[]logged{x(1)}, []string{"x1"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, _ := restore(t, readSnapshot(t, 1, name))
			s.resume(nil, test.more, test.want...)
		})
	}
}

func TestFormat1KeptCheckpointResumesExactly(t *testing.T) {
	t.Parallel()
	uncommitted := func(t *testing.T) snapshot {
		t.Parallel()
		shot := readSnapshot(t, 1, "released")
		shot.Clusters[0].Metadata, shot.Clusters[1].Metadata = "", ""
		return shot
	}
	t.Run("in its own topics", func(t *testing.T) {
		s, kept := restore(t, uncommitted(t))
		s.resume(kept, aroundGaps(), fillingGaps()...)
	})
	t.Run("in topics that were created again", func(t *testing.T) {
		shot := uncommitted(t)
		s, _ := restore(t, shot)
		s.resume([]byte(shot.Kept), aroundGaps(), fillingGaps("old in a", "old in b")...)
	})
}

// Some fields change what a consumer delivers only in a race between members, or in a later outage.
func TestFormat1CheckpointFields(t *testing.T) {
	lane := func(cluster, topic string, offset, read, floor int64) checkpoint.Lane {
		return checkpoint.Lane{Identity: checkpoint.Identity{ClusterID: cluster, TopicID: topic}, Position: checkpoint.Position{Offset: offset, Read: read}, Floor: floor}
	}
	decode := func(name string, side int) checkpoint.Checkpoint {
		cp, err := checkpoint.Decode(readSnapshot(t, 1, name).Clusters[side].Metadata)
		rig.Must(t, err)
		return cp
	}
	const seen = 1798200070 * time.Second
	same(t, "owned", decode("owned", 0), checkpoint.Checkpoint{
		Version: checkpoint.Version{Claim: checkpoint.Claim{Term: 1, Owner: "till-1/6X7SCU74BA"}, Counter: 2},
		Width:   1,
		Lanes:   [2]checkpoint.Lane{lane("east", "AZ2CNJpWx86eydIc3SSV/g", 8, 10, 2), lane("west", "cI+O6rXcgywb71E7BJAMUw", 5, 5, 0)},
		Streams: []checkpoint.Stream{
			{
				StreamID: checkpoint.StreamID{Producer: 0x9f2c41d07ab3, Epoch: 1, Run: 0x5be0c6a1d944},
				Mark:     200, Gaps: checkpoint.Gaps{{First: 3, Last: 4}, {First: 6, Last: 199}}, Seen: seen, Settled: true,
			},
			{StreamID: checkpoint.StreamID{Producer: 0xa, Epoch: 300, Run: 0xffffffffffff}, Mark: 1, Seen: seen, Settled: true},
		},
	})
	same(t, "reset", decode("reset", 0), checkpoint.Checkpoint{
		Version: checkpoint.Version{Claim: checkpoint.Claim{Generation: 1798200065932}},
		Since:   1767225600003, Width: 1, Reset: true, Lanes: [2]checkpoint.Lane{lane("east", "Huv+sZ3ssgt0Li+TtBl3xQ", 2, 2, 0)},
	})
	same(t, "released", decode("released", 1).Version, checkpoint.Version{Claim: checkpoint.Claim{Term: 1, Owner: "/DEN6GOPIZ2"}, Counter: 2, Released: true})
	same(t, "settled", decode("reset", 1).Streams[0].Settled, false)
	same(t, "ref", decode("overflow", 0).OverflowRef, checkpoint.OverflowRef{Slot: 1, Sum: 2158950979, Chunks: []checkpoint.Chunk{{Partition: 0, Offset: 0}}})
}

func TestFormat1StampAndRepairMark(t *testing.T) {
	stored := []byte(readSnapshot(t, 1, "repaired").Clusters[1].Records[1].Stamp)
	s, err := stamp.Parse(stored)
	rig.Must(t, err)
	same(t, "stamp", s, stamp.Stamp{Producer: 0xf57b89e54cb5, Epoch: 1, Run: 0xd3244d15b35d, Seq: 2})
	from, _ := header.OriginOf(stored)
	same(t, "mark", from, header.Origin{Offset: 1, ClusterID: "east", TopicID: "aQNwEPEWtiEM+GgUd5lUUg"})
	same(t, "written again", string(from.Mark(s.Append(nil))), string(stored))
}
