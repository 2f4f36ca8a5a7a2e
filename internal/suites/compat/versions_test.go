//go:build versions

package compat

import (
	"errors"
	"flag"
	"strings"
	"testing"

	"github.com/dualkafka/dualkafka/internal/testkit/clitest"
	"github.com/dualkafka/dualkafka/internal/testkit/harness"
	"github.com/dualkafka/dualkafka/internal/testkit/kafkatest"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

var versions = flag.String("versions", "3.6.2", "the older versions of Kafka, with spaces between; each is before 4.0")

// A pair is the older cluster, a, and the current one, b.
type pair struct {
	harness.Pair
	older string // the version of a
}

func TestAnOlderKafkaBesideTheCurrentOne(t *testing.T) {
	for _, version := range strings.Fields(*versions) {
		t.Run(version, func(t *testing.T) {
			p := pair{older: version, Pair: harness.Start(t, kafkatest.Options{
				VersionA: version, Environment: map[string]string{"KAFKA_AUTO_CREATE_TOPICS_ENABLE": "false"},
			})}
			t.Run("settings", p.copySettings)
			t.Run("many writers", p.outgrowACommit)
			t.Run("outages and repair", p.playOutages)
			t.Run("replicas", p.copyReplicas)
		})
	}
}

// fit waits for check to pass, since a broker can hear of a new topic a moment after its controller.
func (p pair) fit(t *testing.T, topic string) (report *clitest.Process) {
	t.Helper()
	rig.Await(t, func() error {
		report = p.Dualctl.Start(t, "check", "-t", topic).Prints(`\A(fit|NOT FIT): [\s\S]*^topics: `)
		if text := report.Stdout.String(); !strings.HasPrefix(text, "fit") {
			return errors.New(text)
		}
		return nil
	})
	return report.Exits(0)
}

// takesRecords requires that a record reaches both clusters.
func (p pair) takesRecords(t *testing.T, topic string) {
	t.Helper()
	p.Dualctl.Reading("one\n").Run(t, 0, "produce", "-t", topic, "--dir", t.TempDir(), "--drain-timeout", "1m")
	p.Dualctl.Run(t, 0, "audit", "-t", topic, "--settle", "0s", "--json").Prints(`"both":1,"only_a":0,"only_b":0`)
}

func (p pair) copySettings(t *testing.T) {
	p.Dualctl.Run(t, 0, "topic", "create", "-t", "stock")
	p.fit(t, "stock").Prints(`^warning: topic stock: message.timestamp.after.max.ms: 9223372036854775807 on a, 3600000 on b\n.*\n.*after.max.ms=3600000`)

	rig.Must(t, p.A.CreateTopic("older", 2, map[string]string{
		"retention.ms": "86400000", "message.format.version": "1.1", "message.timestamp.difference.max.ms": "7200000",
		"leader.replication.throttled.replicas": "0:1",
	}))
	p.Dualctl.Run(t, 0, "topic", "create", "-t", "older").Prints(`b +2 +created$`).
		Says(`message.format.version=1.1.* is left out`).Says(`is set as message.timestamp.after.max.ms=7200000,message.timestamp.before.max.ms=7200000`)
	p.fit(t, "older").Prints(`before.max.ms: 7200000 on a, 7200000 on b$`)
	p.takesRecords(t, "older")

	rig.Must(t, p.B.CreateTopic("newer", 2, map[string]string{
		"min.insync.replicas": "2", "compression.gzip.level": "1",
		"message.timestamp.before.max.ms": "7200000", "message.timestamp.after.max.ms": "7200000",
	}))
	p.Dualctl.Run(t, 0, "topic", "create", "-t", "newer").Prints(`a +2 +created$`)
	p.fit(t, "newer").Prints(`before.max.ms: 7200000 on a, 7200000 on b$`)
	p.takesRecords(t, "newer")

	if p.older >= "3.7" { // It does not wait for replicas that a topic lacks.
		p.Dualctl.Run(t, 0, "topic", "create", "-t", "newer", "--config", "min.insync.replicas=2")
		return
	}
	p.Dualctl.Run(t, 1, "topic", "create", "-t", "useless", "--config", "min.insync.replicas=2").Prints(`a +- +failed: .*takes no record`).Prints(`b +1 +created$`)
	rig.Must(t, p.A.CreateTopic("useless", 1, map[string]string{"min.insync.replicas": "2"}))
	p.Dualctl.Run(t, 3, "check", "-t", "useless").Prints(`^NOT FIT: 1 problem`).Prints(`^problem: topic useless: min.insync.replicas: .*\n.*\n  fix: on cluster a,`)
}

// copyReplicas comes last, since it leaves a with two brokers.
func (p pair) copyReplicas(t *testing.T) {
	rig.Must(t, p.A.StartSecondBroker())
	rig.Must(t, p.B.CreateTopic("durable", 1, map[string]string{"min.insync.replicas": "2"}))
	p.Dualctl.Run(t, 0, "topic", "create", "-t", "durable")
	p.fit(t, "durable").Prints(`replication.factor: 2 on a, 1 on b$`)
	p.takesRecords(t, "durable")
}
