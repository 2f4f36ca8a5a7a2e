//go:build kafka

package groupadmin

import (
	"errors"
	"testing"

	"github.com/dualkafka/dualkafka/internal/kafkatest"
	"github.com/dualkafka/dualkafka/internal/rig"
)

func TestResetOnApacheKafka(t *testing.T) {
	project := kafkatest.Start(t, kafkatest.Options{})
	for _, c := range []*kafkatest.Cluster{project.A, project.B} {
		rig.Must(t, c.CreateTopic(topic, 1, map[string]string{"retention.ms": "-1"})) // The records are of 2020.
	}
	s := &stage{t: t, addrs: [2]string{project.A.Addr(), project.B.Addr()}}
	// Neither cluster has a coordinator yet.
	if _, err := Describe(rig.Context(t), s.options()); !errors.Is(err, ErrUnknownGroup) {
		t.Fatal(err)
	}
	replayAndSkip(s)
	refuseMembers(s)
}
