package client

import (
	"maps"
	"slices"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// coordinatorConnection is librdkafka's name for a connection that only a group's requests use.
const coordinatorConnection = "GroupCoordinator"

// Stalled reports whether a member that is meant to be in its group hears nothing from its coordinator, or finds no
// broker to ask for metadata. One whose OnRevoked holds a rebalance up is not stalled.
func (m *Member) Stalled() bool {
	routes := m.routes()
	if routes.empty() || !m.wanted.Load() {
		return false
	}
	c := routes.connections[coordinatorConnection]
	if idle := time.Duration(c.IdleMicros) * time.Microsecond; !c.up() || idle < 0 || idle > m.opts.Heartbeat+slowTimeout {
		return true
	}
	return Code(m.call(func() error {
		_, err := m.admin.GetMetadata(nil, false, int(quickTimeout.Milliseconds()))
		return err
	})) == kafka.ErrTransport
}

// Judge gives the verdict on a member that is stalled. In a rebalance it is Awaited: the coordinator has its request,
// and answers when the others have joined.
func (m *Member) Judge(probe *Group) Verdict {
	survey, err := probe.Survey(nil)
	if err != nil || !probe.Coordinated(m.opts.Topics()) {
		return Unserved
	}
	routes, listed := m.routes(), slices.Collect(maps.Values(addressesOf(survey.brokers)))
	if c := routes.connections[coordinatorConnection]; routes.empty() || c.up() && c.Unanswered > 0 && slices.Contains(listed, c.Address) {
		return Awaited
	}
	return Stuck
}
