//go:build kafka

package clients

import (
	"fmt"
	"os"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/broker/sandbox"
	"github.com/dualkafka/dualkafka/internal/testkit/clitest"
	"github.com/dualkafka/dualkafka/internal/testkit/harness"
	"github.com/dualkafka/dualkafka/internal/testkit/kafkatest"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

// A gateway keeps its address and its directory from one process to the next.
type gateway struct {
	*clitest.Process
	address string
	start   func()
}

func startGateway(t *testing.T, dualctl clitest.Command) *gateway {
	port, err := sandbox.ReservePort(0)
	rig.Must(t, err)
	t.Cleanup(port.Release)
	g, dir := &gateway{address: port.Addr()}, t.TempDir()
	g.start = func() {
		p := dualctl.Start(t, "gateway", "--dir", dir, "--bind", g.address).Says("serving Kafka clients")
		g.Process = p
	}
	g.start()
	return g
}

// The steps share their clusters and their clients, since starting those takes longer than most of the steps.
func TestUnchangedClients(t *testing.T) {
	pair := harness.Start(t, kafkatest.Options{})
	var all apps
	for _, p := range programs(t, pair.A.ClassPath()) {
		rig.Must(t, pair.CreateTopic(p.name, partitions, nil))
		all = append(all, newApp(t, p))
	}
	wantExact := func(step string) {
		t.Helper()
		for _, a := range all {
			if err := a.Exact(); err != nil {
				t.Errorf("%s, %s: %v", step, a.name, err)
			}
			if seen := a.errors(); len(seen) > 0 {
				t.Errorf("%s, %s has seen errors: %q", step, a.name, seen)
			}
			t.Logf("%s, %s: %+v", step, a.name, a.Counts())
		}
	}

	first := startGateway(t, pair.Dualctl)
	old, stop := all.consume(first.address), all.produce(first.address)
	all.awaitFlowing()
	for _, fault := range []func() error{pair.A.Kill, pair.A.Restart, pair.B.Freeze, pair.B.Thaw} {
		rig.Must(t, fault())
		hold(t, all)
	}
	stop()
	all.awaitCommitted(pair.A.Addr())
	wantExact("outages")

	// The clients of the first gateway stay until it has gone, so each partition is handed over by the gateway's stop.
	second := startGateway(t, pair.Dualctl)
	consumers, stop := all.consume(second.address), all.produce(second.address)
	second.Until(func() error { return hasShares(second, all) })
	all.awaitFlowing()
	for _, a := range all {
		if seen := a.errors(); len(seen) > 0 {
			t.Errorf("%s has seen errors as its group grew: %q", a.name, seen)
		}
		a.processes = nil // those of the first gateway are about to lose their only broker
	}
	first.Signal(syscall.SIGTERM).Exits(0)
	for _, p := range old {
		p.Kill()
	}
	all.awaitFlowing()
	stop()
	all.awaitCommitted(pair.A.Addr())
	wantExact("a handover")

	crash := func(step string, kill func()) {
		stop := all.produce(second.address)
		all.awaitFlowing()
		kill()
		all.awaitFlowing()
		stop()
		all.awaitCommitted(pair.A.Addr())
		for _, a := range all {
			counts := a.Counts()
			t.Logf("%s, %s: %+v", step, a.name, counts)
			// All that earlier writers sent was committed before this one began.
			for _, id := range a.TakeRepeats() {
				if id.Writer != a.writers {
					t.Errorf("%s, %s: %s was committed, and came again", step, a.name, id)
				}
			}
			if counts.NeverSent > 0 {
				t.Errorf("%s, %s: %+v", step, a.name, counts)
			}
		}
	}
	crash("the gateway killed", func() {
		second.Kill()
		second.start()
	})
	crash("the client killed", func() {
		for _, p := range consumers {
			p.Kill()
		}
		consumers = all.consume(second.address)
	})
	for _, p := range consumers {
		p.Signal(syscall.SIGTERM)
	}
	for _, p := range consumers {
		p.Exits(0)
	}
	second.Signal(os.Interrupt).Exits(0)
}

// hold lets a fault last for longer than the groups take to fail over, and than clients take to commit.
func hold(t *testing.T, all apps) {
	t.Helper()
	for until := time.Now().Add(7 * time.Second); time.Now().Before(until); {
		all.awaitFlowing()
	}
	all.awaitFlowing()
}

// hasShares fails until a gateway has said that each group's member there was given partitions.
func hasShares(g *gateway, all apps) error {
	for _, a := range all {
		if !regexp.MustCompile(`rebalanced.* group=` + a.name + ` .*assigned=[1-9]`).MatchString(g.Stderr.String()) {
			return fmt.Errorf("%s has no partition yet", a.name)
		}
	}
	return nil
}
