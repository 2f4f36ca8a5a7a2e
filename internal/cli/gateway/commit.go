package gateway

import (
	"cmp"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dualkafka/dualkafka/internal/broker/model"
	"github.com/dualkafka/dualkafka/internal/cli/gateway/ranges"
)

// commitWait is how long a commit waits for a cluster, before the client is told to try again. Heartbeats wait behind it, so
// it is also at most half the client's session.
const commitWait = 8 * time.Second

// An awaited is a commit that no cluster has yet.
type awaited struct {
	stream  *stream
	records int64
	code    *int16
}

// commit takes effect when it is read, so that all those on their way share one checkpoint.
func (c *conn) commit(h header, request *kmsg.OffsetCommitRequest) answer {
	response := kmsg.NewPtrOffsetCommitResponse()
	var left []awaited
	wait := commitWait
	c.locked(func() {
		m, stranger := c.identify(request.Group, request.MemberID, request.InstanceID)
		if m != nil {
			m.core.Heard(c.now)
			if m.scratch != "" {
				c.complain("a console consumer commits, but no later run resumes a group of this name; give --group another", "group", request.Group)
			}
			wait = min(wait, m.timeouts.Session/2)
		}
		for _, topic := range request.Topics {
			answers := make([]kmsg.OffsetCommitResponseTopicPartition, len(topic.Partitions))
			for i, p := range topic.Partitions {
				s, records, refusal := c.finish(m, model.Partition{Topic: topic.Topic, Number: p.Partition}, ranges.Offset(p.Offset))
				answers[i].Partition, answers[i].ErrorCode = p.Partition, codeOf(cmp.Or(refusal, stranger))
				if s != nil {
					left = append(left, awaited{s, records, &answers[i].ErrorCode})
				}
			}
			response.Topics = append(response.Topics, kmsg.OffsetCommitResponseTopic{Topic: topic.Topic, Partitions: answers})
		}
	})
	return func() (kmsg.Response, error) {
		c.await(h.arrived.Add(wait), func() bool {
			left = slices.DeleteFunc(left, func(a awaited) bool { return a.stream.ended || a.stream.progress.Saved >= a.records })
			return len(left) == 0
		})
		for _, a := range left {
			*a.code = kerr.CoordinatorLoadInProgress.Code
		}
		return response, nil
	}
}

// finish marks the records below an offset, if that is in a range of the member's own. It then returns its stream, and how many
// records a checkpoint has to cover.
func (c *conn) finish(m *member, p model.Partition, offset ranges.Offset) (_ *stream, records int64, _ *kerr.Error) {
	refuse := func(reason string) (*stream, int64, *kerr.Error) {
		c.refuse("refused a commit", "client", c.socket.RemoteAddr(), "topic", p.Topic, "partition", p.Number, "offset", offset, "reason", reason)
		return nil, 0, kerr.PolicyViolation
	}
	if offset.Zone() != ranges.Members && offset != ranges.Nowhere {
		return refuse("it is no member's offset: a member cannot seek to the beginning, the end or a time")
	}
	s := c.streams[streamKey{p, offset.Number()}]
	if m == nil || s == nil || m.streams[p] != s {
		return nil, 0, nil
	}
	records, ok := s.finish(offset)
	if !ok {
		return refuse("it is past the records that the client was given")
	}
	s.committer = c
	return s, records, nil
}

// committed answers an OffsetFetch. It never gives -1, on which a client would reset its offset by itself.
func (c *conn) committed(request *kmsg.OffsetFetchRequest) kmsg.Response {
	response := kmsg.NewPtrOffsetFetchResponse()
	group := c.groups[request.Group]
	switch {
	case group != nil && len(group.members) > 0:
	case group != nil || c.now < rejoinTime:
		response.ErrorCode = kerr.CoordinatorLoadInProgress.Code
	default:
		c.refuse("refused to give a group's offsets, since it has no member here; use subscribe(), or assign() with no group.id",
			"client", c.socket.RemoteAddr(), "group", request.Group)
		response.ErrorCode = kerr.GroupAuthorizationFailed.Code
	}
	for _, topic := range request.Topics {
		answers := make([]kmsg.OffsetFetchResponseTopicPartition, len(topic.Partitions))
		for i, number := range topic.Partitions {
			offset := ranges.Nowhere
			if s := c.streamOf(group, model.Partition{Topic: topic.Topic, Number: number}); s != nil {
				offset = s.records.Committed()
			}
			answers[i] = kmsg.OffsetFetchResponseTopicPartition{
				Partition: number, Offset: int64(offset), LeaderEpoch: -1, Metadata: new(""), ErrorCode: response.ErrorCode,
			}
		}
		response.Topics = append(response.Topics, kmsg.OffsetFetchResponseTopic{Topic: topic.Topic, Partitions: answers})
	}
	return response
}

// streamOf finds a partition's stream for a request that names no member. Two have it only while one has yet to learn that it
// is lost.
func (c *conn) streamOf(in *group, p model.Partition) (found *stream) {
	if in == nil {
		return nil
	}
	for _, m := range in.members {
		switch s := m.streams[p]; {
		case !m.core.Holds(p):
		case m == c.member:
			return s
		case found == nil || s.records.End() > found.records.End():
			found = s
		}
	}
	return found
}
