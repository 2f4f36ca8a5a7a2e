package groups

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/broker/sandbox"
	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/testkit/audittest"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/merge"
)

const (
	topic = "orders"
	a, b  = cluster.A, cluster.B
)

var first = client.Partition{Topic: topic}

// A stage is a group on two clusters.
type stage struct {
	t        *testing.T
	addrs    [2]string
	clusters [2]*sandbox.Cluster // nil on Apache Kafka
}

func newStage(t *testing.T, partitions int32) *stage {
	t.Parallel()
	s := &stage{t: t}
	for c := range s.clusters {
		s.clusters[c] = rig.Cluster(t, map[string]int32{topic: partitions, "other": 1})
		s.addrs[c] = s.clusters[c].Addr()
	}
	return s
}

func (s *stage) options(topics ...string) Options {
	log := slog.New(slog.NewTextHandler(rig.Output(s.t), nil))
	return Options{A: cluster.At(s.addrs[a]), B: cluster.At(s.addrs[b]), Group: "billing", Topics: topics, Logger: log}
}

// write appends the records of audittest.Messages to partition 0.
func (s *stage) write(words string, to ...cluster.Name) {
	for _, c := range to {
		rig.Write(s.t, s.addrs[c], nil, audittest.Messages(topic, 0, words)...)
	}
}

func (s *stage) consumerOptions() merge.Options {
	o := s.options()
	return merge.Options{A: o.A, B: o.B, Group: o.Group, Topics: []string{topic}, Logger: o.Logger, GapTimeout: time.Second}
}

// consume reads to the end, and returns the values, with "gap" where one was reported.
func (s *stage) consume() (words []string) {
	s.t.Helper()
	opts := s.consumerOptions()
	opts.UntilEnd = true
	c, err := merge.Open(opts)
	rig.Must(s.t, err)
	ctx := rig.Context(s.t)
	rig.Must(s.t, c.Run(ctx, func(_ context.Context, batch *merge.Batch) error {
		words = append(words, slices.Repeat([]string{"gap"}, len(batch.Gaps))...)
		for _, r := range batch.Records {
			words = append(words, string(r.Value))
		}
		return nil
	}))
	rig.Must(s.t, ctx.Err())
	return words
}

func (s *stage) want(words string) {
	s.t.Helper()
	if got := strings.Join(s.consume(), " "); got != words {
		s.t.Fatalf("delivered %q, want %q", got, words)
	}
}

// join runs a member until stop is called, or the test ends.
func (s *stage) join(instanceID string) (stop func()) {
	opts := s.consumerOptions()
	opts.InstanceID = instanceID
	c, err := merge.Open(opts)
	rig.Must(s.t, err)
	go func() { _ = c.Run(context.Background(), func(context.Context, *merge.Batch) error { return nil }) }()
	stop = func() { rig.Must(s.t, c.Close(context.Background())) }
	s.t.Cleanup(stop)
	return stop
}

func (s *stage) prepare(to merge.From, topics ...string) *Reset {
	s.t.Helper()
	r, err := PrepareReset(rig.Context(s.t), s.options(topics...), to)
	rig.Must(s.t, err)
	s.t.Cleanup(r.Close)
	return r
}

func (s *stage) reset(to merge.From, topics ...string) Plan {
	s.t.Helper()
	r := s.prepare(to, topics...)
	rig.Must(s.t, r.Execute(rig.Context(s.t)))
	return r.Plan
}

func (s *stage) describe() Report {
	s.t.Helper()
	report, err := Describe(rig.Context(s.t), s.options())
	rig.Must(s.t, err)
	return report
}

// await returns the first report that has this state and authority, and so many members there.
func (s *stage) await(state State, authority cluster.Name, members int) (r Report) {
	s.t.Helper()
	rig.Await(s.t, func() (err error) {
		r, err = Describe(rig.Context(s.t), s.options())
		if err == nil && (r.State != state || r.Authority == nil || *r.Authority != authority || len(r.Clusters[authority].Members) != members) {
			err = fmt.Errorf("the group is %+v", r)
		}
		return err
	})
	return r
}

func (s *stage) outsider(c cluster.Name) *client.Group {
	o := s.options()
	g, err := client.NewGroup(client.Target{Config: cluster.At(s.addrs[c]), Log: o.Logger}, o.Group)
	rig.Must(s.t, err)
	s.t.Cleanup(g.Close)
	return g
}

func (s *stage) commit(c cluster.Name, offset int64, metadata string) {
	_, err := s.outsider(c).Commit(map[client.Partition]client.Commit{first: {Offset: offset, Metadata: metadata}})
	rig.Must(s.t, err)
}

func (s *stage) committed(c cluster.Name) client.Commit {
	commits, err := s.outsider(c).Committed([]client.Partition{first})
	rig.Must(s.t, err)
	return commits[first]
}

// edit changes partition 0's checkpoint on each cluster.
func (s *stage) edit(change func(*checkpoint.Checkpoint)) {
	for _, c := range []cluster.Name{a, b} {
		commit := s.committed(c)
		cp, err := checkpoint.Decode(commit.Metadata)
		rig.Must(s.t, err)
		change(&cp)
		metadata, _ := cp.Encode(checkpoint.MaxMetadata)
		s.commit(c, commit.Offset, metadata)
	}
}

func show(numbers ...*int64) string {
	texts := slices.Repeat([]string{"-"}, len(numbers))
	for i, n := range numbers {
		if n != nil {
			texts[i] = fmt.Sprint(*n)
		}
	}
	return strings.Join(texts, " ")
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
