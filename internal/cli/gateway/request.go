package gateway

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// versions has the requests that are offered, each from its least version to its greatest.
var versions = map[kmsg.Key][2]int16{
	kmsg.Produce:         {0, 7}, // unless 0 is offered, older librdkafka does not compress; see leastProduce
	kmsg.Fetch:           {4, 11},
	kmsg.ListOffsets:     {1, 5},
	kmsg.Metadata:        {0, 8},
	kmsg.OffsetCommit:    {2, 7},
	kmsg.OffsetFetch:     {1, 5},
	kmsg.FindCoordinator: {0, 2},
	kmsg.JoinGroup:       {0, 5},
	kmsg.Heartbeat:       {0, 3},
	kmsg.LeaveGroup:      {0, 3},
	kmsg.SyncGroup:       {0, 3},
	kmsg.ApiVersions:     {0, 3},
	kmsg.InitProducerID:  {0, 1},
	// It is offered only to be refused. Otherwise librdkafka waits in silence.
	kmsg.ConsumerGroupHeartbeat: {0, 1},
}

// maxPartitions is the most that one request may name.
const maxPartitions = 20_000

var errMalformed = errors.New("the request is malformed")

// A header is a request's.
type header struct {
	key         kmsg.Key
	version     int16
	correlation int32
	client      string
	arrived     time.Time
}

// begin reads a request. Only a Produce and a commit take effect at once: the others do in their turn to be answered.
func (c *conn) begin(frame []byte) (h header, _ answer, _ error) {
	r := kbin.Reader{Src: frame}
	h = header{key: kmsg.Key(r.Int16()), version: r.Int16(), correlation: r.Int32(), arrived: time.Now()}
	if client := r.NullableString(); client != nil {
		h.client = *client
	}
	offered, known := versions[h.key]
	inRange := h.version >= offered[0] && h.version <= offered[1]
	switch {
	case !r.Ok():
		return h, nil, errMalformed
	case h.key == kmsg.ApiVersions:
		response := apiVersions(inRange)
		if !inRange {
			h.version = 0 // which every client can read
		}
		return h, func() (kmsg.Response, error) { return response, nil }, nil
	case !known || !inRange || h.key == kmsg.Produce && h.version < leastProduce:
		return h, nil, fmt.Errorf("%s (key %d), version %d, is not offered", h.key.Name(), h.key, h.version)
	case h.key == kmsg.ConsumerGroupHeartbeat:
		return h, c.refuseNewProtocol, nil
	case h.key == kmsg.Produce:
		answer, err := c.produce(&r)
		return h, answer, err
	}
	request := h.key.Request()
	request.SetVersion(h.version)
	if err := request.ReadFrom(bytes.Clone(r.Src)); err != nil {
		return h, nil, fmt.Errorf("%s: %w", h.key.Name(), errMalformed)
	}
	if commit, ok := request.(*kmsg.OffsetCommitRequest); ok {
		return h, c.commit(h, commit), nil
	}
	return h, func() (kmsg.Response, error) { return c.answer(h, request), nil }, nil
}

func (c *conn) answer(h header, request kmsg.Request) (response kmsg.Response) {
	// These may wait.
	switch request := request.(type) {
	case *kmsg.MetadataRequest:
		return c.metadata(h, request)
	case *kmsg.FetchRequest:
		return c.fetch(h, request)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch request := request.(type) {
	case *kmsg.ListOffsetsRequest:
		return c.listOffsets(request)
	case *kmsg.OffsetFetchRequest:
		return c.committed(request)
	case *kmsg.FindCoordinatorRequest:
		return c.findCoordinator(request)
	case *kmsg.JoinGroupRequest:
		return c.join(h, request)
	case *kmsg.SyncGroupRequest:
		return c.sync(request)
	case *kmsg.HeartbeatRequest:
		return c.heartbeat(request)
	case *kmsg.LeaveGroupRequest:
		return c.leave(request)
	case *kmsg.InitProducerIDRequest:
		return c.initProducer(request)
	default:
		panic("there is no answer to " + h.key.Name())
	}
}

func (h header) appendResponse(frame []byte, response kmsg.Response) []byte {
	response.SetVersion(h.version)
	frame = kbin.AppendInt32(append(frame, 0, 0, 0, 0), h.correlation)
	if response.IsFlexible() && h.key != kmsg.ApiVersions {
		frame = append(frame, 0) // no tagged fields
	}
	frame = response.AppendTo(frame)
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-4))
	return frame
}

func apiVersions(understood bool) *kmsg.ApiVersionsResponse {
	response := kmsg.NewPtrApiVersionsResponse()
	if !understood {
		response.ErrorCode = kerr.UnsupportedVersion.Code
	}
	for _, key := range slices.Sorted(maps.Keys(versions)) {
		response.ApiKeys = append(response.ApiKeys, kmsg.ApiVersionsResponseApiKey{ApiKey: key.Int16(), MinVersion: versions[key][0], MaxVersion: versions[key][1]})
	}
	return response
}

func (c *conn) refuseNewProtocol() (kmsg.Response, error) {
	const why = "the gateway offers only group.protocol=classic"
	c.refuse("refused a member", "client", c.socket.RemoteAddr(), "reason", why)
	response := kmsg.NewPtrConsumerGroupHeartbeatResponse()
	response.ErrorCode, response.ErrorMessage = kerr.UnsupportedVersion.Code, new(why)
	return response, nil
}

// codeOf returns 0 for no error.
func codeOf(err *kerr.Error) int16 {
	if err == nil {
		return 0
	}
	return err.Code
}
