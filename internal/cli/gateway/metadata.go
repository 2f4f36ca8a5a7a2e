package gateway

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dualkafka/dualkafka/internal/admin"
	"github.com/dualkafka/dualkafka/internal/base/private"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
)

const (
	node      = 1
	clusterID = "dualkafka"

	// metadataWait is how long a request waits for the clusters. Before the first listing of all topics it is firstListingWait.
	metadataWait, firstListingWait = 1500 * time.Millisecond, 4500 * time.Millisecond
	listingLife                    = 2 * time.Second
	// maxUnknown is how many new topics one request has the clusters asked about. The client asks again for the others.
	maxUnknown = 100
)

// address returns the gateway's, as this client is to use it.
func (c *conn) address() (host string, port int32) {
	address := c.opts.Advertise
	if address == (Address{}) {
		_ = address.Set(c.socket.LocalAddr().String()) // that of a TCP socket always parses
	}
	return address.Host, int32(address.Port)
}

func (c *conn) findCoordinator(request *kmsg.FindCoordinatorRequest) kmsg.Response {
	response := kmsg.NewPtrFindCoordinatorResponse()
	if request.CoordinatorType != 0 {
		c.refuse("refused a producer", "client", c.socket.RemoteAddr(), "error", errTransactions)
		response.ErrorCode, response.ErrorMessage = kerr.TransactionalIDAuthorizationFailed.Code, new(errTransactions.Error())
		response.NodeID = -1
		return response
	}
	response.NodeID = node
	response.Host, response.Port = c.address()
	return response
}

func (c *conn) metadata(h header, request *kmsg.MetadataRequest) kmsg.Response {
	var layouts map[string]outbox.Layout
	if request.Topics == nil || request.Version == 0 && len(request.Topics) == 0 {
		layouts = c.allLayouts(c.ctx)
	} else {
		layouts = c.layouts(c.ctx, request.Topics, request.AllowAutoTopicCreation || request.Version < 4)
	}
	response := kmsg.NewPtrMetadataResponse()
	host, port := c.address()
	response.Brokers = []kmsg.MetadataResponseBroker{{NodeID: node, Host: host, Port: port}}
	response.ClusterID, response.ControllerID = new(clusterID), node
	widths, replicas := c.widths(h.client), []int32{node}
	for _, name := range slices.Sorted(maps.Keys(layouts)) {
		topic, layout := kmsg.NewMetadataResponseTopic(), layouts[name]
		topic.Topic = &name
		for number := range max(layout.Partitions, widths[name]) {
			topic.Partitions = append(topic.Partitions, kmsg.MetadataResponseTopicPartition{
				Partition: number, Leader: node, LeaderEpoch: -1, Replicas: replicas, ISR: replicas,
			})
		}
		switch {
		case len(topic.Partitions) > 0:
		case client.CheckTopic(name) != nil:
			topic.ErrorCode = kerr.InvalidTopicException.Code
		case layout.Missing:
			topic.ErrorCode = kerr.UnknownTopicOrPartition.Code
		case client.Code(layout.Err) == client.TopicDenied:
			topic.ErrorCode = kerr.TopicAuthorizationFailed.Code
		default:
			topic.ErrorCode = kerr.LeaderNotAvailable.Code
		}
		response.Topics = append(response.Topics, topic)
	}
	return response
}

// widths has the partition counts that a client's members need. A producer routes by the count that both clusters have, but a
// member also gets the records of a partition that only one has, and cannot fetch one that its metadata lacks.
func (g *Gateway) widths(clientID string) map[string]int32 {
	g.mu.Lock()
	defer g.mu.Unlock()
	widths := map[string]int32{}
	for m := range g.members() {
		if m.client == clientID {
			for p, s := range m.streams {
				if !s.parked {
					widths[p.Topic] = max(widths[p.Topic], p.Number+1)
				}
			}
		}
	}
	return widths
}

func (g *Gateway) layouts(ctx context.Context, topics []kmsg.MetadataRequestTopic, create bool) map[string]outbox.Layout {
	intake, layouts := private.Of(g.writer), map[string]outbox.Layout{}
	for _, topic := range topics {
		layouts[*topic.Topic] = outbox.Layout{}
	}
	var asked []string
	var unknown int
	for name := range layouts { // in another order each time
		if client.CheckTopic(name) != nil {
			continue
		}
		layouts[name] = intake.Layout(name)
		if layouts[name].Partitions == 0 {
			unknown++
		}
		if layouts[name].Partitions > 0 || unknown <= maxUnknown {
			asked = append(asked, name)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, metadataWait)
	defer cancel()
	for i, layout := range intake.Layouts(ctx, asked, create) {
		layouts[asked[i]] = layout
	}
	return layouts
}

// The catalog has all the topics. Few clients ask for those, and seldom, so no connection is kept for it.
type catalog struct {
	mu       sync.Mutex
	counts   map[string]int32
	listedAt time.Time
	listing  chan struct{} // closed when the one that is under way ends
}

func (g *Gateway) allLayouts(ctx context.Context) map[string]outbox.Layout {
	cat := &g.catalog
	cat.mu.Lock()
	if time.Since(cat.listedAt) > listingLife && cat.listing == nil {
		cat.listing = make(chan struct{})
		g.tasks.Go(g.list)
	}
	listing, wait := cat.listing, metadataWait
	if cat.counts == nil {
		wait = firstListingWait
	}
	cat.mu.Unlock()
	if listing != nil {
		select {
		case <-listing:
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	cat.mu.Lock()
	counts := cat.counts
	cat.mu.Unlock()
	if counts == nil {
		counts = private.Of(g.writer).Counts()
	}
	layouts := map[string]outbox.Layout{}
	for name, count := range counts {
		layouts[name] = outbox.Layout{Partitions: count}
	}
	return layouts
}

// list goes by the lesser count, as the writer does. For a cluster that does not answer, that may be the directory's.
func (g *Gateway) list() {
	answers, _, err := admin.AskEach(g.life, g.opts.Merge.A, g.opts.Merge.B, g.log,
		func(_ context.Context, from *client.Admin) (map[string]int32, error) { return from.AllTopics() })
	cat := &g.catalog
	cat.mu.Lock()
	defer cat.mu.Unlock()
	counts := map[string]int32{}
	if err != nil || slices.ContainsFunc(answers, func(a admin.Answer[map[string]int32]) bool { return a.Err != nil }) {
		// A client with a pattern would take a topic that is left out for deleted.
		maps.Copy(counts, cat.counts)
		maps.Copy(counts, private.Of(g.writer).Counts())
	}
	for _, answer := range answers {
		for name, count := range answer.Value {
			if count > 0 && !strings.HasPrefix(name, "__") && name != checkpoint.CompanionTopic {
				counts[name] = min(count, cmp.Or(counts[name], count))
			}
		}
	}
	close(cat.listing)
	cat.counts, cat.listedAt, cat.listing = counts, time.Now(), nil
}
