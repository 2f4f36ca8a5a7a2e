package groups

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/testkit/audittest"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/merge"
)

// moves gives each move as "old new skipped repeated".
func moves(plan Plan) string {
	var texts []string
	for _, m := range plan.Moves {
		texts = append(texts, show(m.Old, m.New, &m.Skipped, &m.Repeated))
	}
	return strings.Join(texts, ", ")
}

func TestResetReplaysAndSkipsExactly(t *testing.T) { replayAndSkip(newStage(t, 1)) }

func replayAndSkip(s *stage) {
	s.write("x1 x1-5", a) // The resend sets the clusters' offsets apart.
	s.write("x1-5", b)
	s.want("x1 x2 x3 x4 x5")

	equal(s.t, "to a time", moves(s.reset(merge.Since(audittest.Hour(4)))), "6 4 0 2, 5 3 0 2")
	s.want("x4 x5")

	s.write("x6-7", a, b)
	equal(s.t, "to latest", moves(s.reset(merge.Latest())), "6 8 2 0, 5 7 2 0")
	s.write("x8", a, b)
	s.want("x8")
	p := s.describe().Partitions[0]
	equal(s.t, "open gaps", p.OpenGaps, 0)
	equal(s.t, "gaps", fmt.Sprint(p.Gaps), "[{000000000078:1:000000000001 1 7 true}]")

	equal(s.t, "to earliest", moves(s.reset(merge.Earliest())), "9 0 0 9, 8 0 0 8")
	s.want("x1 x2 x3 x4 x5 x6 x7 x8")
}

func TestResetReachesAClusterThatWasDown(t *testing.T) {
	// Records of these hours are younger than the reset.
	later := fmt.Sprint("+", int(time.Since(audittest.Hour(0)).Hours()))
	for name, test := range map[string]struct {
		to   merge.From
		down cluster.Name
		want string
	}{
		"earliest": {merge.Earliest(), a, "x1 x2 x3 x4 x5 x6 x7"},
		"a time":   {merge.Since(audittest.Hour(2)), b, "x2 x3 x4 x5 x6 x7"},
		"latest":   {merge.Latest(), a, "x6 x7"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t, 1)
			s.write("x1-3", a, b)
			s.want("x1 x2 x3")
			s.write("x4-5", a, b)
			s.clusters[test.down].Kill()
			plan := s.reset(test.to)
			if m := plan.Moves[test.down]; m.New != nil || m.Written || !plan.Moves[1-test.down].Written || len(plan.Warnings) == 0 {
				t.Fatalf("the plan is %+v", plan)
			}
			rig.Must(t, s.clusters[test.down].Restart())
			equal(t, "oddities", kinds(s.describe()), "superseded "+test.down.String())
			s.write("x6"+later, test.down) // Only the lane that was left unplaced has it.
			s.write("x7"+later, a, b)
			s.want(test.want)
			equal(t, "oddities", kinds(s.describe()), "")
		})
	}
}

func TestResetBeatsAPlainOffsetOnAClusterThatWasDown(t *testing.T) {
	s := newStage(t, 1)
	s.write("x1-4", a)
	s.commit(a, 2, "")
	s.clusters[a].Kill()
	s.reset(merge.Earliest(), topic)
	rig.Must(t, s.clusters[a].Restart())
	s.want("x1 x2 x3 x4")
}

func TestResetBeatsAGenerationFromAFastClock(t *testing.T) {
	s := newStage(t, 1)
	s.write("x1-2", a, b)
	s.want("x1 x2")
	s.edit(func(cp *checkpoint.Checkpoint) { cp.Generation = 1 << 60 })
	s.clusters[b].Kill()
	s.reset(merge.Earliest())
	rig.Must(t, s.clusters[b].Restart())
	s.want("x1 x2")
}

func TestResetTakesTheGroupsTopicsOrThoseNamed(t *testing.T) {
	s := newStage(t, 2)
	if _, err := PrepareReset(rig.Context(t), s.options(), merge.Earliest()); !errors.Is(err, ErrUnknownGroup) {
		t.Fatal(err)
	}
	s.write("x1-2", a, b)
	equal(t, "a new group", moves(s.reset(merge.Latest(), topic)), "- 2 0 0, - 2 0 0, - 0 0 0, - 0 0 0")
	cp, err := checkpoint.Decode(s.committed(b).Metadata)
	if err != nil || cp.Width != 2 || cp.Since == 0 || cp.Term != 0 || cp.Owner != "" || s.committed(a).Metadata != s.committed(b).Metadata {
		t.Errorf("the checkpoint is %+v, %v", cp, err)
	}
	equal(t, "moves of another topic", len(s.reset(merge.Earliest(), "other").Moves), 2)
	equal(t, "moves of all", len(s.prepare(merge.Earliest()).Moves), 6)
	equal(t, "the offset after both", s.committed(a).Offset, 2)
}

func TestResetRefusesAGroupWithMembers(t *testing.T) { refuseMembers(newStage(t, 1)) }

func refuseMembers(s *stage) {
	s.write("y1", a, b)
	s.reset(merge.Latest(), topic)
	planned := s.prepare(merge.Earliest())
	stop := s.join("till-1")
	s.await(Stable, a, 1)
	rig.Await(s.t, func() error {
		if len(s.describe().Clusters[b].Members) == 0 {
			return errors.New("cluster b has no member")
		}
		return nil
	})
	if err := planned.Execute(rig.Context(s.t)); !errors.Is(err, ErrActive) || planned.Moves[a].Written || planned.Moves[b].Written {
		s.t.Errorf("a plan from before the member joined: %v, %+v", err, planned.Moves)
	}
	stop() // A static member does not leave.
	_, err := PrepareReset(rig.Context(s.t), s.options(), merge.Earliest())
	if !errors.Is(err, ErrActive) || strings.Count(err.Error(), "till-1 (static)") != 2 {
		s.t.Error(err)
	}
}

func TestResetLeavesANewerCheckpointAlone(t *testing.T) {
	s := newStage(t, 1)
	s.commit(b, 0, "dualkafka2:anything")
	if _, err := PrepareReset(rig.Context(t), s.options(), merge.Latest()); !errors.Is(err, checkpoint.ErrNewer) {
		t.Error(err)
	}
}

func TestResetDoesNotTakeADenialForAnOutage(t *testing.T) {
	s := newStage(t, 1)
	s.commit(a, 0, "")
	s.clusters[b].Fake().Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeGroups}, Err: kerr.GroupAuthorizationFailed, Count: -1})
	if _, err := PrepareReset(rig.Context(t), s.options(), merge.Latest()); !refused(err) {
		t.Error(err)
	}
}

func TestResetSaysWhichClusterDidNotTakeIt(t *testing.T) {
	s := newStage(t, 1)
	s.clusters[b].Fake().Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Err: kerr.TopicAuthorizationFailed, Count: -1})
	r := s.prepare(merge.Latest(), topic)
	err := r.Execute(rig.Context(t))
	if !errors.Is(err, ErrUnfinished) || !strings.Contains(err.Error(), "cluster b") || !r.Moves[a].Written || r.Moves[b].Written {
		t.Errorf("%v, %+v", err, r.Moves)
	}
}
