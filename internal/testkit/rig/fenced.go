package rig

import (
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dualkafka/dualkafka/internal/broker/sandbox"
)

// ListNoBrokers has a cluster answer for a while as Apache Kafka does when all its brokers are fenced.
func ListNoBrokers(c *sandbox.Cluster, topic string, d time.Duration) {
	var over atomic.Bool
	defer over.Store(true)
	fake := c.Fake()
	fake.ControlKey(kmsg.Metadata.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		response := request.ResponseKind().(*kmsg.MetadataResponse)
		response.ControllerID = -1
		response.Topics = []kmsg.MetadataResponseTopic{{Topic: &topic, ErrorCode: kerr.LeaderNotAvailable.Code}}
		return response, nil, !over.Load()
	})
	time.Sleep(d)
}
