//go:build upgrade

package compat

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/broker/sandbox"
	"github.com/dualkafka/dualkafka/internal/testkit/harness"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

const (
	topic = "orders"
	// partitions divide evenly among up to four members.
	partitions = 12
	// beat is how often each partition gets a record. It is short, so that any handover has something to lose or repeat.
	beat = 20 * time.Millisecond
)

// A group is members of either version on two embedded clusters, under traffic. Each is named for its version.
type group struct {
	*harness.Group
	t          *testing.T
	clusters   [2]*sandbox.Cluster
	stopWriter func()
	// authority is the cluster that the members are to follow, and down says that the other has failed.
	authority cluster.Name
	down      bool

	newest [partitions]delivery
	// moves counts the partitions that have gone from one version to the other, by the one that took them.
	moves map[string]int
}

type delivery struct {
	ordinal uint64
	by      *harness.Member
}

func newGroup(t *testing.T) *group {
	g := &group{t: t, moves: map[string]int{}}
	var addrs [2]string
	for c := range g.clusters {
		g.clusters[c] = rig.Cluster(t, map[string]int32{topic: partitions})
		addrs[c] = g.clusters[c].Addr()
	}
	g.Group = harness.NewTraffic(t, partitions, topic).NewGroup("billing", addrs)
	g.Apart, g.Flags = true, []string{"-X", "session.timeout.ms=6000"}
	g.stopWriter = g.WriteBoth(beat, addrs)
	return g
}

func (g *group) join(v *version, flags ...string) *harness.Member {
	g.t.Helper()
	m := g.Join(v.Command, v.name, flags...)
	g.settle(v.name + " joins")
	return m
}

func (g *group) leave(m *harness.Member) {
	g.t.Helper()
	g.stop(m)
	g.settle(m.Name + " leaves")
}

func (g *group) stop(m *harness.Member) {
	g.t.Helper()
	g.Stop(m)
	g.read(m)
}

func (g *group) read(m *harness.Member) {
	for _, id := range g.Read(m) {
		if last := &g.newest[id.Partition]; id.Ordinal > last.ordinal {
			if last.by != nil && last.by.Name != m.Name {
				g.moves[m.Name]++
			}
			*last = delivery{id.Ordinal, m}
		}
	}
}

// settle waits until the members follow the authority and serve equal shares, and fails if anything has come twice.
//
// It also waits for the other cluster's rebalance, since a released member can repeat records if a cluster dies in one.
func (g *group) settle(after string) {
	g.t.Helper()
	for _, c := range []cluster.Name{cluster.A, cluster.B} {
		if !g.down || c == g.authority {
			g.AwaitShares(c, len(g.Members))
		}
	}
	since := uint64(g.Counts(0).Sent)
	rig.Await(g.t, func() error {
		for _, m := range g.Members {
			g.read(m)
		}
		if counts := g.Counts(); counts.Repeated > 0 {
			g.t.Fatalf("after %s: %+v", after, counts)
		}
		if err := errors.Join(g.Follows(g.authority), g.servesEvenly(since)); err != nil {
			return fmt.Errorf("after %s: %w", after, err)
		}
		return nil
	})
	g.t.Logf("%s %s", time.Now().Format(time.TimeOnly), after)
}

func (g *group) servesEvenly(since uint64) error {
	shares := map[*harness.Member]int{}
	for _, d := range g.newest {
		if d.ordinal > since {
			shares[d.by]++
		}
	}
	for _, m := range g.Members {
		if shares[m] != partitions/len(g.Members) {
			return fmt.Errorf("a %s member, one of %d, serves %d partitions", m.Name, len(g.Members), shares[m])
		}
	}
	return nil
}

// finish has each version read both clusters to their ends, where a repeat could still be waiting.
func (g *group) finish(versions ...*version) {
	g.t.Helper()
	g.stopWriter()
	for _, m := range g.Members {
		g.stop(m)
	}
	for _, v := range versions {
		if g.moves[v.name] == 0 {
			g.t.Errorf("no partition went to a %s member from one of the other version", v.name)
		}
		g.t.Logf("%d partitions went to a %s member from one of the other version", g.moves[v.name], v.name)
	}
	for _, v := range versions {
		m := g.Launch(v.Command, v.name, "--until-end")
		m.Exits(0)
		g.read(m)
	}
	counts := g.Counts()
	g.t.Logf("%+v", counts)
	if counts.Delivered != counts.Sent || counts.Repeated+counts.NeverSent > 0 {
		g.t.Errorf("records were lost or repeated; the first lost are %v", g.Lost(10))
	}
}
