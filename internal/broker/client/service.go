package client

import (
	"regexp"
	"slices"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
)

// A Service is what a managed service asks of its clients, where that is not what suits Apache Kafka. The user's own
// properties come first. The zero value asks nothing.
type Service struct {
	// Session and Heartbeat are the least that a member's should default to.
	Session, Heartbeat time.Duration
	properties         kafka.ConfigMap
}

var eventHubs = Service{
	Session: 30 * time.Second, Heartbeat: 3 * time.Second,
	properties: kafka.ConfigMap{
		// It throttles by delaying its answer, and fails a request that it would delay for longer than this.
		"request.timeout.ms": 30_000,
		// Azure drops a connection that has been idle for 240 s, and tells neither end.
		"connections.max.idle.ms": 180_000,
		"metadata.max.age.ms":     180_000,
	},
}

var eventHubsServer = regexp.MustCompile(`\.servicebus\.(windows\.net|usgovcloudapi\.net|chinacloudapi\.cn)\.?(:\d+)?$`)

// ServiceOf tells the service from a cluster's properties. It has to be known before any client is made.
func ServiceOf(cfg cluster.Config) Service {
	if Property(cfg, "sasl.username", "") == "$ConnectionString" || slices.ContainsFunc(Servers(cfg), eventHubsServer.MatchString) {
		return eventHubs
	}
	return Service{}
}
