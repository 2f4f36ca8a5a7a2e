//go:build kafka

package merge_test

import (
	"fmt"
	"testing"

	"github.com/dualkafka/dualkafka/internal/kafkatest"
	"github.com/dualkafka/dualkafka/internal/rig"
	"github.com/dualkafka/dualkafka/internal/scenario"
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
	for i, story := range scenario.Load(t) {
		t.Run(story.Name, func(t *testing.T) {
			up := [2]string{project.A.Addr(), project.B.Addr()}
			s := &stage{t: t, addrs: up, topic: fmt.Sprint("scenario-", i)}
			s.setDown = func(c int, down bool) {
				if s.addrs[c] = up[c]; down {
					s.addrs[c] = closed[c]
				}
			}
			rig.Must(t, project.A.CreateTopic(s.topic, 1, nil))
			rig.Must(t, project.B.CreateTopic(s.topic, 1, nil))
			rig.Must(t, story.Play(s))
		})
	}
}
