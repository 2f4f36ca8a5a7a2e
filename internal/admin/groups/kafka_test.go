//go:build kafka

package groups

import (
	"errors"
	"testing"

	"github.com/dualkafka/dualkafka/internal/testkit/kafkatest"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

func TestResetOnApacheKafka(t *testing.T) {
	project := kafkatest.Start(t, kafkatest.Options{})
	rig.Must(t, project.CreateTopic(topic, 1, map[string]string{"retention.ms": "-1"})) // The records are of 2020.
	s := &stage{t: t, addrs: project.Addrs()}
	// Neither cluster has a coordinator yet.
	if _, err := Describe(rig.Context(t), s.options()); !errors.Is(err, ErrUnknownGroup) {
		t.Fatal(err)
	}
	replayAndSkip(s)
	refuseMembers(s)
}

func TestSkipListAndDeleteOnApacheKafka(t *testing.T) {
	project := kafkatest.Start(t, kafkatest.Options{})
	rig.Must(t, project.CreateTopic(topic, 1, map[string]string{"retention.ms": "-1"}))
	s := &stage{t: t, addrs: project.Addrs()}
	skipOne(s)
	listed := func() int {
		listing, err := List(rig.Context(t), s.options())
		rig.Must(t, err)
		equal(t, "warnings", len(listing.Warnings), 0)
		return len(listing.Groups)
	}
	equal(t, "groups", listed(), 1)
	d, err := PrepareDeletion(rig.Context(t), s.options())
	rig.Must(t, err)
	defer d.Close()
	rig.Must(t, d.Execute(rig.Context(t)))
	equal(t, "groups after the deletion", listed(), 0)
}
