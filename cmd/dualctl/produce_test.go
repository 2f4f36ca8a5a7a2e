package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/dualkafka/dualkafka/fallback"
	"github.com/dualkafka/dualkafka/internal/broker/sandbox"
	"github.com/dualkafka/dualkafka/internal/testkit/clitest"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

type produceReport struct {
	Lines, Safe, Refused int
	Backlog              map[string]int
}

// startOnPipe starts a command whose input stays open.
func startOnPipe(t *testing.T, cmd clitest.Command, args ...string) (*clitest.Process, io.WriteCloser) {
	r, w := clitest.Pipe(t)
	cmd.Stdin = r
	p := cmd.Start(t, args...)
	rig.Must(t, r.Close())
	return p, w
}

func feed(t *testing.T, to io.Writer, lines ...string) {
	t.Helper()
	_, err := io.WriteString(to, text(lines))
	rig.Must(t, err)
}

func TestEveryStrategyFillsBothClusters(t *testing.T) {
	for _, strategy := range []string{"breaker", "journal", "spool", "block", "drop"} {
		t.Run(strategy, func(t *testing.T) {
			s, lines := newSite(t), numbered(1000)
			rig.Must(t, os.WriteFile(filepath.Join(s.Dir, "orders.txt"), []byte(text(lines)), 0o600))
			p := s.Run(t, 0, "produce", "--strategy", strategy, "--spill-after", "1m", "--drain-timeout", "1m", "orders.txt").Says(`^1,000 records safe$`)
			sameLines(t, p.Stdout.Lines(), nil)
			s.bothHold(t, lines)
		})
	}
}

func TestOneClusterIsNoted(t *testing.T) {
	s := newSite(t)
	s.With("DUALCTL_CLUSTER_B=").Reading("x\n").Run(t, 0, "produce", "--receipts", "--ack", "cluster").
		Says(`there is one cluster`).Prints(`"safe":\["a"`)
}

func TestReceiptsComeWhileTheInputIsOpen(t *testing.T) {
	s := newSite(t)
	p, input := startOnPipe(t, s.Command, "produce", "--receipts", "--ack", "all", "--spill-after", "1m")
	feed(t, input, "first")
	p.Prints(`^\{"line":1,"partition":0,"stamp":"1:\w{12}:1:\w{12}:1","safe":\["a","b"\]\}$`)
	s.Run(t, 1, "produce").Says(`in use by another writer`)
	p.Signal(os.Interrupt).Exits(0).Says(`stopped after line 1`)
}

func TestBadLinesAreNamedAndTheRestWritten(t *testing.T) {
	s := newSite(t)
	lines := []string{
		`{"topic":"orders","value":"one"}`, `{"id":7}`, `{"value":"lost"}`,
		`{"topic":"orders","value":"` + strings.Repeat("x", 2<<20) + `"}`, `{"topic":"orders","value":"two"}`,
	}
	s.With("DUALCTL_TOPIC=").Reading(text(lines)).Run(t, 2, "produce", "--format", "json", "--receipts").
		Says(`^line 2: .*--format text`).Says(`^line 3: .*--topic`).Says(`^line 4: record too large`).
		Prints(`^\{"line":2,"error":".+"\}$`).Prints(`^\{"line":4,"error":"record too large`)
	s.bothHold(t, []string{"one", "two"})
	s.Reading(lines[3]).Run(t, 1, "produce").Says(`1 record refused`)
}

func TestAJSONRecordWithoutAPartitionIsRouted(t *testing.T) {
	s := newSite(t)
	s.Run(t, 0, "topic", "create", "-t", "wide", "--partitions", "4")
	var lines []string
	for key := range 40 {
		lines = append(lines, fmt.Sprintf(`{"key":"%d"}`, key))
	}
	s.Reading(text(lines)).Run(t, 0, "produce", "-t", "wide", "--format", "json", "--receipts", "--ack", "cluster").Prints(`"partition":3,`)
}

func TestADeadLetterExitsWith1(t *testing.T) {
	for _, strategy := range []string{"breaker", "journal"} { // Under journal the receipt comes before the refusal.
		t.Run(strategy, func(t *testing.T) {
			s := newSite(t)
			s.Run(t, 0, "topic", "create", "-t", "small", "--config", "max.message.bytes=1000")
			rig.HideSettings(s.a, s.b)
			s.Reading(strings.Repeat("x", 5000)).Run(t, 1, "produce", "-t", "small", "--strategy", strategy, "--drain-timeout", "1m").
				Says(`refused for good`).Says(`1 dead letter kept in`)
			s.Reading("fits\n").Run(t, 0, "produce", "-t", "small")
		})
	}
}

func TestProduceEndsWithNoCluster(t *testing.T) {
	for args, code := range map[string]int{
		"--strategy breaker": 0, "--strategy journal": 0, "--strategy spool": 0,
		"--ack cluster": 1, "--strategy block": 1, "--strategy drop --max-memory 64KiB": 1,
	} {
		t.Run(args, func(t *testing.T) {
			s, lines := newSite(t), numbered(2000)
			s.killBoth()
			p := s.Reading(text(lines)).Run(t, code, strings.Fields("produce --json --drain-timeout 100ms "+args)...)
			report := decode[produceReport](t, p.Stdout.String())
			if code == 1 {
				if report.Refused != len(lines) {
					t.Errorf("got %+v, but no record is safe", report)
				}
				return
			}
			p.Says(`2,000 in no cluster`).Says(`dualctl fallback replay --dir`)
			s.restartBoth(t)
			s.Run(t, 0, "fallback", "replay")
			s.bothHold(t, lines)
		})
	}
}

func TestWhatSpoolSetAsideIsNotWaitedFor(t *testing.T) {
	s := newSite(t)
	s.Reading("known\n").Run(t, 0, "produce")
	s.b.Kill()
	s.Reading("aside\n").Run(t, 0, "produce", "--strategy", "spool", "--drain-timeout", "1h").Says(`1 record for cluster b`)
}

func TestASignalStopsAFullWriter(t *testing.T) {
	s := newSite(t)
	s.killBoth()
	p := s.Reading(text(numbered(5000))).Start(t, "produce", "--strategy", "block", "--max-memory", "64KiB", "--json")
	p.Says(`the writer is full`).Signal(syscall.SIGTERM).Exits(1)
	if report := decode[produceReport](t, p.Stdout.String()); report.Safe != 0 || report.Refused != report.Lines {
		t.Errorf("got %+v, but every line that was read is unconfirmed", report)
	}
}

func TestASignalMakesRecordsSafe(t *testing.T) {
	s := newSite(t)
	s.b.Freeze()
	p, input := startOnPipe(t, s.Command, "produce", "--receipts", "--spill-after", "1h")
	feed(t, input, "only in memory for b")
	p.Prints(`"line":1,`).Signal(syscall.SIGTERM).Exits(0)
	summary, err := fallback.Inspect(t.Context(), s.dir)
	if err != nil || summary.Backlog[1] != 1 {
		t.Errorf("the directory has %+v (%v), and should owe b the record", summary, err)
	}
}

func TestUnreadReceipts(t *testing.T) {
	start := func(t *testing.T) (p *clitest.Process, r, w *os.File) {
		s := newSite(t)
		r, w = clitest.Pipe(t)
		s.Stdout = w
		return s.Reading(text(numbered(5000))).Start(t, "produce", "--receipts"), r, w
	}
	t.Run("full pipe", func(t *testing.T) {
		p, _, w := start(t)
		clitest.AwaitFull(t, w)
		p.Signal(os.Interrupt).Exits(1).Says(`not every receipt was printed`)
	})
	t.Run("closed pipe", func(t *testing.T) {
		p, r, _ := start(t)
		rig.Must(t, r.Close())
		p.Exits(1).Says(`not every receipt was printed`)
	})
}

func TestTwinsAreNoticedAfterTheStart(t *testing.T) {
	s := newSite(t)
	for _, c := range []**sandbox.Cluster{&s.a, &s.b} {
		twin, err := sandbox.Start(sandbox.Options{ID: "twin", Topics: map[string]int32{"orders": 1}})
		rig.Must(t, err)
		t.Cleanup(twin.Close)
		*c = twin
	}
	s.Command = s.With("DUALCTL_CLUSTER_A="+s.a.Addr(), "DUALCTL_CLUSTER_B="+s.b.Addr())
	s.b.Kill()
	producer, input := startOnPipe(t, s.Command, "produce", "--receipts")
	feed(t, input, "x")
	producer.Prints(`"line":1,`)
	consumer := s.Start(t, "consume").Prints(`^x$`)
	rig.Must(t, s.b.Restart())
	producer.Exits(2).Says(`^dualctl: .*same cluster`)
	consumer.Exits(2).Says(`^dualctl: .*same cluster`)
	s.Run(t, 2, "topic", "create").Says(`same cluster`)
}
