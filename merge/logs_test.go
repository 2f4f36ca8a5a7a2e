package merge_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/broker/sandbox"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/internal/testkit/scenario"
	"github.com/dualkafka/dualkafka/merge"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// span returns the line of one writer's records.
func span(writer string, first, last int) string {
	var words []string
	for seq := first; seq <= last; seq++ {
		words = append(words, fmt.Sprint(writer, ":", seq))
	}
	return strings.Join(words, " ")
}

// A restorable stage has a cluster a that keeps its data in a directory.
type restorable struct {
	*stage
	dir, backup string
}

func newRestorable(t *testing.T) *restorable {
	s := &restorable{stage: newStage(t, 1), dir: t.TempDir(), backup: t.TempDir()}
	s.reopen(map[string]int32{s.topic: 1}, func() {})
	return s
}

func (s *restorable) reopen(topics map[string]int32, meanwhile func()) {
	s.embedded[0].Close()
	meanwhile()
	port := int(netip.MustParseAddrPort(s.addrs[0]).Port())
	c, err := sandbox.Start(sandbox.Options{ID: "restorable", Port: port, Topics: topics, Extra: []kfake.Opt{kfake.DataDir(s.dir)}})
	rig.Must(s.t, err)
	s.embedded[0] = c
	s.t.Cleanup(c.Close)
}

func (s *restorable) backUp() {
	s.reopen(nil, func() { rig.Must(s.t, os.CopyFS(s.backup, os.DirFS(s.dir))) })
}

// restore brings a back with the backup and then the line, before any consumer can see it.
func (s *restorable) restore(line string) {
	s.reopen(nil, func() {
		s.dir = s.backup
		hidden, err := sandbox.Start(sandbox.Options{ID: "restorable", Extra: []kfake.Opt{kfake.DataDir(s.dir)}})
		rig.Must(s.t, err)
		defer hidden.Close()
		(&stage{t: s.t, topic: s.topic, addrs: [2]string{hidden.Addr()}}).write("a", line)
	})
}

func TestALogThatWentBackIsReadAgain(t *testing.T) {
	for name, test := range map[string]struct{ written, want string }{
		"shorter":           {span("p1", 21, 25), span("p1", 21, 25)},
		"as long":           {span("p1", 21, 30), span("p1", 21, 30)},
		"longer":            {span("p1", 21, 40), span("p1", 21, 40)},
		"ending in resends": {"q1:1 q1:2 " + span("p1", 11, 21), "q1:1 q1:2 p1:21"},
	} {
		prepare := func(t *testing.T) *restorable {
			s := newRestorable(t)
			s.write("ab", span("p1", 1, 10))
			s.backUp()
			s.write("ab", span("p1", 11, 20))
			return s
		}
		t.Run(name+", while stopped", func(t *testing.T) {
			s := prepare(t)
			s.want(span("p1", 1, 20))
			s.restore(test.written)
			s.want(test.want)
			s.want("")
		})
		t.Run(name+", while running", func(t *testing.T) {
			s := prepare(t)
			c := s.start()
			s.awaitCommit(0, 20)
			s.restore(test.written)
			c.await(span("p1", 1, 20) + " " + test.want)
		})
	}
}

func TestALogThatOnlyRestartedIsNotReadAgain(t *testing.T) {
	s := newRestorable(t)
	s.write("a", "w x")
	c := s.start()
	c.await("w x")
	s.backUp()
	s.write("a", "y")
	c.await("w x y")
	c.stop()
	s.want("")
}

func TestAGroupThatHasReadNothingNoticesARestore(t *testing.T) {
	s := newRestorable(t)
	s.write("a", "p1:1")
	s.backUp()
	s.write("a", "p1:2 p1:3")
	c := s.start(func(o *merge.Options) { o.From = merge.Latest() })
	rig.Await(t, func() error {
		if cp := s.checkpoint(1); cp.Lanes[0].Witness.Next != 3 {
			return fmt.Errorf("no witness in %+v", cp)
		}
		return nil
	})
	c.stop()
	s.restore("p1:4 p1:5 p1:6")
	s.want("p1:1 p1:4 p1:5 p1:6")
}

func TestARunOnOneClusterKeepsTheWitnessOfTheOther(t *testing.T) {
	s := newRestorable(t)
	s.backUp()
	s.write("ab", span("p1", 1, 5))
	s.want(span("p1", 1, 5))
	s.want("", func(o *merge.Options) { o.A, o.B = o.B, cluster.Config{} })
	s.restore(span("q1", 1, 5))
	s.want(span("q1", 1, 5))
}

func TestARestoreThatUndoesRetentionIsNoticed(t *testing.T) {
	s := newRestorable(t)
	s.write("ab", "p1:1")
	s.backUp()
	s.write("ab", "p1:2 p1:3")
	s.want("p1:1 p1:2 p1:3")
	rig.Must(t, s.embedded[0].Fake().DeleteRecords(s.topic, 0, 3))
	c := s.start()
	c.awaitStart()
	s.restore("q1:1 q1:2 p1:4")
	c.await("q1:1 q1:2 p1:4")
}

func TestACopyInAMissingHeadIsDeliveredHoweverOld(t *testing.T) {
	s := newStage(t, 1)
	s.write("ab", "p1:1 q1:2")
	c := s.start(untilEnd)
	rig.Must(t, c.wait())
	s.SetDown(0, true)
	r := scenario.Records([]string{"q1:1"})[0]
	rig.Write(t, s.addrs[1], nil, &kafka.Message{
		TopicPartition: kafka.TopicPartition{Topic: &s.topic}, Value: []byte(r.Word), Timestamp: time.Now().AddDate(0, -1, 0),
		Headers: []kafka.Header{{Key: stamp.Header, Value: fmt.Appendf(r.Header, ":r=0@%s", c.Status().Clusters[0].ID)}},
	})
	s.want("q1:1*")
}

// The consumer never sees a again, and the copies' sources are at offsets that it has finished.
func TestCopiesFromALogThatWentBackAreDelivered(t *testing.T) {
	s := newStage(t, 1)
	s.write("ab", "p1:1 p1:2 p1:5")
	c := s.start(untilEnd)
	rig.Must(t, c.wait())
	s.SetDown(0, true)
	copies := scenario.Records([]string{"p1:3", "p1:6", "q1:1"})
	for offset := range copies {
		copies[offset].Header = fmt.Appendf(copies[offset].Header, ":r=%d@%s", offset, c.Status().Clusters[0].ID)
	}
	s.Append(1, copies)
	s.want("p1:3* p1:6 q1:1")
}

func TestRetentionThatOvertakesARunningConsumerIsReported(t *testing.T) {
	s := newStage(t, 1)
	var log strings.Builder // the handler serialises its writes, and the consumer has ended when it is read
	c := s.start(func(o *merge.Options) { o.Logger = slog.New(slog.NewTextHandler(&log, nil)) })
	s.write("ab", "p1:1")
	for name := range s.addrs {
		s.awaitCommit(name, 1)
	}
	for name, cluster := range s.embedded {
		fetches := cluster.Fake().Fault(kfake.Fault{Keys: fetchKey, Err: errNotNow, Count: -1})
		rig.Must(t, fetches.Wait(rig.Context(t), 1))
		s.Append(name, scenario.Records(strings.Fields(span("q1", 1, 100)+" p1:2")))
		rig.Must(t, cluster.Fake().DeleteRecords(s.topic, 0, 101))
		fetches.Remove()
	}
	c.await("p1:1 p1:2")
	c.awaitStatus("100 offsets trimmed in each", func(s merge.Status) bool { return s.Clusters[0].Trimmed == 100 && s.Clusters[1].Trimmed == 100 })
	c.stop()
	if n := strings.Count(log.String(), "first_offset=1 last_offset=100"); n != 2 || strings.Contains(log.String(), "restore") {
		t.Errorf("the log is:\n%s", &log)
	}
}

func TestTransactionMarkersAreNeitherRetentionNorARestore(t *testing.T) {
	s := newStage(t, 1)
	producer, err := kafka.NewProducer(&kafka.ConfigMap{"bootstrap.servers": s.addrs[0], "transactional.id": "t", "go.delivery.reports": false})
	rig.Must(t, err)
	defer producer.Close()
	ctx := rig.Context(t)
	rig.Must(t, producer.InitTransactions(ctx))
	transact := func(word string, end func(context.Context) error) {
		rig.Must(t, producer.BeginTransaction())
		rig.Must(t, producer.Produce(&kafka.Message{TopicPartition: kafka.TopicPartition{Topic: &s.topic}, Value: []byte(word)}, nil))
		producer.Flush(int(rig.Patience.Milliseconds()))
		rig.Must(t, end(ctx))
	}
	transact("w", producer.CommitTransaction)
	transact("aborted", producer.AbortTransaction)
	s.want("w")
	transact("x", producer.CommitTransaction)
	c := s.start(untilEnd)
	if err := c.wait(); err != nil || fmt.Sprint(c.words) != "[x]" || c.Status().Clusters[0].Trimmed != 0 {
		t.Fatalf("%v, %v, %+v", err, c.words, c.Status())
	}
}
