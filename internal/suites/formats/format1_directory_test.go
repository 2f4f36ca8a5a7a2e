package formats

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/fallback"
	"github.com/dualkafka/dualkafka/internal/broker/sandbox"
	"github.com/dualkafka/dualkafka/internal/store/directory"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// The records of testdata/format1/killed, as spell words them.
const (
	aside     = `aside/0 1:357a7ef77768:3:cdbb6014e62e:1 1767225600000 null "none has it"`
	asideForA = `aside-for-a/0 1:357a7ef77768:3:cdbb6014e62e:1 1767225600000 null "b has it"`
	asideForB = `aside-for-b/0 1:357a7ef77768:3:cdbb6014e62e:1 1767225600000 null "a has it"`
	a1        = `for-a/0 1:357a7ef77768:4:68de9c33476b:1 1767225600000 null "a1"`
	a2        = `for-a/0 1:357a7ef77768:5:c3abfe48c244:1 1767225600000 null "a2, only in the log"`
	b1        = `for-b/0 1:357a7ef77768:4:68de9c33476b:1 1767225600000 null "b1"`
	b2        = `for-b/0 1:357a7ef77768:4:68de9c33476b:2 1767225600000 null "b2"`
	b3        = `for-b/0 1:357a7ef77768:5:c3abfe48c244:1 1767225600000 null "b3, only in the log"`
	largeY    = `large/0 1:357a7ef77768:1:f98a408d2048:2 1767225600000 null 40000*y`
	largeZ    = `large/0 1:357a7ef77768:1:f98a408d2048:3 1767225600000 null 40000*z`
	refusedM  = `picky/0 1:357a7ef77768:4:68de9c33476b:1 1767225600000 null 300*m`
	refusedN  = `picky/0 1:357a7ef77768:4:68de9c33476b:2 1767225600000 null 3000*n`
	nulls     = `shapes/1 1:357a7ef77768:4:68de9c33476b:1 1767225600000 null null`
	empties   = `shapes/1 1:357a7ef77768:4:68de9c33476b:2 1767225600000 "" ""`
	binaries  = `shapes/1 1:357a7ef77768:4:68de9c33476b:3 1 "\xfe\x00" "\x00\xff\n" "null"=null ""="" "h"="\x80" "h"="é"`
	deadSmall = `small/0 1:357a7ef77768:4:68de9c33476b:1 1767225600000 null 300*d`
	deadAcked = `invalid/0 1:357a7ef77768:4:68de9c33476b:1 1767225600000 null "acknowledged"`
)

func spell(r fallback.Record, stampText string) string {
	quote := func(b []byte) string {
		if b == nil {
			return "null"
		} else if len(b) > 100 && strings.Trim(string(b), string(b[:1])) == "" {
			return fmt.Sprintf("%d*%s", len(b), b[:1])
		}
		return fmt.Sprintf("%q", b)
	}
	text := fmt.Sprintf("%s/%d %s %d %s %s", r.Topic, r.Partition, stampText, r.Timestamp.UnixMilli(), quote(r.Key), quote(r.Value))
	for _, h := range r.Headers {
		text += fmt.Sprintf(" %q=%s", h.Key, quote(h.Value))
	}
	return text
}

func deadLetters(t *testing.T, dir string) (letters []string) {
	rig.Must(t, fallback.DeadLetters(t.Context(), dir, fallback.Selection{}, func(l fallback.DeadLetter) error {
		letters = append(letters, fmt.Sprintf("%d %d %t %d %s", l.ID, l.Reasons, l.Acknowledged, l.Accepted.UnixMilli(), spell(l.Record, l.Stamp.String())))
		return nil
	}))
	return letters
}

func noDamage(t *testing.T, dir string) {
	if damage, err := fallback.Verify(t.Context(), dir); err != nil || len(damage) > 0 {
		t.Fatal(damage, err)
	}
}

// holds returns a cluster's records by topic and partition, each in order, less those that were sent again.
func (s site) holds(c *sandbox.Cluster, topics ...string) (records []string) {
	newRun := regexp.MustCompile(`:6:[0-9a-f]{12}:`)
	for _, topic := range topics {
		if !slices.ContainsFunc(c.Fake().PartitionInfos(topic), isWritten) {
			continue
		}
		messages := rig.Read(s.t, c.Addr(), topic)
		slices.SortStableFunc(messages, func(m, n *kafka.Message) int { return int(m.TopicPartition.Partition - n.TopicPartition.Partition) })
		for _, m := range messages {
			last := len(m.Headers) - 1
			same(s.t, "the last header", m.Headers[last].Key, stampKey)
			r := fallback.Record{Topic: topic, Partition: m.TopicPartition.Partition, Key: m.Key, Value: m.Value, Headers: m.Headers[:last], Timestamp: m.Timestamp}
			if text := spell(r, newRun.ReplaceAllString(string(m.Headers[last].Value), ":6:RUN:")); !slices.Contains(records, text) {
				records = append(records, text)
			}
		}
	}
	return records
}

func TestFormat1KilledDirectoryIsReadWhole(t *testing.T) {
	t.Parallel()
	dir := copyOf(t, 1, "killed")
	before := contents(t, dir)
	noDamage(t, dir)

	summary, err := fallback.Inspect(t.Context(), dir)
	rig.Must(t, err)
	same(t, "backlog", summary.Backlog, []uint64{12, 14})
	same(t, "only on disk, dead, given up", []uint64{summary.OnlyOnDisk, summary.DeadLetters, summary.GivenUp}, []uint64{11, 2, 1})
	status, err := directory.ReadStatus(t.Context(), dir)
	rig.Must(t, err)
	same(t, "status", fmt.Sprintln(status.Producer, status.Epoch, status.Clusters[0].ID, status.Clusters[1].ID, status.Lost, status.MayHaveLostMore),
		"357a7ef77768 5 east west 1 false\n")

	partitions, err := fallback.List(t.Context(), dir)
	rig.Must(t, err)
	var listed []string
	for _, p := range partitions {
		listed = append(listed, fmt.Sprintf("%s/%d %d %d %d %d", p.Topic, p.Partition, p.Backlog, p.OnlyOnDisk, p.SetAside, p.Oldest.UnixMilli()))
	}
	same(t, "backlog, only on disk, set aside, oldest", listed, []string{
		"aside/0 [1 1] 1 1 1798200058148",
		"aside-for-a/0 [1 0] 0 1 1798200058148",
		"aside-for-b/0 [0 1] 0 1 1798200058148",
		"for-a/0 [2 0] 0 0 1798200060669",
		"for-b/0 [1 3] 1 0 1798200060669",
		"large/0 [2 2] 2 0 1798200056696",
		"picky/0 [0 2] 2 0 1798200059643",
		"shapes/1 [3 3] 3 0 1798200061716",
		"unrouted/-1 [2 2] 2 0 1798200061716",
	})

	var exported []string
	var accepted time.Time
	rig.Must(t, fallback.Export(t.Context(), dir, nil, func(r fallback.Record) error {
		exported, accepted = append(exported, spell(r, r.Stamp.String())), r.Accepted
		return nil
	}))
	same(t, "export", exported, []string{
		aside, asideForA, asideForB, a1, a2, b1, b2, b3, largeY, largeZ, refusedM, refusedN, nulls, empties, binaries,
		`unrouted/-1  1767225600000 "k1" "routed by its key"`, `unrouted/1  1767225600000 null "asked for 1"`,
	})
	same(t, "when a chunk's second record was accepted", accepted.UnixMilli(), 1798200061716)
	same(t, "dead letters", deadLetters(t, dir), []string{"1 [10 10] false 1798200059494 " + deadSmall, "3 [10 87] true 1798200060669 " + deadAcked})
	same(t, "the files after reading", contents(t, dir), before)
}

func TestFormat1KilledDirectoryRefillsBothClusters(t *testing.T) {
	t.Parallel()
	s, dir := newSite(t), copyOf(t, 1, "killed")
	topics := []string{"aside", "aside-for-a", "aside-for-b", "drained", "for-a", "for-b", "given-up", "invalid", "large", "orders", "picky", "shapes", "small", "unrouted"}
	for _, topic := range topics {
		s.create(topic, 2, anySize, s.a)
		if topic == "picky" {
			s.create(topic, 2, 1000, s.b)
		} else {
			s.create(topic, 2, anySize, s.b)
		}
	}
	w := s.open(dir, dualwrite.Breaker)
	same(t, "epoch", w.Status().Epoch, 6)
	_, err := fallback.RetryDeadLetters(t.Context(), dir, fallback.Selection{IDs: []uint64{1, 3}})
	rig.Must(t, err)
	rig.Await(t, func() error {
		if c := w.Status().Clusters; c[0].Backlog+c[1].Backlog > 0 {
			return fmt.Errorf("still owed: %+v", c)
		}
		return nil
	})
	rig.Must(t, w.Close(rig.Context(t)))

	const routed, asked = `unrouted/1 1:357a7ef77768:6:RUN:1 1767225600000 "k1" "routed by its key"`, `unrouted/1 1:357a7ef77768:6:RUN:2 1767225600000 null "asked for 1"`
	same(t, "cluster a", s.holds(s.a, topics...), []string{aside, asideForA, a1, a2, b3, deadAcked, largeY, largeZ, nulls, empties, binaries, deadSmall, routed, asked})
	same(t, "cluster b", s.holds(s.b, topics...), []string{aside, asideForB, b1, b2, b3, deadAcked, largeY, largeZ, refusedM, nulls, empties, binaries, deadSmall, routed, asked})
	// Cluster a's reason for this one was stored with its queue.
	same(t, "dead letters", deadLetters(t, dir), []string{"4 [10 10] true 1798200059643 " + refusedN})
	noDamage(t, dir)
}

func TestFormat1SalvageKeepsAllOfAKilledDirectory(t *testing.T) {
	t.Parallel()
	dir := copyOf(t, 1, "killed")
	rig.Must(t, os.Remove(filepath.Join(dir, "fallback", "marker.format-version.000007.020")))
	r, err := fallback.Salvage(t.Context(), dir)
	if err != nil || r.Records != 17 || r.DeadLetters != 2 || len(r.Losses) > 0 || r.LostDeadLetters > 0 || r.MayHaveLostMore {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestFormat1WitnessShowsALostLog(t *testing.T) {
	t.Parallel()
	dir := copyOf(t, 1, "killed")
	rig.Must(t, os.Truncate(filepath.Join(dir, "fallback", "000038.log"), 0))
	if _, err := fallback.Inspect(t.Context(), dir); !errors.Is(err, fallback.ErrDamaged) {
		t.Errorf("got %v", err)
	}
}

func TestFormat1PartitionCountRoutesWithoutACluster(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.a.Kill()
	s.b.Kill()
	m := message("orders", kafka.PartitionAny, "new")
	m.Key = []byte("k1")
	r, err := s.open(copyOf(t, 1, "killed"), dualwrite.Journal).ProduceSync(rig.Context(t), m)
	rig.Must(t, err)
	same(t, "partition", r.Partition, 1)
	same(t, "stamp", r.Stamp, stamp.Stamp{Producer: 0x357a7ef77768, Epoch: 6, Run: r.Stamp.Run, Seq: 1})
}

func TestFormat1ClosedDirectoryRefillsItsOneCluster(t *testing.T) {
	t.Parallel()
	s, dir := newSite(t), copyOf(t, 1, "closed")
	noDamage(t, dir)
	summary, err := fallback.Inspect(t.Context(), dir)
	rig.Must(t, err)
	same(t, "backlog", summary.Backlog, []uint64{2})

	s.create("orders", 1, anySize, s.a)
	w, err := dualwrite.Open(dualwrite.Options{Dir: dir, A: config(s.a), Logger: s.logger()})
	rig.Must(t, err)
	rig.Must(t, errors.Join(w.Drain(rig.Context(t)), w.Close(rig.Context(t))))
	same(t, "epoch", w.Status().Epoch, 2)
	same(t, "cluster a", s.holds(s.a, "orders"), []string{
		`orders/0 1:505c23e60774:1:012580851293:1 1767225600000 null "one"`,
		`orders/0 1:505c23e60774:1:012580851293:2 1767225600000 null "two"`,
	})
}

func isWritten(p *kfake.PartitionInfo) bool { return p.HighWatermark > 0 }
