//go:build upgrade

package compat

import (
	"testing"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/broker/sandbox"
	"github.com/dualkafka/dualkafka/internal/testkit/harness"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

func TestMembersOfTwoReleasesShareAGroup(t *testing.T) {
	released, current := buildReleased(t), &version{harness.Build(t, root), "current"}
	for name, test := range map[string]func(g *group, one, other *version){
		"joins and leaves": joinsAndLeaves,
		"static restart":   staticRestart,
		"a dies":           outage(cluster.A, (*sandbox.Cluster).Kill),
		"a freezes":        outage(cluster.A, (*sandbox.Cluster).Freeze),
		"b dies":           outage(cluster.B, (*sandbox.Cluster).Kill),
	} {
		for _, order := range [][2]*version{{released, current}, {current, released}} {
			t.Run(name+"/"+order[0].name+" first", func(t *testing.T) {
				t.Parallel()
				g := newGroup(t)
				test(g, order[0], order[1])
				g.finish(order[:]...)
			})
		}
	}
}

// joinsAndLeaves replaces the members of one version by those of the other, one at a time, and then goes back.
func joinsAndLeaves(g *group, one, other *version) {
	first, second := g.join(one), g.join(one)
	third := g.join(other)
	g.leave(first)
	g.join(other)
	g.leave(second)
	g.join(one)
	g.leave(third)
}

// staticRestart has a static member come back as the other version, which a broker goes on listing as the first.
func staticRestart(g *group, one, other *version) {
	static := []string{"--instance-id", "worker"}
	g.join(one)
	g.join(other)
	g.stop(g.join(one, static...))
	g.stop(g.join(other, static...))
	g.join(one, static...)
}

// outage changes the members meanwhile, so that the cluster comes back with old checkpoints and another assignment.
func outage(failing cluster.Name, fail func(*sandbox.Cluster)) func(g *group, one, other *version) {
	return func(g *group, one, other *version) {
		first := g.join(one)
		g.join(other)
		g.join(one)

		fail(g.clusters[failing])
		g.authority, g.down = 1-failing, true
		g.settle(failing.String() + " fails")
		g.leave(first)
		g.join(other)
		last := g.join(one)

		g.clusters[failing].Thaw()
		rig.Must(g.t, g.clusters[failing].Restart())
		g.authority, g.down = cluster.A, false
		g.settle(failing.String() + " returns")
		g.leave(last)
	}
}
