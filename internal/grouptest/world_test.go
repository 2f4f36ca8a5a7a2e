//go:build kafka

package grouptest

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/clitest"
	"github.com/dualkafka/dualkafka/internal/kafkatest"
	"github.com/dualkafka/dualkafka/internal/proxy"
	"github.com/dualkafka/dualkafka/internal/rig"
)

const a, b = cluster.A, cluster.B

// A world is what all the tests share. Its arrays are indexed by cluster.Name.
type world struct {
	kafka    *kafkatest.Project
	clusters [2]*kafkatest.Cluster
	links    [2]*proxy.Proxy
	dualctl  clitest.Command
	groups   int
}

func newWorld(t testing.TB) *world {
	w := &world{kafka: kafkatest.New(t, kafkatest.Options{}), dualctl: build(t)}
	w.clusters = [2]*kafkatest.Cluster{w.kafka.A, w.kafka.B}
	for c := range w.links {
		w.links[c] = w.clusters[c].AddLink(t)
	}
	rig.Must(t, w.kafka.Up())
	return w
}

// build leaves out the race detector, with which a dozen members would swamp two cores.
func build(t testing.TB) clitest.Command {
	path := filepath.Join(t.TempDir(), "dualctl")
	goTool := clitest.Command{Path: "go", Env: []string{"GOPROXY=off", "GOWORK=off"}, Patience: 8 * time.Minute}
	goTool.Run(t, 0, "build", "-buildvcs=false", "-o", path, "../../cmd/dualctl")
	return clitest.Command{Path: path}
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
				rig.Must(t, w.kafka.Up())
				test.run(w.newFleet(t, w.nextName()))
			})
		}
	})
}
