package gateway

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/broker/model"
	"github.com/dualkafka/dualkafka/internal/cli/gateway/membership"
)

const (
	leastSession, mostSession = time.Second, 30 * time.Minute
	// rejoinTime is how long clients get to notice that the gateway has started again, or has evicted them.
	rejoinTime = 15 * time.Second
	// leader is no client's id, so that each is a follower.
	leader = "gateway"
)

var madeUp = regexp.MustCompile(`^console-consumer-\d+$`)

// A group is those of its members that are on this gateway. The gateway's mutex guards all in this file.
type group struct {
	name      string
	members   map[string]*member
	changedAt time.Duration
}

func (g *group) remove(m *member, now time.Duration) {
	delete(g.members, m.id)
	g.changedAt = now
}

func (g *group) static(instance string) *member {
	for _, m := range g.members {
		if instance != "" && m.instance == instance {
			return m
		}
	}
	return nil
}

func (g *Gateway) members() iter.Seq[*member] {
	return func(yield func(*member) bool) {
		for _, group := range g.groups {
			for _, m := range group.members {
				if !yield(m) {
					return
				}
			}
		}
	}
}

func (g *Gateway) reviewMembers() {
	for m := range g.members() {
		for _, s := range m.streams {
			if s.parked {
				m.offer(s)
			}
		}
		m.hurry()
		if why := m.core.Expired(g.now); why != "" {
			m.log.Warn("evicted the client; what it has not committed will be delivered again", "reason", why)
			g.counts.evictions.Add(1)
			m.leave()
		}
	}
	for name, group := range g.groups {
		if len(group.members) == 0 && g.now-group.changedAt > rejoinTime {
			delete(g.groups, name)
		}
	}
}

// identify returns the member that a request is from.
func (c *conn) identify(groupName, id string, instance *string) (*member, *kerr.Error) {
	group := c.groups[groupName]
	switch {
	case group == nil:
	case group.members[id] != nil:
		c.member = group.members[id]
		return c.member, nil
	case instance != nil && group.static(*instance) != nil:
		return nil, kerr.FencedInstanceID
	}
	return nil, kerr.UnknownMemberID
}

func (c *conn) join(h header, request *kmsg.JoinGroupRequest) kmsg.Response {
	response := kmsg.NewPtrJoinGroupResponse()
	response.MemberID = request.MemberID
	timeouts := membership.Timeouts{
		Session:   time.Duration(request.SessionTimeoutMillis) * time.Millisecond,
		Rebalance: time.Duration(max(request.RebalanceTimeoutMillis, request.SessionTimeoutMillis)) * time.Millisecond,
	}
	var m *member
	topics, refusal, err := checkJoin(request, timeouts)
	switch {
	case refusal != nil:
	case request.MemberID == "":
		m, refusal, err = c.admitMember(h, request)
	default:
		m, refusal = c.identify(request.Group, request.MemberID, request.InstanceID)
	}
	if m != nil && m.failure != nil {
		refusal, err = m.refusal(), m.failure
		m.leave()
	}
	if err != nil {
		c.refuse("refused a member", "client", c.socket.RemoteAddr(), "group", request.Group, "reason", err)
	}
	if refusal != nil {
		response.ErrorCode = refusal.Code
		return response
	}
	c.member, m.timeouts = m, timeouts
	m.subscribe(topics)
	generation, release := m.core.Join(c.id, timeouts, c.now)
	m.release(release)
	response.Generation, response.Protocol, response.LeaderID, response.MemberID = generation, &request.Protocols[0].Name, leader, m.id
	return response
}

// checkJoin returns the topics that a client subscribes to, in order.
func checkJoin(request *kmsg.JoinGroupRequest, timeouts membership.Timeouts) (topics []string, _ *kerr.Error, _ error) {
	isText := func(s string) bool { return s != "" && utf8.ValidString(s) && !strings.ContainsRune(s, 0) }
	switch {
	case !isText(request.Group) || request.InstanceID != nil && !isText(*request.InstanceID):
		return nil, kerr.InvalidGroupID, errors.New("its group.id or group.instance.id is empty, or is not text")
	case timeouts.Session < leastSession || timeouts.Session > mostSession:
		return nil, kerr.InvalidSessionTimeout, fmt.Errorf("its session.timeout.ms is not between %s and %s", leastSession, mostSession)
	case request.ProtocolType != "consumer" || len(request.Protocols) == 0 || request.Protocols[0].Name == "stream":
		return nil, kerr.InconsistentGroupProtocol, errors.New("it is no plain consumer: Kafka Streams and Connect assign their own work")
	}
	// Every version of a subscription begins so, and clients differ in what follows.
	r := kbin.Reader{Src: request.Protocols[0].Metadata}
	r.Int16()
	for n := r.ArrayLen(); n > 0 && r.Ok(); n-- {
		topic := r.String()
		if err := client.CheckTopic(topic); err != nil {
			return nil, kerr.InvalidTopicException, err
		}
		topics = append(topics, topic)
	}
	if !r.Ok() {
		return nil, kerr.InvalidRequest, errMalformed
	}
	slices.Sort(topics)
	return slices.Compact(topics), nil, nil
}

// admitMember returns a new member, or the static one whose place the client takes.
func (c *conn) admitMember(h header, request *kmsg.JoinGroupRequest) (*member, *kerr.Error, error) {
	if c.stopping {
		return nil, kerr.CoordinatorNotAvailable, nil
	}
	in := cmp.Or(c.groups[request.Group], &group{name: request.Group, members: map[string]*member{}})
	instance := *cmp.Or(request.InstanceID, new(""))
	m := in.static(instance)
	if m != nil {
		in.remove(m, c.now)
		m.release(m.core.Replace())
	} else {
		number, err := c.reserveConsumer()
		if err != nil {
			return nil, kerr.GroupMaxSizeReached, err
		}
		m = &member{
			g: c.Gateway, log: c.log.With("group", in.name, "member", number), group: in, instance: instance,
			core: membership.New(), streams: map[model.Partition]*stream{}, stop: func() {},
		}
		begun := make(chan struct{})
		m.begin = sync.OnceFunc(func() { close(begun) })
		switch {
		case h.client != "console-consumer" || !madeUp.MatchString(in.name):
		case c.member != nil && c.member.group.name == in.name:
			m.scratch = c.member.scratch // the same run, after an eviction
		default:
			m.scratch = in.name + "-" + rand.Text()
		}
		c.tasks.Go(func() { m.run(number, begun) })
	}
	m.id, m.client = rand.Text(), h.client
	c.groups[in.name], in.members[m.id] = in, m
	m.log.Info("a client has joined", "client.id", h.client)
	return m, nil, nil
}

func (c *conn) sync(request *kmsg.SyncGroupRequest) kmsg.Response {
	response := kmsg.NewPtrSyncGroupResponse()
	m, refusal := c.identify(request.Group, request.MemberID, request.InstanceID)
	if refusal != nil {
		response.ErrorCode = refusal.Code
		return response
	}
	partitions, ok := m.core.Sync(c.id, request.Generation, c.now)
	if !ok {
		response.ErrorCode = kerr.RebalanceInProgress.Code
		return response
	}
	m.begin()
	var assignment kmsg.ConsumerMemberAssignment
	for i, p := range partitions {
		if i == 0 || p.Topic != partitions[i-1].Topic {
			assignment.Topics = append(assignment.Topics, kmsg.ConsumerMemberAssignmentTopic{Topic: p.Topic})
		}
		topic := &assignment.Topics[len(assignment.Topics)-1]
		topic.Partitions = append(topic.Partitions, p.Number)
	}
	response.MemberAssignment = assignment.AppendTo(nil)
	return response
}

func (c *conn) heartbeat(request *kmsg.HeartbeatRequest) kmsg.Response {
	m, refusal := c.identify(request.Group, request.MemberID, request.InstanceID)
	// A failure is told at the Join, where every client reports it.
	if m != nil && (m.core.Heartbeat(request.Generation, c.now) || m.failure != nil) {
		refusal = kerr.RebalanceInProgress
	}
	return &kmsg.HeartbeatResponse{ErrorCode: codeOf(refusal)}
}

func (c *conn) leave(request *kmsg.LeaveGroupRequest) kmsg.Response {
	leave := func(id string, instance *string) int16 {
		m, refusal := c.identify(request.Group, id, instance)
		if id == "" && refusal == kerr.FencedInstanceID { // a static member is named by its instance alone
			m, refusal = c.groups[request.Group].static(*instance), nil
		}
		if m != nil {
			m.log.Info("the client has left")
			m.leave()
		}
		return codeOf(refusal)
	}
	response := kmsg.NewPtrLeaveGroupResponse()
	if request.Version < 3 {
		response.ErrorCode = leave(request.MemberID, nil)
	}
	for _, m := range request.Members {
		response.Members = append(response.Members, kmsg.LeaveGroupResponseMember{MemberID: m.MemberID, InstanceID: m.InstanceID, ErrorCode: leave(m.MemberID, m.InstanceID)})
	}
	return response
}
