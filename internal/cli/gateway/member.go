package gateway

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/base/private"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/broker/model"
	"github.com/dualkafka/dualkafka/internal/cli/gateway/membership"
	"github.com/dualkafka/dualkafka/internal/cli/gateway/ranges"
	"github.com/dualkafka/dualkafka/internal/read/feed"
	"github.com/dualkafka/dualkafka/merge"
)

// memberTail is how far back a client can seek in what it has committed. Auto-commit runs ahead of a retry.
const memberTail = 4 << 20

// A member is a client in a group, and the merge consumer that stands for it on the clusters.
type member struct {
	g     *Gateway
	log   *slog.Logger
	group *group
	// begin lets the merge consumer start. A client that never gets the answer to its Join must not be given partitions.
	begin func()

	// The gateway's mutex guards the rest.
	id, instance, client string
	core                 *membership.Member
	topics               []string
	timeouts             membership.Timeouts
	streams              map[model.Partition]*stream
	account              account
	// recalling says that the merge consumer is on its way out. stop sends it there.
	recalling bool
	stop      context.CancelFunc
	left      bool
	// scratch is the group on the clusters, if the client is Kafka's console consumer in a group that it made up. It draws
	// from only 100,000 names, and would else resume where some earlier run stopped.
	scratch string
	failure error // that ended the merge consumer for good
}

// run keeps a merge consumer for the member's topics, until it leaves.
func (m *member) run(number int, begun <-chan struct{}) {
	defer m.g.locked(func() { delete(m.g.consumers, number) })
	<-begun
	for {
		ctx, opts, more := m.nextConsumer()
		switch {
		case !more:
			return
		case len(opts.Topics) == 0:
			<-ctx.Done()
			continue
		}
		err := m.g.consume(ctx, number, opts, m)
		if err == nil {
			continue
		}
		m.log.Warn("the member's consumer has failed", "error", err)
		if ctx.Err() == nil {
			m.g.locked(func() { m.failure = err })
			return
		}
	}
}

func (m *member) nextConsumer() (ctx context.Context, opts merge.Options, more bool) {
	m.g.mu.Lock()
	defer m.g.mu.Unlock()
	if m.left || m.g.stopping {
		return nil, opts, false
	}
	ctx, m.stop = context.WithCancel(context.Background())
	m.recalling, opts = false, m.g.opts.Merge
	opts.Group, opts.InstanceID, opts.Topics, opts.Logger = cmp.Or(m.scratch, m.group.name), m.instance, m.topics, m.log
	opts.A, opts.B = m.tuned(opts.A), m.tuned(opts.B)
	return ctx, opts, true
}

// tuned makes the clusters as patient as the client has asked the gateway to be, where the defaults are less so.
func (m *member) tuned(cfg cluster.Config) cluster.Config {
	const defaultPoll, defaultSession = 5 * time.Minute, 45 * time.Second
	if patience := min(m.timeouts.Rebalance, 24*time.Hour); patience > defaultPoll {
		cfg = withDefault(cfg, "max.poll.interval.ms", patience.Milliseconds())
	}
	session, poll := m.timeouts.Session.Milliseconds(), client.IntProperty(cfg, "max.poll.interval.ms", int(defaultPoll.Milliseconds()))
	if m.instance != "" && m.timeouts.Session > defaultSession && session <= int64(poll) {
		cfg = withDefault(cfg, "session.timeout.ms", session)
	}
	return cfg
}

// subscribe replaces the merge consumer if the topics have changed.
func (m *member) subscribe(topics []string) {
	if !slices.Equal(topics, m.topics) {
		m.topics = topics
		m.recallAll()
	}
}

// recallAll ends the merge consumer, which waits for the client to give up each partition.
func (m *member) recallAll() {
	m.recalling = true
	m.stop()
	for _, s := range m.streams {
		m.recalled(s)
	}
}

func (m *member) release(partitions []model.Partition) {
	for _, p := range partitions {
		m.drop(m.streams[p])
	}
}

// drop ends a stream, and makes the client forget it.
func (m *member) drop(s *stream) {
	s.end()
	if m.streams[s.id] == s {
		delete(m.streams, s.id)
		m.core.End(s.id)
	}
}

// leave gives up the partitions at once.
func (m *member) leave() {
	m.left = true
	m.begin()
	m.group.remove(m, m.g.now)
	m.stop()
	for _, s := range m.streams {
		m.drop(s)
	}
}

func (m *member) Wants(model.Partition) (feed.Start, bool) { return feed.Start{}, true }

func (m *member) Assigned(p model.Partition, lease feed.Lease) feed.Sink {
	m.g.mu.Lock()
	defer m.g.mu.Unlock()
	s := m.g.newStream(p, m.g.numbers.next(ranges.Members).Start(), m, &m.account)
	if m.left || m.recalling {
		s.end() // with no lease yet: until the consumer recalls the partition, a release would only get it assigned again
	} else {
		m.streams[p] = s
		m.offer(s)
	}
	s.lease = lease
	return s
}

// offer leaves out a partition that only one cluster has, for as long as it has no record. The client would need it in its
// metadata, and so a producer with the same client.id would get it too, and route keys as no other writer does.
func (m *member) offer(s *stream) {
	count := private.Of(m.g.writer).Layout(s.id.Topic).Partitions
	s.parked = count > 0 && s.id.Number >= count && s.records.Count() == 0
	if !s.parked {
		m.core.Offer(s.id)
	}
}

// hurry ends the client's waiting Fetch if a new partition has records. It asks for that one only in its next.
func (m *member) hurry() {
	overlooked := false
	for _, s := range m.streams {
		overlooked = overlooked || s.fetcher == nil && s.records.Ready() > 0 && m.serves(s)
	}
	for _, s := range m.streams {
		if overlooked && s.fetcher != nil {
			s.fetcher.hurried = true
			s.fetcher.news.Ring()
		}
	}
}

// fetched stands in for the commits of a client that only browses, which would else stop at --max-uncommitted.
func (m *member) fetched(s *stream, o ranges.Offset) {
	if m.scratch != "" {
		s.finish(o)
	}
}

// knowsEnd is false if the client may be asking for another of its groups, whose range lies higher. The request names none.
func (m *member) knowsEnd(s *stream) bool {
	for other := range m.g.members() {
		rival := other.streams[s.id]
		if other.client != m.client || rival == nil || rival.records.End() <= s.records.End() {
			continue
		}
		if rival.fetcher == nil || rival.fetcher == s.fetcher || rival.fetcher.ctx.Err() != nil {
			return false
		}
	}
	return true
}

func (m *member) serves(s *stream) bool               { return m.core.Serves(s.id) }
func (m *member) entry(o ranges.Offset) ranges.Offset { return o }
func (m *member) tail() int                           { return memberTail }
func (m *member) over(s *stream)                      { m.drop(s) }

// advanced gives up a range that is full, in good order. The partition is then assigned anew.
func (m *member) advanced(s *stream, _ time.Duration) {
	if s.parked {
		m.offer(s)
	}
	if s.records.Full() {
		m.recalled(s)
	}
}

func (m *member) recalled(s *stream) {
	if s.ended {
		s.lease.Release()
	} else if s.parked || m.core.Recall(s.id) {
		m.drop(s)
	}
}

// refusal is what the client is told of the member's failure.
func (m *member) refusal() *kerr.Error {
	switch {
	case errors.Is(m.failure, merge.ErrDuplicateInstance):
		return kerr.FencedInstanceID
	case errors.Is(m.failure, merge.ErrGroupRefused):
		return kerr.GroupAuthorizationFailed
	default:
		return kerr.InvalidRequest
	}
}
