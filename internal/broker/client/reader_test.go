package client

import (
	"log/slog"
	"testing"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

// librdkafka refuses a poll interval below its own default session timeout, and Java does not.
func TestAScannerIgnoresAMembersProperties(t *testing.T) {
	cfg := cluster.At(rig.Cluster(t, nil).Addr())
	cfg.Properties["max.poll.interval.ms"], cfg.Properties["group.instance.id"] = 20_000, "billing-0"
	s, err := NewScanner(Target{Config: cfg, Log: slog.New(slog.DiscardHandler)})
	rig.Must(t, err)
	defer s.Close()
	if id, set := s.props["group.instance.id"]; set {
		t.Errorf("it took the instance id %s", id)
	}
}
