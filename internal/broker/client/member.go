package client

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// MemberOptions configure a Member. The callbacks run one at a time.
type MemberOptions struct {
	Group, InstanceID string
	// ClientIDSuffix is added to client.id, by which members can tell each other something.
	ClientIDSuffix string
	// Topics is asked often. The member joins anew when its answer changes, and not at all while that is empty.
	Topics             func() []string
	Session, Heartbeat time.Duration

	// OnAssigned ends each rebalance, with all the partitions that the member has. It can have kept some through
	// OnEvicted: librdkafka puts off a leave until a rebalance has ended, and drops it if the member is to join meanwhile.
	OnAssigned func([]Partition)
	// OnRevoked holds the rebalance up until it returns. Commits still work meanwhile.
	OnRevoked func([]Partition)
	// OnEvicted says that the member is out of the group. If it is meant to be in, it joins again.
	OnEvicted func()
	// OnRefused says that the cluster will not have the member.
	OnRefused func(error)
}

// A Member joins a group on one cluster, and commits. It fetches nothing.
type Member struct {
	consumer
	opts       MemberOptions
	wanted     atomic.Bool
	subscribed bool
	topics     []string           // of the last subscription
	joinBegan  time.Time          // at the last subscription or eviction
	held       map[Partition]bool // librdkafka's group assignment, of which it tells only the changes

	// telling keeps news of the member's place in the group from coming after Abandon, and passing for its successor's.
	telling   sync.Mutex
	abandoned atomic.Bool
	admitted  atomic.Bool // from an assignment until an eviction
}

// NewMember creates a Member that has yet to join.
func NewMember(target Target, opts MemberOptions) (*Member, error) {
	m := &Member{opts: opts, held: map[Partition]bool{}}
	// Its log is only passed on. Why a cluster cannot be reached is for a Group to find.
	m.unlogged = !target.Log.Enabled(context.Background(), slog.LevelDebug)
	overrides := kafka.ConfigMap{
		"group.id":              opts.Group,
		"group.instance.id":     nil,
		"client.id":             Property(target.Config, "client.id", "dualkafka") + opts.ClientIDSuffix,
		"session.timeout.ms":    int(opts.Session.Milliseconds()),
		"heartbeat.interval.ms": int(opts.Heartbeat.Milliseconds()),
	}
	if opts.InstanceID != "" {
		overrides["group.instance.id"] = opts.InstanceID
	}
	err := m.open(target, kafka.ConfigMap{
		"partition.assignment.strategy": "cooperative-sticky",
		// New topics and partitions are assigned only when the group's leader has noticed them.
		"topic.metadata.refresh.interval.ms": 2000,
		"metadata.max.age.ms":                900_000,
	}, overrides)
	if err != nil {
		return nil, err
	}
	m.pollEvery(20*time.Millisecond, m.step)
	return m, nil
}

// SetJoined makes the member join, or leave, in a moment. Close leaves too, unless the member is static.
func (m *Member) SetJoined(joined bool) { m.wanted.Store(joined) }

// Joins reports what SetJoined was last given.
func (m *Member) Joins() bool { return m.wanted.Load() }

// Abandon calls OnEvicted, and silences a Member that another is about to replace. Close it next.
func (m *Member) Abandon() {
	m.telling.Lock()
	defer m.telling.Unlock()
	m.abandoned.Store(true)
	m.admitted.Store(false)
	m.opts.OnEvicted()
}

// tell says that the member is in its group, and with what, or that it is out.
func (m *Member) tell(admitted bool) {
	m.telling.Lock()
	defer m.telling.Unlock()
	if m.abandoned.Load() {
		return
	}
	m.admitted.Store(admitted)
	if admitted {
		m.opts.OnAssigned(slices.Collect(maps.Keys(m.held)))
	} else {
		m.opts.OnEvicted()
	}
}

// Commit sends nothing while the member is not in its group, and fails as in a rebalance. Kafka would answer
// a static member's commit with a fence, as if another process had its instance id.
func (m *Member) Commit(commits map[Partition]Commit) (done []Partition, err error) {
	if !m.admitted.Load() {
		return nil, kafka.NewError(kafka.ErrUnknownMemberID, "the member is not in its group", false)
	}
	return m.consumer.Commit(commits)
}

func (m *Member) step() (more bool) {
	if m.abandoned.Load() {
		return false
	}
	var err error
	topics := m.opts.Topics()
	switch wanted := m.wanted.Load() && len(topics) > 0; {
	case wanted && (!m.subscribed || !slices.Equal(topics, m.topics) && !m.mayAwaitID()):
		m.subscribed, m.topics, m.joinBegan = true, topics, time.Now()
		err = m.client.SubscribeTopics(topics, m.rebalance)
	case !wanted && m.subscribed:
		m.subscribed, err = false, m.client.Unsubscribe()
		m.tell(false)
	}
	if err != nil && Code(err) != kafka.ErrFatal { // whose cause comes as an event
		m.opts.OnRefused(err)
	}
	event := m.client.Poll(0)
	if err, ok := event.(kafka.Error); ok && (err.IsFatal() || isRefusal(err.Code())) && !m.abandoned.Load() {
		m.opts.OnRefused(err)
	}
	m.serve(event)
	return event != nil
}

// mayAwaitID reports whether a first join may be under way. A change of topics would make librdkafka drop the member id in its
// answer, and Kafka would hold the group's next rebalance up for a session, for a member that never comes. This has an
// end, since librdkafka does not join at all while none of the topics exists. A static member joins in one step.
func (m *Member) mayAwaitID() bool {
	return m.opts.InstanceID == "" && !m.admitted.Load() && time.Since(m.joinBegan) < m.opts.Session/5
}

func isRefusal(code kafka.ErrorCode) bool {
	switch code {
	case kafka.ErrGroupAuthorizationFailed, kafka.ErrInconsistentGroupProtocol, kafka.ErrInvalidSessionTimeout,
		kafka.ErrInvalidGroupID, kafka.ErrGroupMaxSizeReached, kafka.ErrFencedInstanceID:
		return true
	default:
		return false
	}
}

// Rebalancing reports whether a commit failed only because the member was between two generations of its group.
func Rebalancing(err error) bool {
	code := Code(err)
	return code == kafka.ErrRebalanceInProgress || code == kafka.ErrIllegalGeneration || code == kafka.ErrUnknownMemberID
}

// rebalance always answers with no partitions. librdkafka keeps the group's assignment apart from what it fetches,
// and the assignor goes by the former.
func (m *Member) rebalance(c *kafka.Consumer, event kafka.Event) error {
	cooperative, none := c.GetRebalanceProtocol() == "COOPERATIVE", []kafka.TopicPartition{}
	if assigned, ok := event.(kafka.AssignedPartitions); ok {
		for _, tp := range assigned.Partitions {
			m.held[partitionOf(tp)] = true
		}
		if m.subscribed {
			m.tell(true)
		}
		if cooperative {
			return c.IncrementalAssign(none)
		}
		return c.Assign(none)
	}
	revoked, _ := event.(kafka.RevokedPartitions) // there is no third kind
	for _, tp := range revoked.Partitions {
		delete(m.held, partitionOf(tp))
	}
	if c.AssignmentLost() || !m.subscribed || m.ctx.Err() != nil {
		m.joinBegan = time.Now()
		m.tell(false)
	} else if !m.abandoned.Load() {
		m.opts.OnRevoked(partitionsOf(revoked.Partitions))
	}
	if cooperative {
		return c.IncrementalUnassign(none)
	}
	return c.Unassign()
}
