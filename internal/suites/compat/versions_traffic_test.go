//go:build versions

package compat

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/testkit/clitest"
	"github.com/dualkafka/dualkafka/internal/testkit/harness"
	"github.com/dualkafka/dualkafka/internal/testkit/judge"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

const (
	width   = 4
	stretch = 400 // records in each state
)

// A traffic is numbered records on their way from one writer to the members of a group.
type traffic struct {
	*harness.Group
	t        *testing.T
	dualctl  clitest.Command
	producer *clitest.Process
	input    *os.File
	sent     int
	members  []*harness.Member // all that were ever started
}

func (p pair) playOutages(t *testing.T) {
	s := &traffic{t: t, dualctl: p.Dualctl.With("DUALCTL_TOPIC=orders", "DUALCTL_SETTLE=0s")}
	s.Group = harness.NewTraffic(t, width, "orders").NewGroup("billing", p.Addrs())
	s.Apart, s.Flags = true, []string{"--gap-timeout", "2m"}
	s.dualctl.Run(t, 0, "topic", "create", "--partitions", strconv.Itoa(width), "--config", "retention.ms=86400000")
	p.fit(t, "orders")
	writer := s.dualctl
	writer.Stdin, s.input = clitest.Pipe(t)
	s.producer = writer.Start(t, "produce", "--dir", "writer", "--format", "json", "--receipts", "--drain-timeout", "1m")

	first := s.join("--instance-id", "first")
	s.flows()
	second := s.join()
	for second.Stdout.String() == "" && s.sent < 500*stretch {
		s.flows()
	}
	second.Prints(`"value"`)
	rig.Await(t, func() error { // The second member delivers once a has rebalanced, which b may not have yet.
		text := s.dualctl.Run(t, 0, "group", "describe", "--group", "billing").Stdout.String()
		if !strings.Contains(text, "\ncluster a: 2 members\ncluster b: 2 members\n") {
			return errors.New(text)
		}
		return nil
	})

	rig.Must(t, p.B.Kill())
	s.flows()
	s.Stop(second) // The older cluster alone has to hand its partitions over.
	s.flows()
	rig.Must(t, p.B.Restart())
	s.flows()
	rig.Must(t, p.A.Kill())
	s.flows()
	rig.Must(t, p.B.Kill())
	s.send()
	rig.Must(t, p.Up())
	s.flows()
	rig.Must(t, s.input.Close())
	s.producer.Exits(0)
	s.Stop(first)
	whole := fmt.Sprintf(`"both":%d,"only_a":0,"only_b":0`, s.sent)
	s.dualctl.Run(t, 0, "audit", "--json").Prints(whole)

	// Each cluster loses the topic in turn, and the runbook gives it back.
	for _, c := range p.Clusters() {
		rig.Must(t, c.DeleteTopic("orders"))
		s.dualctl.Run(t, 3, "check").Prints(`^problem: topic orders: exists: `)
		s.dualctl.Run(t, 0, "topic", "create").Prints(`4 +created$`)
		p.fit(t, "orders")
		s.dualctl.Run(t, 3, "audit")
		s.dualctl.Run(t, 0, "repair", "--execute")
		s.dualctl.Run(t, 0, "audit", "--json").Prints(whole)
		s.join("--instance-id", "first", "--until-end").Exits(0) // The other cluster still has the group's checkpoints.
		rig.Must(t, s.exact())
	}
}

func (s *traffic) join(flags ...string) *harness.Member {
	member := s.Launch(s.dualctl, "member", flags...)
	s.members = append(s.members, member)
	return member
}

// send writes a stretch of records, and waits for their receipts.
func (s *traffic) send() {
	s.t.Helper()
	for range stretch {
		id := judge.ID{Partition: int32(s.sent % width), Ordinal: uint64(s.sent)}
		s.Sent(id)
		_, err := fmt.Fprintf(s.input, `{"partition":%d,"value":"%s"}`+"\n", id.Partition, id)
		rig.Must(s.t, err)
		s.sent++
	}
	s.producer.Until(func() error {
		if n := len(s.producer.Stdout.Lines()); n < s.sent {
			return fmt.Errorf("%d records have %d receipts", s.sent, n)
		}
		return nil
	})
}

// flows sends a stretch, and waits until the group has printed all that was sent.
func (s *traffic) flows() {
	s.t.Helper()
	s.send()
	s.producer.Until(s.exact)
}

// exact fails unless the members have printed all that was sent, once and in order. Within a stretch a partition can
// only go to a newer member, so reading the older ones first keeps the order of delivery.
func (s *traffic) exact() error {
	for _, member := range s.members {
		s.Read(member)
	}
	return s.Exact()
}

// outgrowACommit has a group read more writers' records than a commit can name, and none again from their second copies.
func (p pair) outgrowACommit(t *testing.T) {
	const writers = 300
	topic := "many"
	var messages []*kafka.Message
	for n := range writers {
		header := stamp.Stamp{Producer: stamp.ID(n + 1), Epoch: 1, Run: stamp.ID(n + 1), Seq: 1}.Append(nil)
		messages = append(messages, &kafka.Message{
			TopicPartition: kafka.TopicPartition{Topic: &topic}, Value: []byte("one"), Headers: []kafka.Header{{Key: stamp.Header, Value: header}},
		})
	}
	rig.Must(t, p.CreateTopic(topic, 1, nil))
	consume := []string{"consume", "-t", topic, "--group", "many", "--until-end"}
	rig.Write(t, p.B.Addr(), nil, messages...)
	if got := len(p.Dualctl.Run(t, 0, consume...).Stdout.Lines()); got != writers {
		t.Fatalf("got %d records, want %d", got, writers)
	}
	rig.Write(t, p.A.Addr(), nil, messages...)
	if got := len(p.Dualctl.Run(t, 0, consume...).Stdout.Lines()); got > 0 {
		t.Errorf("%d records came again", got)
	}
	if len(rig.Read(t, p.A.Addr(), checkpoint.CompanionTopic)) == 0 {
		t.Error("the older cluster's companion topic is empty")
	}
}
