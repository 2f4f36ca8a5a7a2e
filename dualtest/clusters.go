package dualtest

import (
	"fmt"
	"os"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/broker/sandbox"
)

// A Pair is two running clusters.
type Pair struct {
	A, B *Cluster
	// Dir is an empty directory for one writer. Give any further writer its own, such as t.TempDir().
	Dir string
}

// Start starts two clusters that both have the given topics, each with so many partitions. No topic is created by its
// use; create any others with an admin client. Call Close when the test ends.
func Start(topics map[string]int32) *Pair {
	for topic := range topics {
		must(client.CheckTopic(topic))
	}
	p := &Pair{A: startCluster(topics), B: startCluster(topics)}
	var err error
	p.Dir, err = os.MkdirTemp("", "dualtest")
	must(err)
	return p
}

// Close stops both clusters for good, and removes Dir. Close writers and consumers first: if they close in t.Cleanup,
// so must this, since a deferred call would come before them.
func (p *Pair) Close() {
	p.A.broker.Close()
	p.B.broker.Close()
	must(os.RemoveAll(p.Dir))
}

// A Cluster is one of a Pair. Its methods may be called from any goroutine. One that asks for the state that the
// cluster is already in does nothing.
type Cluster struct{ broker *sandbox.Cluster }

func startCluster(topics map[string]int32) *Cluster {
	broker, err := sandbox.Start(sandbox.Options{Topics: topics})
	must(err)
	return &Cluster{broker}
}

// Config returns a new Config for the A or B of a writer's or a consumer's Options. Add to its Properties as you like,
// such as a shorter session.timeout.ms; as on Apache Kafka, the least is 6000.
func (c *Cluster) Config() cluster.Config { return cluster.At(c.Addr()) }

// Addr returns the bootstrap server as host:port, for another process or a plain client. It never changes.
func (c *Cluster) Addr() string { return c.broker.Addr() }

// Kill drops every connection and refuses new ones, as a crash does. It also ends a freeze.
func (c *Cluster) Kill() { c.broker.Kill() }

// Restart brings a killed cluster back, with the records and the commits that it had.
func (c *Cluster) Restart() { must(c.broker.Restart()) }

// Freeze makes a running cluster accept connections and answer nothing, as a hung broker does. Clients take much longer
// to notice this than a kill.
func (c *Cluster) Freeze() { c.broker.Freeze() }

// Thaw ends a freeze. The requests that were sent during it are then served.
func (c *Cluster) Thaw() { c.broker.Thaw() }

func must(err error) {
	if err != nil {
		panic(fmt.Errorf("dualtest: %w", err))
	}
}
