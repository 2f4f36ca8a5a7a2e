//go:build kafka

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/testkit/clitest"
	"github.com/dualkafka/dualkafka/internal/testkit/harness"
	"github.com/dualkafka/dualkafka/internal/testkit/judge"
	"github.com/dualkafka/dualkafka/internal/testkit/kafkatest"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

const (
	leastLines = 200_000
	// supply lasts for over eight minutes of faults.
	supply = 1_000_000
	// stretch is how many records go through each state. They take longer to send than SpillAfter.
	stretch = 5000
)

// A stream is a file on its way through dualctl produce and dualctl consume, and the ledger that watches both.
type stream struct {
	t       *testing.T
	dualctl clitest.Command
	input   pacer
	ledger  judge.Ledger

	producer  *clitest.Process
	stdin     *os.File
	stopInput func()
	firstLine int // the index of the producer's line 1
	receipts  int // how many of its receipts have been checked
	onDisk    int // how many receipts, of all producers, named only the fallback

	consumer *clitest.Process
	records  int // how many of its records have been checked
}

func TestAFileComesOutWhole(t *testing.T) {
	kafka := harness.Start(t, kafkatest.Options{})
	s := &stream{t: t, dualctl: kafka.Dualctl.With("DUALCTL_TOPIC=source"), input: pacer{lines: goSource(t, supply)}}
	s.dualctl.Patience = patience
	s.dualctl.Run(t, 0, "topic", "create", "--partitions", "3", "--config", "retention.ms=86400000").Prints(`b +3 +created`)
	s.startConsumer()
	s.startProducer()
	s.flows("healthy")

	rig.Must(t, kafka.A.Kill())
	s.flows("A is dead")
	s.restartConsumer()
	s.flows("A is dead, and the consumer has restarted")
	rig.Must(t, kafka.A.Restart())
	s.flows("A is back")

	rig.Must(t, kafka.B.Freeze())
	s.flows("B is frozen")
	s.restartConsumer()
	s.flows("B is frozen, and the consumer has restarted")
	rig.Must(t, kafka.B.Thaw())
	s.flows("B is thawed")

	rig.Must(t, kafka.Down())
	s.spills()
	rig.Must(t, kafka.Up())
	s.flows("both are back")

	s.finishProducer(leastLines)
	for _, c := range kafka.Clusters() {
		s.isComplete(c)
	}

	s.startProducer()
	s.flows("a second writer")
	s.killProducer()
	s.startProducer()
	s.flows("kill -9 with both clusters up")
	s.restartConsumer()

	rig.Must(t, kafka.Down())
	s.spills()
	s.killProducer()
	s.startProducer()
	s.spills()
	rig.Must(t, kafka.Up())
	s.flows("kill -9 with both clusters dead")
	s.finishProducer(0)

	// The last run reads both clusters to their ends, where a repeat could still be waiting.
	s.stopConsumer()
	s.startConsumer("--until-end")
	s.consumer.Exits(0)
	counts := s.check()
	t.Logf("%+v", counts)
	rig.Must(t, s.ledger.Exact())
	if counts.Acknowledged < leastLines {
		t.Errorf("only %d lines were acknowledged", counts.Acknowledged)
	}
}

func (s *stream) startProducer() {
	r, w := clitest.Pipe(s.t)
	cmd := s.dualctl
	cmd.Stdin = r
	s.producer = cmd.Start(s.t, "produce", "--dir", "writer", "--receipts", "--drain-timeout", "5m")
	rig.Must(s.t, r.Close())
	s.stdin, s.firstLine, s.receipts = w, s.input.next, 0
	stop := s.input.start(w)
	s.stopInput = stop
	s.t.Cleanup(func() {
		_ = w.Close() // It frees a write that is blocked.
		stop()
	})
}

func (s *stream) killProducer() {
	s.producer.Kill()
	s.stopInput()
	s.check()
}

// finishProducer sends, at full speed, whatever is left of the first lines, and ends the input.
func (s *stream) finishProducer(lines int) {
	s.stopInput()
	rig.Must(s.t, errors.Join(s.stdin.SetWriteDeadline(time.Now().Add(patience)), s.input.write(s.stdin, lines), s.stdin.Close()))
	s.producer.Exits(0)
	s.check()
	if s.receipts != s.input.next-s.firstLine {
		s.t.Fatalf("%d lines got %d receipts", s.input.next-s.firstLine, s.receipts)
	}
}

func (s *stream) startConsumer(flags ...string) {
	// A broker that starts a little after the other must not be taken for one that has nothing to add.
	flags = append([]string{"consume", "--group", "reader", "--format", "json", "--gap-timeout", "2m"}, flags...)
	s.consumer, s.records = s.dualctl.Start(s.t, flags...), 0
}

func (s *stream) stopConsumer() {
	s.consumer.Signal(syscall.SIGTERM).Exits(0)
	s.check()
}

func (s *stream) restartConsumer() {
	s.stopConsumer()
	s.startConsumer()
}

// flows waits until the consumer is a stretch past all that has been acknowledged so far.
func (s *stream) flows(state string) {
	goal := s.check().Acknowledged + stretch
	began := time.Now()
	s.consumer.Until(func() error {
		if counts := s.check(); counts.Delivered < goal {
			return fmt.Errorf("%s: the stream stands at %+v", state, counts)
		}
		return nil
	})
	// These include the start of a process, and the polling of its output: the demo's figures are the exact ones.
	pauses := s.ledger.Pauses(began, time.Now())
	s.t.Logf("%s: longest pause in receipts %v, in delivery %v", state, pauses.Receipts.Round(time.Millisecond), pauses.Delivery.Round(time.Millisecond))
}

// spills waits for a stretch of receipts that only the disk can have given.
func (s *stream) spills() {
	s.check()
	goal := s.onDisk + stretch
	s.producer.Until(func() error {
		s.check()
		if s.onDisk < goal {
			return errors.New("receipts do not come from the fallback")
		}
		return nil
	})
}

// check tells the ledger of the receipts and records printed since it was last called.
func (s *stream) check() judge.Counts {
	now := time.Now()
	for _, line := range s.producer.Stdout.LinesFrom(s.receipts) {
		s.receipts++
		var receipt struct {
			Line      int
			Partition int32
			Safe      []string
		}
		if err := json.Unmarshal([]byte(line), &receipt); err != nil || len(receipt.Safe) == 0 {
			s.t.Fatalf("the receipt %s is not of a safe record (%v)", line, err)
		}
		if slices.Equal(receipt.Safe, []string{"fallback"}) {
			s.onDisk++
		}
		id := judge.ID{Partition: receipt.Partition, Ordinal: uint64(s.firstLine + receipt.Line - 1)}
		s.ledger.Sent(id)
		s.ledger.Acknowledged(id, now)
	}
	for _, line := range s.consumer.Stdout.LinesFrom(s.records) {
		s.records++
		var record struct {
			Partition int32
			Value     string
			Late      bool
		}
		rig.Must(s.t, json.Unmarshal([]byte(line), &record))
		id := judge.ID{Partition: record.Partition, Ordinal: uint64(s.indexOf(record.Value))}
		s.ledger.Sent(id) // It is a line of the file, whether or not its receipt was printed before a kill.
		s.ledger.Delivered(id, now, record.Late)
	}
	return s.ledger.Counts()
}

// indexOf finds a value in the file.
func (s *stream) indexOf(value string) int {
	number, _, _ := strings.Cut(value, " ")
	index, err := strconv.Atoi(number)
	if err != nil || index < 0 || index >= len(s.input.lines) || s.input.lines[index] != value {
		s.t.Fatalf("%.200q is no line of the file", value)
	}
	return index
}

// isComplete checks with kcat that a cluster has every line sent so far.
func (s *stream) isComplete(c *kafkatest.Cluster) {
	kcat := clitest.Command{Path: "kcat", Patience: patience}
	missing := slices.Repeat([]bool{true}, s.input.next)
	copies := kcat.Run(s.t, 0, "-b", c.Addr(), "-C", "-t", "source", "-e", "-q").Stdout.Lines()
	for _, value := range copies {
		missing[s.indexOf(value)] = false
	}
	if index := slices.Index(missing, true); index >= 0 {
		s.t.Fatalf("%s lacks line %d", c.Name(), index)
	}
	s.t.Logf("%s has all %d lines, in %d records", c.Name(), len(missing), len(copies))
}
