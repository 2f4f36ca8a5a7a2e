//go:build kafka

package merge_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/dualkafka/dualkafka/internal/testkit/kafkatest"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/internal/testkit/scenario"
)

func TestScenariosOnApacheKafka(t *testing.T) {
	project := kafkatest.Start(t, kafkatest.Options{})
	// A broker takes seconds to restart, so here a cluster that is down is a port of ours that refuses.
	closed := [2]string{}
	for c := range closed {
		dead := rig.Cluster(t, nil)
		dead.Kill()
		closed[c] = dead.Addr()
	}
	stageFor := func(t *testing.T, topic string) *stage {
		up := project.Addrs()
		s := &stage{t: t, addrs: up, topic: topic}
		s.setDown = func(c int, down bool) {
			s.addrs[c] = up[c]
			if down {
				s.addrs[c] = closed[c]
			}
		}
		rig.Must(t, project.CreateTopic(s.topic, 1, nil))
		t.Parallel()
		return s
	}
	for i, story := range scenario.Load(t) {
		t.Run(story.Name, func(t *testing.T) { rig.Must(t, story.Play(stageFor(t, fmt.Sprint("scenario-", i)))) })
	}
	t.Run("ten thousand writers", func(t *testing.T) { tenThousandWriters(stageFor(t, "fleet")) })
	t.Run("topics by pattern", func(t *testing.T) { patternsInAGroup(project, stageFor(t, "unmatched")) })
}

// Topics come while the group is still rebalancing for the last one, and some reach b late or never.
func patternsInAGroup(project *kafkatest.Project, s *stage) {
	bills, listOften := topics(`^bills\.`), property("topic.metadata.refresh.interval.ms", "100")
	members := []*consumer{s.start(bills, listOften), s.start(bills, listOften)}
	var want []string
	for i, clusters := range []string{"ab", "ba", "b", "ab", "a", "ab"} {
		topic, word := *s, fmt.Sprintf("%c1:1", 'p'+i)
		topic.topic = fmt.Sprint("bills.", i)
		for _, name := range clusters {
			rig.Must(s.t, project.Clusters()[name-'a'].CreateTopic(topic.topic, 2, nil))
			topic.write(string(name), word)
		}
		want = append(want, word)
	}
	delivered := func() (words []string) {
		for _, m := range members {
			words = append(words, m.awaitCount(0)...)
		}
		return slices.Sorted(slices.Values(words))
	}
	rig.Await(s.t, func() error {
		if got := delivered(); len(got) < len(want) {
			return fmt.Errorf("only %v; %+v; %+v", got, members[0].Status(), members[1].Status())
		}
		return nil
	})
	for _, m := range members {
		m.stop()
		if lost := m.Status().Group.Lost; lost != 0 {
			s.t.Errorf("%d partitions were lost", lost)
		}
	}
	if got := delivered(); !slices.Equal(got, want) {
		s.t.Errorf("got %v, want %v", got, want)
	}
}
