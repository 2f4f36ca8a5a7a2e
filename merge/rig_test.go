package merge_test

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/broker/sandbox"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/internal/testkit/scenario"
	"github.com/dualkafka/dualkafka/merge"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

func TestMain(m *testing.M) {
	// These tests mostly wait for brokers, so more run at once than there are cores. The command line still wins.
	_ = flag.Set("test.parallel", "8")
	m.Run()
}

// A stage is two clusters with a topic, written with a plain producer and read by one group.
type stage struct {
	t       *testing.T
	addrs   [2]string
	topic   string
	setDown func(c int, down bool)
	// embedded is nil on Apache Kafka.
	embedded [2]*sandbox.Cluster
	// goneTime, if set, is how soon its consumers drop a deleted topic.
	goneTime time.Duration
}

func newStage(t *testing.T, partitions int32) *stage {
	t.Helper()
	t.Parallel()
	s := &stage{t: t, topic: "orders"}
	for c := range s.addrs {
		s.embedded[c] = rig.Cluster(t, map[string]int32{s.topic: partitions})
		s.addrs[c] = s.embedded[c].Addr()
	}
	s.setDown = func(c int, down bool) {
		if down {
			s.embedded[c].Kill()
		} else {
			rig.Must(t, s.embedded[c].Restart())
		}
	}
	return s
}

func (s *stage) SetDown(c int, down bool) { s.setDown(c, down) }

func (s *stage) Append(c int, records []scenario.Record) { s.appendTo(c, 0, records) }

func (s *stage) appendTo(c int, partition int32, records []scenario.Record) {
	s.t.Helper()
	messages := make([]*kafka.Message, len(records))
	for i, r := range records {
		messages[i] = &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: &s.topic, Partition: partition}, Value: []byte(r.Word)}
		if r.Header != nil {
			messages[i].Headers = []kafka.Header{{Key: stamp.Header, Value: r.Header}}
		}
	}
	rig.Write(s.t, s.addrs[c], nil, messages...)
}

// write appends the records of a scenario's line to partition 0 of the clusters named.
func (s *stage) write(clusters, line string) {
	s.t.Helper()
	for _, name := range clusters {
		s.Append(int(name-'a'), scenario.Records(strings.Fields(line)))
	}
}

func (s *stage) options(adjust ...func(*merge.Options)) merge.Options {
	opts := merge.Options{
		A: cluster.At(s.addrs[0]), B: cluster.At(s.addrs[1]), Topics: []string{s.topic}, Group: "group-of-" + s.topic,
		Logger: slog.New(slog.NewTextHandler(rig.Output(s.t), nil)),
	}
	for _, f := range adjust {
		f(&opts)
	}
	return opts
}

func untilEnd(o *merge.Options) { o.UntilEnd = true }

func (s *stage) Consume(flags map[string]string) (words []string, gap bool) {
	c := s.start(untilEnd, func(o *merge.Options) {
		o.OrderWait = rig.Patience // the end cuts it short
		if text, ok := flags["--late"]; ok {
			rig.Must(s.t, o.Late.UnmarshalText([]byte(text)))
		}
		if text, ok := flags["--unstamped"]; ok {
			rig.Must(s.t, o.Unstamped.UnmarshalText([]byte(text)))
		}
	})
	rig.Must(s.t, c.wait())
	return c.words, len(c.gaps) > 0
}

// want runs a consumer to the end, and requires exactly these words.
func (s *stage) want(line string, adjust ...func(*merge.Options)) {
	s.t.Helper()
	c := s.start(append(adjust, untilEnd)...)
	rig.Must(s.t, c.wait())
	if got := strings.Join(c.words, " "); got != line {
		s.t.Fatalf("got %q, want %q", got, line)
	}
}

// A consumer is running, and keeps what it is given.
type consumer struct {
	*merge.Consumer
	t      *testing.T
	cancel context.CancelFunc
	wait   func() error

	mu    sync.Mutex
	words []string
	gaps  []merge.Gap
}

func (s *stage) start(adjust ...func(*merge.Options)) *consumer {
	s.t.Helper()
	return s.run(nil, adjust...)
}

// run starts a consumer that calls the handler, if any, and keeps each batch for which it returns nil.
func (s *stage) run(handler func(context.Context, *merge.Batch) error, adjust ...func(*merge.Options)) *consumer {
	s.t.Helper()
	opened, err := merge.Open(s.options(adjust...))
	rig.Must(s.t, err)
	if s.goneTime != 0 {
		opened.SetGoneTime(s.goneTime)
	}
	ctx, cancel := context.WithCancel(s.t.Context())
	result := make(chan error, 1)
	c := &consumer{Consumer: opened, t: s.t, cancel: cancel, wait: sync.OnceValue(func() error {
		select {
		case err := <-result:
			return err
		case <-time.After(rig.Patience):
			return fmt.Errorf("the consumer did not end: %+v", opened.Status())
		}
	})}
	go func() {
		result <- c.Run(ctx, func(ctx context.Context, b *merge.Batch) error {
			if handler != nil {
				if err := handler(ctx, b); err != nil {
					return err
				}
			}
			c.keep(b)
			return nil
		})
	}()
	s.t.Cleanup(func() { rig.Must(s.t, c.Close(context.Background())) })
	return c
}

func (c *consumer) keep(b *merge.Batch) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.gaps = append(c.gaps, b.Gaps...)
	for _, r := range b.Records {
		c.words = append(c.words, string(r.Value))
		if r.Late {
			c.words[len(c.words)-1] += "*"
		}
	}
}

// await waits until the consumer has delivered as many words as the line has, and requires them to be those.
func (c *consumer) await(line string) {
	c.t.Helper()
	want := strings.Fields(line)
	if got := c.awaitCount(len(want)); !slices.Equal(got, want) {
		c.t.Fatalf("got %v, want %v", got, want)
	}
}

func (c *consumer) awaitCount(n int) (words []string) {
	c.t.Helper()
	rig.Await(c.t, func() error {
		c.mu.Lock()
		defer c.mu.Unlock()
		if len(c.words) < n {
			return fmt.Errorf("only %d of %d records: %.200v; %+v", len(c.words), n, fmt.Sprint(c.words), c.Status())
		}
		words = slices.Clone(c.words)
		return nil
	})
	return words
}

func (c *consumer) awaitStatus(what string, ok func(merge.Status) bool) {
	c.t.Helper()
	rig.Await(c.t, func() error {
		if s := c.Status(); !ok(s) {
			return fmt.Errorf("want %s, have %+v", what, s)
		}
		return nil
	})
}

func (c *consumer) awaitStart() {
	c.t.Helper()
	c.awaitStatus("a partition", func(s merge.Status) bool { return len(s.Partitions) > 0 })
}

func (c *consumer) stop() {
	c.t.Helper()
	c.cancel()
	rig.Must(c.t, c.wait())
}

func TestScenariosThroughBrokers(t *testing.T) {
	t.Parallel()
	for _, s := range scenario.Load(t) {
		t.Run(s.Name, func(t *testing.T) { rig.Must(t, s.Play(newStage(t, 1))) })
	}
}
