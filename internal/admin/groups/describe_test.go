package groups

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/read/ownership"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// kinds gives partition 0's oddities, each with its cluster.
func kinds(r Report) string {
	var texts []string
	for _, odd := range r.Partitions[0].Oddities {
		texts = append(texts, string(odd.Kind))
		if odd.Cluster != nil {
			texts = append(texts, odd.Cluster.String())
		}
	}
	return strings.Join(texts, " ")
}

// lanes gives partition 0's lanes, each as "offset end lag".
func lanes(r Report) string {
	on := r.Partitions[0].Lanes
	return show(on[a].Offset, on[a].End, on[a].Lag) + ", " + show(on[b].Offset, on[b].End, on[b].Lag)
}

func TestDescribeFollowsAFailover(t *testing.T) {
	s := newStage(t, 4)
	s.join("till-1")
	s.join("")
	ownersFit := func(r Report) {
		for _, p := range r.Partitions {
			if !slices.ContainsFunc(r.Clusters[*r.Authority].Members, func(m Member) bool {
				return !m.Plain && p.Owner != nil && m.Name == *p.Owner && slices.Contains(m.Assigned[topic], p.Partition)
			}) {
				t.Errorf("partition %d has the wrong owner in %+v", p.Partition, r)
			}
		}
		equal(t, "partitions", len(r.Partitions), 4)
	}
	ownersFit(s.await(Stable, a, 2))
	s.clusters[a].Kill()
	r := s.await(Stable, b, 2)
	ownersFit(r)
	equal(t, "lanes", lanes(r), "0 - -, 0 0 0")
	equal(t, "warnings", len(r.Warnings), 1)
	s.clusters[b].Kill()
	if _, err := Describe(rig.Context(t), s.options()); !errors.Is(err, ErrUnreachable) {
		t.Error(err)
	}
	rig.Must(t, s.clusters[b].Restart()) // so that the members can leave
}

func TestDescribeShowsAPlainConsumer(t *testing.T) {
	s := newStage(t, 1)
	plain, err := kafka.NewConsumer(&kafka.ConfigMap{"bootstrap.servers": s.addrs[b], "group.id": "billing", "log_level": 0})
	rig.Must(t, err)
	defer func() { _ = plain.Close() }()
	rig.Must(t, plain.Subscribe(topic, nil))
	r := s.await(Stable, b, 1)
	equal(t, "plain", r.Clusters[b].Members[0].Plain, true)
	equal(t, "lanes", lanes(r), "- 0 -, - 0 -")
}

func TestDescribeReadsTheOverflow(t *testing.T) {
	const writers = 400
	s := newStage(t, 1)
	var messages []*kafka.Message
	for w := range stamp.ID(writers) {
		for _, seq := range []uint64{1, 4} {
			header := kafka.Header{Key: stamp.Header, Value: stamp.Stamp{Producer: w + 1, Epoch: 1, Run: 1, Seq: seq}.Append(nil)}
			messages = append(messages, &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: new(topic)}, Headers: []kafka.Header{header}})
		}
	}
	rig.Write(t, s.addrs[a], nil, messages...)
	s.consume()
	r := s.describe()
	equal(t, "streams", r.Partitions[0].Streams, writers)
	equal(t, "open gaps", r.Partitions[0].OpenGaps, writers)
	equal(t, "the first gap", r.Partitions[0].Gaps[0], Gap{"000000000001:1:000000000001", 2, 3, false})
	equal(t, "oddities", kinds(r), "")

	s.edit(func(cp *checkpoint.Checkpoint) { cp.OverflowRef.Sum++ })
	equal(t, "oddities", kinds(s.describe()), "incomplete a incomplete b")
}

func TestDescribeSaysWhatIsOdd(t *testing.T) {
	for name, test := range map[string]struct {
		change       func(*stage)
		kinds, lanes string
	}{
		"nothing":  {func(s *stage) { s.write("x4", b) }, "", "3 3 0, 3 4 1"},
		"plain":    {func(s *stage) { s.commit(a, 1, "") }, "no_checkpoint a superseded b", "1 3 2, 0 3 3"},
		"damaged":  {func(s *stage) { s.commit(b, 3, "dualkafka1:AAAA") }, "damaged b", "3 3 0, 3 3 0"},
		"newer":    {func(s *stage) { s.commit(b, 3, "dualkafka2:AAAA") }, "newer b", "- 3 -, - 3 -"},
		"replaced": {func(s *stage) { rig.Must(s.t, s.clusters[b].Replace()); s.write("x3", b) }, "replaced b", "3 3 0, 0 1 1"},
		"swapped":  {func(s *stage) { slices.Reverse(s.addrs[:]) }, "", "3 3 0, 3 3 0"},
		"crashed":  {func(s *stage) { s.edit(func(cp *checkpoint.Checkpoint) { cp.Released = false }) }, "owner_gone", "3 3 0, 3 3 0"},
		"truncated": {
			func(s *stage) { s.edit(func(cp *checkpoint.Checkpoint) { cp.Lanes[a].Offset = 9 }) }, "out_of_range a", "0 3 3, 3 3 0",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t, 1)
			s.write("x1-3", a, b)
			s.want("x1 x2 x3")
			test.change(s)
			r := s.describe()
			equal(t, "oddities", kinds(r), test.kinds)
			equal(t, "lanes", lanes(r), test.lanes)
		})
	}
}

func TestInferringTheAuthority(t *testing.T) {
	// Each letter is the member that has a partition, and "." is none. An upper-case member is plain.
	holders := func(letters string) map[ownership.Partition]string {
		of := map[ownership.Partition]string{}
		for i, name := range strings.Split(letters, "") {
			of[ownership.Partition{Number: int32(i)}] = strings.Trim(name, ".")
		}
		return of
	}
	roster := func(letters string) *ownership.Roster {
		switch letters {
		case "down":
			return nil
		case "rebalancing":
			return &ownership.Roster{Members: map[string]ownership.MemberKind{"x": ownership.CallsItA, "y": ownership.CallsItA}}
		}
		r := &ownership.Roster{Stable: true, Members: map[string]ownership.MemberKind{}, Holders: map[ownership.Partition]string{}}
		for p, name := range holders(letters) {
			if name != "" {
				r.Members[name], r.Holders[p] = ownership.Plain, name
				if name >= "a" {
					r.Members[name] = ownership.CallsItA
				}
			}
		}
		return r
	}
	for _, test := range [][4]string{
		{"", "", "..", "empty a"},
		{"down", "", "..", "empty b"},
		{"xy", "xy", "xy", "stable a"},
		{"xy", "yx", "xy", "stable a"},
		{"xy", "yx", "yx", "stable b"},
		{"down", "yx", "yx", "stable b"},
		{"down", "yx", "xy", "disagreeing <nil>"},
		{"xy", "yx", "xx", "disagreeing <nil>"},
		{"xy", "yx", "x.", "rebalancing a"},
		{"x.", "yx", "xy", "rebalancing a"},
		{"x.", "x.", "x.", "rebalancing a"},
		{"down", "x.", "x.", "rebalancing b"},
		{"down", "P.", "..", "stable b"},
		{"rebalancing", "yx", "yx", "rebalancing b"},
		{"rebalancing", "yx", "xy", "rebalancing <nil>"},
		{"xx", "xP", "x.", "stable b"},
	} {
		state, authority := rosters{roster(test[0]), roster(test[1])}.infer(holders(test[2]))
		equal(t, fmt.Sprint(test[:3]), fmt.Sprint(state, " ", authority), test[3])
	}
}
