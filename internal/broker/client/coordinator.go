package client

import (
	"context"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// librdkafka must never time out an admin request that goes to a group's coordinator. It would go on looking for the
// coordinator, and on finding it use the request that it has freed, which ends the process
// (confluentinc/librdkafka#4605). So such a request gets the longest timeout that there is, the caller stops waiting
// by itself, and a client that has been left with one is closed long before that timeout.
const (
	longestRequestTimeout = time.Hour
	abandonedRequestLife  = time.Minute
)

// askCoordinator makes such a request, and waits for slowTimeout at most.
func (g *Group) askCoordinator(request func(context.Context, kafka.AdminOptionRequestTimeout) error) error {
	ctx, cancel := context.WithTimeout(g.ctx, slowTimeout)
	defer cancel()
	err := g.call(func() error { return request(ctx, kafka.SetAdminRequestTimeout(longestRequestTimeout)) })
	if err != nil && ctx.Err() != nil {
		g.abandonedAt.CompareAndSwap(nil, new(time.Now()))
	}
	return err
}

// Coordinated reports whether the group's coordinator answers a question about one of the topics, and allows the group to be seen.
func (g *Group) Coordinated(topics []string) bool {
	topic := "dualkafka-no-topic" // any will do, and a pattern may have matched none yet
	if len(topics) > 0 {
		topic = topics[0]
	}
	_, err := g.Committed([]Partition{{Topic: topic}})
	return err == nil || Code(err) == kafka.ErrTopicAuthorizationFailed
}

// MayHaveLostCoordinator reports whether the Group has given up on a request, or been told that there are no brokers.
// Some of its requests may then go on being answered while others never are.
func (g *Group) MayHaveLostCoordinator() bool {
	return g.abandonedAt.Load() != nil || g.sawNoBrokers.Load()
}

// Spent reports whether the Group is due to be replaced, because librdkafka may still hold a request that was given
// up. Whoever keeps a Group for long must ask.
func (g *Group) Spent() bool {
	at := g.abandonedAt.Load()
	return at != nil && time.Since(*at) > abandonedRequestLife
}
