package rig

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dualkafka/dualkafka/internal/broker/sandbox"
)

// HideSettings has clusters refuse to show their topics' settings. That leaves refusals to the brokers: a writer that
// has read a topic's limit turns a large record down by itself, and keeps no dead letter.
func HideSettings(clusters ...*sandbox.Cluster) {
	for _, c := range clusters {
		c.Fake().Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeConfigs}, Err: kerr.TopicAuthorizationFailed, Count: -1})
	}
}
