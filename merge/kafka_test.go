//go:build kafka

package merge_test

import (
	"fmt"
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
}
