package merge

import (
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/base/problems"
	"github.com/dualkafka/dualkafka/internal/broker/client"
)

const (
	// A crashed member's partitions wait for its session to end. Kafka's 45 s is there to ride out the loss of a
	// coordinator, which the other cluster does for us; a static member still needs it to restart.
	dynamicSession = 15 * time.Second
	staticSession  = 45 * time.Second
	// Members learn of a rebalance by their heartbeats, twice in a cooperative one.
	defaultHeartbeat = 500 * time.Millisecond
	defaultMaxPoll   = 5 * time.Minute
)

// timing is a member's timeouts on one cluster. Those that are not set give way to those that are.
type timing struct{ session, heartbeat, maxPoll time.Duration }

func timingOf(cfg cluster.Config, static bool) (t timing) {
	property := func(name string, fallback time.Duration) time.Duration {
		return time.Duration(client.IntProperty(cfg, name, int(fallback.Milliseconds()))) * time.Millisecond
	}
	t.session = dynamicSession
	if static {
		t.session = staticSession
	}
	service := client.ServiceOf(cfg)
	t.maxPoll = property("max.poll.interval.ms", defaultMaxPoll)
	t.session = property("session.timeout.ms", min(max(t.session, service.Session), t.maxPoll))
	t.heartbeat = property("heartbeat.interval.ms", min(max(defaultHeartbeat, service.Heartbeat), t.session/3))
	return t
}

func (t timing) check(name cluster.Name) error {
	var wrong problems.List
	if 2*t.heartbeat > t.session {
		wrong.Addf("cluster %s: heartbeat.interval.ms=%d is over half of session.timeout.ms=%d, so one late heartbeat would evict the member",
			name, t.heartbeat.Milliseconds(), t.session.Milliseconds())
	}
	if t.maxPoll < t.session {
		wrong.Addf("cluster %s: max.poll.interval.ms=%d is below session.timeout.ms=%d", name, t.maxPoll.Milliseconds(), t.session.Milliseconds())
	}
	return wrong.Err()
}

// paced returns the limit for the batch that follows one of n records. A small batch that was quick says little,
// since some of a handler's cost is for each call, so only a slow one lowers the limit.
func paced(limit, n int, took, maxPoll time.Duration, most int) int {
	budget := maxPoll / 3
	fit := int(min(float64(n)*float64(budget)/float64(max(took, 1)), float64(most)))
	if took > budget || fit > limit {
		return max(fit, 1)
	}
	return limit
}
