//go:build kafka

package group

import (
	"testing"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/testkit/harness"
	"github.com/dualkafka/dualkafka/internal/testkit/kafkatest"
	"github.com/dualkafka/dualkafka/internal/testkit/proxy"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

const a, b = cluster.A, cluster.B

// A world is what all the tests share.
type world struct {
	harness.Pair
	links  [2]*proxy.Proxy // by cluster.Name
	groups int
}

func newWorld(t testing.TB) *world {
	w := &world{Pair: harness.New(t, kafkatest.Options{})}
	for c, cluster := range w.Clusters() {
		w.links[c] = cluster.AddLink(t)
	}
	rig.Must(t, w.Up())
	return w
}

func TestGroupsOfProcesses(t *testing.T) {
	w := newWorld(t)
	type test struct {
		name string
		run  func(*fleet)
	}
	t.Run("healthy", func(t *testing.T) {
		for _, test := range []test{
			{"split network", splitNetwork},
			{"migration", migration},
			{"stuck handler", stuckHandler},
			{"joins and leaves", joinsAndLeaves},
			{"static restart", staticRestart},
			{"eager to cooperative", eagerToCooperative},
			{"duplicate instance", duplicateInstance},
			{"lag", lagInKafkasTool},
		} {
			t.Run(test.name, func(t *testing.T) {
				name := w.nextName()
				t.Parallel()
				test.run(w.newFleet(t, name))
			})
		}
	})
	t.Run("outage", func(t *testing.T) {
		for _, test := range []test{
			{"short", shortOutage},
			{"long", longOutage},
			{"freeze", freeze},
			{"crash with a", func(f *fleet) { crashWithCluster(f, a) }},
			{"crash with b", func(f *fleet) { crashWithCluster(f, b) }},
		} {
			t.Run(test.name, func(t *testing.T) {
				rig.Must(t, w.Up())
				test.run(w.newFleet(t, w.nextName()))
			})
		}
	})
}
