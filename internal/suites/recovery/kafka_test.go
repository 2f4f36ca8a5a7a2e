//go:build kafka

package recovery_test

import (
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/testkit/kafkatest"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

// Brokers take far longer to start than the cases take to run, so all share one pair, and the same three restarts of
// the second. The first stays well, and is lost only to those that reach it through a link.
func TestRecoveryOnApacheKafka(t *testing.T) {
	project := kafkatest.New(t, kafkatest.Options{
		Authorize:   true,
		Environment: map[string]string{"KAFKA_LOG_INDEX_SIZE_MAX_BYTES": "65536"}, // a backup copies an index's unused room too
	})
	well, troubled := project.A, project.B
	toWell, toTroubled := well.AddLink(t), troubled.AddLink(t)
	rig.Must(t, troubled.Move())
	rig.Must(t, project.Up())
	for _, topic := range []string{"guarded", "steady", "rewound"} {
		rig.Must(t, project.CreateTopic(topic, 1, nil))
	}

	var cases sync.WaitGroup
	defer cases.Wait()
	cases.Go(func() { t.Run("refused-rights", func(t *testing.T) { oneClusterRefusesItsRights(t, project) }) })

	// To these the troubled cluster is b.
	steady := newFlow(t, "steady", cluster.At(toWell.Addr()), cluster.At(troubled.Addr()))
	follower := steady.newGroup(t, "follower", cluster.At(toWell.Addr()), cluster.At(troubled.Addr()))
	// To these it is a.
	rewound := newFlow(t, "rewound", cluster.At(troubled.Addr()), cluster.At(toWell.Addr()))
	stopped := rewound.newGroup(t, "stopped", cluster.At(troubled.Addr()), cluster.At(well.Addr()))
	running := rewound.newGroup(t, "running", cluster.At(toTroubled.Addr()), cluster.At(well.Addr()))
	advance := func(f *flow, groups ...*group) {
		f.write(t, 100)
		f.awaitIn(t, cluster.A, cluster.B)
		for _, g := range groups {
			g.awaitAll(t)
			g.awaitCommit(t, well.Addr())
			g.awaitCommit(t, troubled.Addr())
		}
	}
	advance(steady, follower)
	advance(rewound, stopped, running)
	rig.Must(t, troubled.BackUp())
	advance(rewound, stopped, running)
	stopped.stop(t)
	toTroubled.Cut() // until the restored log is longer than the one that was read
	cases.Wait()

	// Each restart raises the leader epochs, which the clients learn as they go on.
	steady.writeDuring(t, troubled.Stop)
	rig.Must(t, troubled.Restart())
	advance(steady, follower)

	steady.writeDuring(t, troubled.Stop)
	rig.Must(t, troubled.Move())
	rig.Must(t, troubled.Restart())
	t.Run("moved", func(t *testing.T) {
		healed := stopwatch(t)
		steady.write(t, 100)
		steady.awaitIn(t, cluster.B)
		healed("the writer")
		follower.awaitAll(t)
		follower.awaitCommit(t, troubled.Addr()) // the new member waits out the session of the one that it replaces
		healed("the group's commits")
	})

	steady.writeDuring(t, troubled.Stop)
	rig.Must(t, troubled.Restore())
	rig.Must(t, troubled.Restart())
	toWell.Cut()
	cases.Go(func() {
		t.Run("epochs-went-back", func(t *testing.T) {
			healed := stopwatch(t)
			steady.write(t, 1000)
			steady.awaitIn(t, cluster.B)
			healed("the writer")
			follower.awaitAll(t)
			healed("delivery")
			follower.awaitCommit(t, troubled.Addr())
			healed("the group's commits")
		})
	})

	t.Run("log-went-back", func(t *testing.T) {
		rewound.write(t, 200)
		rewound.awaitIn(t, cluster.A)
		rewound.abandon()
		toTroubled.Heal()
		stopped.start(t)
		healed := stopwatch(t)
		for _, g := range []*group{stopped, running} {
			t.Run(g.opts.Group, func(t *testing.T) {
				g.awaitAll(t)
				healed("delivery to the group " + g.opts.Group)
				g.awaitCommit(t, well.Addr())
				g.stop(t)
			})
		}
	})
}

func oneClusterRefusesItsRights(t *testing.T, project *kafkatest.Project) {
	const name = "guarded"
	a, b := project.A, project.B
	f := newFlow(t, name, cluster.At(a.Addr()), cluster.At(b.Addr()))
	g := f.newGroup(t, name, cluster.At(a.Addr()), cluster.At(b.Addr()))
	f.write(t, 100)
	g.awaitAll(t)
	g.awaitCommit(t, b.Addr())

	rig.Must(t, b.Deny(name, kafka.ACLOperationAll))
	rig.Must(t, b.DenyGroup(name, kafka.ACLOperationAll))
	goesOn := func() {
		g.Await(t, func() error {
			if g.Status().Clusters[cluster.B].Err == nil {
				return errors.New("nothing is said of the refusal")
			}
			return nil
		})
		f.write(t, 100)
		g.awaitAll(t)
		g.awaitCommit(t, a.Addr())
	}
	goesOn()
	g.stop(t)
	g.start(t)
	goesOn()

	rig.Must(t, b.Allow(name))
	rig.Must(t, b.AllowGroup(name))
	healed := stopwatch(t)
	f.awaitIn(t, cluster.B)
	healed("the writer")
	g.awaitCommit(t, b.Addr())
	healed("the group's commits")
	g.awaitAll(t)
	g.stop(t)
}

// writeDuring keeps the clients busy while something happens, so that they see all of it.
func (f *flow) writeDuring(t *testing.T, happen func() error) {
	t.Helper()
	done := make(chan error, 1)
	go func() { done <- happen() }()
	for len(done) == 0 {
		f.write(t, 1)
	}
	rig.Must(t, <-done)
}

// stopwatch returns a function that logs how long something has taken to heal.
func stopwatch(t *testing.T) func(what string) {
	began := time.Now()
	return func(what string) { t.Logf("%s healed within %v", what, time.Since(began).Round(100*time.Millisecond)) }
}
