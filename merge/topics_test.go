package merge_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/merge"
)

func topics(names ...string) func(*merge.Options) { return func(o *merge.Options) { o.Topics = names } }

// create makes a topic on the clusters named, and writes a line to it.
func (s *stage) create(clusters, topic, line string) {
	s.t.Helper()
	for _, name := range clusters {
		rig.Must(s.t, s.embedded[name-'a'].Fake().CreateTopic(topic, 1, nil))
	}
	other := *s
	other.topic = topic
	other.write(clusters, line)
}

func TestAPatternTakesInTopicsAsTheyAreCreated(t *testing.T) {
	for name, adjust := range map[string]func(*merge.Options){
		"no group":    func(o *merge.Options) { o.Group = "" },
		"cooperative": func(*merge.Options) {},
		"eager":       property("partition.assignment.strategy", "range"),
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t, 1)
			s.write("ab", "p1:1")
			c := s.start(adjust, topics(`^bills\.`), func(o *merge.Options) { o.From = merge.Latest() })
			c.awaitStatus("both clusters", func(s merge.Status) bool { return s.Clusters[0].Reachable && s.Clusters[1].Reachable })
			s.create("ab", "bills.eu", "q1:1 q1:2")
			c.await("q1:1 q1:2")
			s.create("b", "bills.us", "r1:1")
			c.await("q1:1 q1:2 r1:1")
			c.stop()
			if lost := c.Status().Group.Lost; lost != 0 {
				t.Errorf("%d partitions were lost", lost)
			}
		})
	}
}

func TestAPatternLeavesInternalTopicsAlone(t *testing.T) {
	s := newStage(t, 1)
	s.write("ab", "p1:1")
	s.create("ab", "__internal", "q1:1")
	s.create("ab", checkpoint.CompanionTopic, "r1:1")
	s.want("p1:1", topics("^.*"))
	s.want("q1:1", topics("^.*", "__internal"))
	if err := s.start(untilEnd, topics("^bills")).wait(); !errors.Is(err, merge.ErrUnreachable) {
		t.Errorf("with nothing that matches, got %v", err)
	}
	if _, err := merge.Open(s.options(topics("^("))); !errors.Is(err, merge.ErrOptions) {
		t.Errorf("with a pattern that does not parse, got %v", err)
	}
}

func TestMembersShareATopicThatAPatternFinds(t *testing.T) {
	s := newStage(t, 2)
	members := []*consumer{s.start(topics("^orders")), s.start(topics("^orders"))}
	for _, cluster := range s.embedded {
		rig.Must(t, cluster.Fake().CreateTopic("orders.new", 2, nil))
	}
	for _, m := range members {
		m.awaitStatus("half of the partitions", func(s merge.Status) bool {
			return len(s.Partitions) == 2 && s.Group.Members == 2
		})
	}
}

func TestADeletedTopicIsDroppedAndReadAgainIfItComesBack(t *testing.T) {
	for name, group := range map[string]string{"no group": "", "group": "billing"} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t, 1)
			s.goneTime = time.Millisecond
			s.create("ab", "orders.eu", "q1:1")
			s.create("a", "orders.us", "")
			c := s.start(topics("^orders"), property("topic.metadata.refresh.interval.ms", "200"), func(o *merge.Options) { o.Group = group })
			awaitKnown := func(want int) {
				t.Helper()
				rig.Await(t, func() error {
					if got := c.Known(); got != want {
						return fmt.Errorf("%d partitions have workers, want %d", got, want)
					}
					return nil
				})
			}
			c.await("q1:1")
			awaitKnown(3)

			rig.Must(t, s.embedded[0].Fake().DeleteTopic("orders.eu"))
			rig.Must(t, s.embedded[0].Fake().DeleteTopic("orders.us"))
			awaitKnown(2)
			eu := *s
			eu.topic = "orders.eu"
			eu.write("b", "q1:2")
			c.await("q1:1 q1:2")

			rig.Must(t, s.embedded[1].Fake().DeleteTopic("orders.eu"))
			awaitKnown(1)
			s.create("ab", "orders.eu", "r1:1")
			c.await("q1:1 q1:2 r1:1")
			c.stop()
			if got := c.Status().Delivered; got != 3 {
				t.Errorf("%d records count as delivered, want 3", got)
			}
		})
	}
}
