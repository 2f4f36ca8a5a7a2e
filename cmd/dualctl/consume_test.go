package main

import (
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/testkit/clitest"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// filledSite has the lines in both clusters, and a dualctl in the group "billing".
func filledSite(t *testing.T, lines []string) site {
	s := newSite(t)
	s.Reading(text(lines)).Run(t, 0, "produce")
	s.Command = s.With("DUALCTL_GROUP=billing")
	return s
}

func (s site) rest(t *testing.T) []string {
	t.Helper()
	s.Stdout = nil
	return s.Run(t, 0, "consume", "--until-end").Stdout.Lines()
}

func plainRecord(value string, headers ...kafka.Header) *kafka.Message {
	return &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: new("orders")}, Value: []byte(value), Headers: headers}
}

func TestJSONRoundTrip(t *testing.T) {
	s := newSite(t)
	record := `"key_base64":"/w==","value":null,"headers":[{"key":"h","value":""}],"timestamp":1798156800000`
	s.Reading("{"+record+"}").Run(t, 0, "produce", "--format", "json")
	p := s.Run(t, 0, "consume", "--until-end", "--format", "json").Prints(`"stamp":"1:\w{12}:1:\w{12}:1","cluster":"[ab]","offset":0,"late":false,"id":null,"writer_time_us":\d{16}\}$`)
	if !strings.HasPrefix(p.Stdout.String(), `{"topic":"orders","partition":0,`+record) {
		t.Errorf("the record came back as %s", p.Stdout.String())
	}
	s.Run(t, 0, "consume", "--until-end").Says(`--format json`)
}

func TestCountCommitsExactlyWhatWasPrinted(t *testing.T) {
	lines := numbered(1000)
	s := filledSite(t, lines)
	sameLines(t, s.Run(t, 0, "consume", "--count", "7").Stdout.Lines(), lines[:7])
	s.a.Kill()
	sameLines(t, s.Run(t, 0, "consume", "--count", "600").Stdout.Lines(), lines[7:607])
	sameLines(t, s.rest(t), lines[607:])
	sameLines(t, s.With("DUALCTL_GROUP=").Run(t, 0, "consume", "--until-end").Stdout.Lines(), lines)
}

func TestASignalCommitsWhatWasPrinted(t *testing.T) {
	s := filledSite(t, []string{"before"})
	s.Start(t, "consume").Prints(`^before$`).Signal(syscall.SIGTERM).Exits(0)
	s.Reading("after\n").Run(t, 0, "produce")
	sameLines(t, s.rest(t), []string{"after"})
}

func TestASignalStopsConsumeOnAFullPipe(t *testing.T) {
	lines := numbered(5000)
	s := filledSite(t, lines)
	r, w := clitest.Pipe(t)
	s.Stdout = w
	p := s.Start(t, "consume")
	clitest.AwaitFull(t, w)
	rig.Must(t, w.Close())
	p.Signal(os.Interrupt).Exits(0)
	var piped clitest.Transcript
	_, err := io.Copy(&piped, r)
	rig.Must(t, err)
	sameLines(t, slices.Concat(piped.Lines(), s.rest(t)), lines)
}

func TestAClosedPipeEndsConsumeQuietly(t *testing.T) {
	lines := numbered(100)
	s := filledSite(t, lines)
	r, w := clitest.Pipe(t)
	rig.Must(t, r.Close())
	s.Stdout = w
	if said := s.Run(t, 0, "consume").Stderr.String(); strings.Contains(said, "pipe") || strings.Contains(said, "dualctl:") {
		t.Errorf("it said %s", said)
	}
	sameLines(t, s.rest(t), lines)
}

func TestGapsAndLateRecords(t *testing.T) {
	s := newSite(t)
	s.Command = s.With("DUALCTL_CLUSTER_B=", "DUALCTL_GAP_TIMEOUT=50ms")
	write := func(seq string) {
		rig.Write(t, s.a.Addr(), nil, plainRecord(seq, kafka.Header{Key: stamp.Header, Value: []byte("1:9f2c41d07ab3:1:5be0c6a1d944:" + seq)}))
	}
	write("1")
	write("4")
	lenient, strict := s.Start(t, "consume", "--json"), s.Start(t, "consume", "--late", "drop", "--count", "3")
	for _, p := range []*clitest.Process{lenient, strict} {
		p.Says(`^gap: topic orders partition 0 stream 9f2c41d07ab3:1:5be0c6a1d944 seq 2-3$`)
	}
	write("2")
	write("5")
	lenient.Prints(`"value":"2".*"late":true`)
	sameLines(t, strict.Exits(0).Stdout.Lines(), []string{"1", "4", "5"})
}

func TestUnstampedRecords(t *testing.T) {
	s := newSite(t)
	rig.Write(t, s.a.Addr(), nil, plainRecord("in a"))
	rig.Write(t, s.b.Addr(), nil, plainRecord("in b"))
	for choice, want := range map[string][]string{"both": {"in a", "in b"}, "b": {"in b"}, "drop": nil} {
		got := s.Run(t, 0, "consume", "--until-end", "--unstamped", choice).Stdout.Lines()
		sameLines(t, slices.Sorted(slices.Values(got)), want)
	}
	s.Run(t, 1, "consume", "--until-end", "--unstamped", "fail").Says(`--unstamped`)
}

func TestFrom(t *testing.T) {
	s := newSite(t)
	s.Reading(`{"value":"old","timestamp":1577836800000}`+"\n"+`{"value":"new"}`).Run(t, 0, "produce", "--format", "json")
	for from, want := range map[string][]string{"latest": nil, "2020-01-01 01:00 +01:00": {"old", "new"}, "2020-01-01T00:00:01Z": {"new"}, "7d": {"new"}} {
		sameLines(t, s.Run(t, 0, "consume", "--until-end", "--from", from).Stdout.Lines(), want)
	}
}

func TestUntilEndNeedsACluster(t *testing.T) {
	s := newSite(t)
	s.killBoth()
	s.Run(t, 1, "consume", "--until-end").Says(`^dualctl: `)
}
