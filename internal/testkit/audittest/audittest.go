// Package audittest lays out logs with holes, for the tests of audit and repair.
package audittest

import (
	"fmt"
	"log/slog"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/admin/audit"
	"github.com/dualkafka/dualkafka/internal/broker/sandbox"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// Topic is the topic of a Pair.
const Topic = "orders"

var stamped = regexp.MustCompile(`^([a-z])(\d+)(?:-(\d+))?(r?)(?:\+(\d+))?$`)

// Hour returns the time that many hours into 2020.
func Hour(n int) time.Time { return time.Date(2020, 1, 1, n, 0, 0, 0, time.UTC) }

// Messages returns the records that words stand for. "x3-5" is seqs 3 to 5 of writer x, whose timestamps are Hour(3)
// to Hour(5); "x3r" is a repaired copy; "x3+10" is ten hours younger. Any other word is an unstamped record.
func Messages(topic string, partition int32, words string) (messages []*kafka.Message) {
	at := kafka.TopicPartition{Topic: &topic, Partition: partition}
	for word := range strings.FieldsSeq(words) {
		m := stamped.FindStringSubmatch(word)
		if m == nil {
			messages = append(messages, &kafka.Message{TopicPartition: at, Value: []byte(word), Timestamp: Hour(0)})
			continue
		}
		number := func(group int) int { n, _ := strconv.Atoi(m[group]); return n }
		for seq := number(2); seq <= max(number(2), number(3)); seq++ {
			header := stamp.Stamp{Producer: stamp.ID(m[1][0]), Epoch: 1, Run: 1, Seq: uint64(seq)}.Append(nil)
			if m[4] != "" {
				header = append(header, ":r=0@gone"...)
			}
			messages = append(messages, &kafka.Message{
				TopicPartition: at, Value: fmt.Append(nil, m[1], seq), Timestamp: Hour(seq + number(5)),
				Headers: []kafka.Header{{Key: stamp.Header, Value: header}},
			})
		}
	}
	return messages
}

// Transact writes each group of records in a transaction, and aborts those that hold "abort".
func Transact(t *testing.T, addr, topic string, groups ...string) {
	producer, err := kafka.NewProducer(&kafka.ConfigMap{"bootstrap.servers": addr, "transactional.id": "t", "log_level": 0, "go.delivery.reports": false})
	rig.Must(t, err)
	defer producer.Close()
	ctx := rig.Context(t)
	rig.Must(t, producer.InitTransactions(ctx))
	for _, words := range groups {
		rig.Must(t, producer.BeginTransaction())
		reports := make(chan kafka.Event, 1)
		for _, m := range Messages(topic, 0, words) {
			rig.Must(t, producer.Produce(m, reports))
			rig.Must(t, (<-reports).(*kafka.Message).TopicPartition.Error)
		}
		if strings.Contains(words, "abort") {
			rig.Must(t, producer.AbortTransaction(ctx))
		} else {
			rig.Must(t, producer.CommitTransaction(ctx))
		}
	}
}

// Options returns those of an audit that does not wait for records in flight.
func Options(t testing.TB, a, b string) audit.Options {
	return audit.Options{
		A: cluster.At(a), B: cluster.At(b), Topics: []string{Topic}, Timeout: rig.Patience,
		Logger: slog.New(slog.NewTextHandler(rig.Output(t), nil)),
	}
}

// A Pair is two embedded clusters.
type Pair struct {
	A, B    *sandbox.Cluster
	Options audit.Options
	t       *testing.T
}

// NewPair starts a parallel test's clusters, with so many partitions of Topic each. With none there is no topic.
func NewPair(t *testing.T, a, b int32) *Pair {
	t.Parallel()
	start := func(partitions int32) *sandbox.Cluster {
		if partitions == 0 {
			return rig.Cluster(t, nil)
		}
		return rig.Cluster(t, map[string]int32{Topic: partitions})
	}
	p := &Pair{A: start(a), B: start(b), t: t}
	p.Options = Options(t, p.A.Addr(), p.B.Addr())
	return p
}

// Write appends the records of Messages to a partition.
func (p *Pair) Write(c *sandbox.Cluster, partition int32, words string) {
	p.t.Helper()
	rig.Write(p.t, c.Addr(), nil, Messages(Topic, partition, words)...)
}

// Want runs an audit, and requires these counts.
func (p *Pair) Want(want audit.Counts) audit.Report {
	p.t.Helper()
	report, err := audit.Run(rig.Context(p.t), p.Options)
	rig.Must(p.t, err)
	if report.Counts != want {
		p.t.Fatalf("got %+v, want %+v", report.Counts, want)
	}
	return report
}
