package gateway

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dualkafka/dualkafka/internal/broker/model"
	"github.com/dualkafka/dualkafka/internal/cli/gateway/ranges"
)

const (
	// These are asked for in place of a time.
	askLatest, askEarliest = -1, -2

	// maxTickets is how many are remembered, and maxTimes how many different times one request may ask for.
	maxTickets, maxTimes = 1 << 16, 1000
)

// A ticket is an answer of ListOffsets. Many are asked for only to compare, so it opens nothing until it is fetched from.
type ticket struct {
	millis int64
	// latest says that millis is when it was given, and not a time that the client asked for.
	latest bool
	// redeemed has the partitions that have been fetched from below it.
	redeemed map[model.Partition]bool
}

type tickets struct {
	byNumber map[ranges.Number]*ticket
	order    []ranges.Number
	// latestAt is when the last was given for the latest record, from the Unix epoch.
	latestAt time.Duration
}

func (g *Gateway) newTicket(asked int64) ranges.Offset {
	t, zone := &ticket{millis: asked}, ranges.Readers
	if asked == askLatest {
		zone = ranges.Latest
		g.tickets.latestAt = time.Duration(time.Now().UnixNano())
		t.millis, t.latest = g.tickets.latestAt.Milliseconds(), true
	}
	n := g.numbers.next(zone)
	if len(g.tickets.order) == maxTickets {
		delete(g.tickets.byNumber, g.tickets.order[0])
		g.tickets.order = g.tickets.order[1:]
	}
	g.tickets.byNumber[n], g.tickets.order = t, append(g.tickets.order, n)
	return n.Middle()
}

func (c *conn) listOffsets(request *kmsg.ListOffsetsRequest) kmsg.Response {
	response := kmsg.NewPtrListOffsetsResponse()
	given := map[int64]ranges.Offset{askEarliest: ranges.Earliest}
	for _, topic := range request.Topics {
		answers := make([]kmsg.ListOffsetsResponseTopicPartition, len(topic.Partitions))
		for i, p := range topic.Partitions {
			answers[i] = kmsg.ListOffsetsResponseTopicPartition{Partition: p.Partition, Timestamp: max(p.Timestamp, -1), Offset: -1, LeaderEpoch: -1}
			s := c.fetching[model.Partition{Topic: topic.Topic, Number: p.Partition}]
			switch _, known := given[p.Timestamp]; {
			case p.Timestamp == askLatest && s != nil && !s.ended && s.owner.knowsEnd(s):
				answers[i].Offset = int64(s.watermark())
				continue
			case p.Timestamp < askEarliest:
				answers[i].ErrorCode = kerr.UnsupportedVersion.Code
				continue
			case !known && len(given) > maxTimes:
				answers[i].ErrorCode = kerr.PolicyViolation.Code
				continue
			case !known:
				given[p.Timestamp] = c.newTicket(p.Timestamp)
			}
			answers[i].Offset = int64(given[p.Timestamp])
		}
		response.Topics = append(response.Topics, kmsg.ListOffsetsResponseTopic{Topic: topic.Topic, Partitions: answers})
	}
	return response
}
