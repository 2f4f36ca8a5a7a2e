package gateway

import (
	"encoding/binary"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func framed(body []byte) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...)
}

func TestABadFrameEndsOnlyItsConnection(t *testing.T) {
	s := newStage(t, 1)
	good := frameOf(produceRequest(0, batchOf(-1, -1, "never")))
	at := func(frame []byte, place int, bytes ...byte) []byte {
		frame = slices.Clone(frame)
		copy(frame[place:], bytes)
		return frame
	}
	for _, frame := range [][]byte{
		[]byte("GET / HTTP/1.1\r\n\r\n"),
		framed([]byte{0, 3, 0}),
		framed(good[4 : len(good)-1]),
		at(good, 0, 0x7f), // too large
		at(good, 6, 0, 2), // too old
		at(good, 6, 0, 99),
		at(frameOf(&kmsg.MetadataRequest{}), 0, 0, 0x20),
		frameOf(&kmsg.DeleteTopicsRequest{}),
	} {
		c := s.dial()
		c.send(frame)
		c.wantClosed()
	}
	s.dial().send(good[:len(good)-1]) // and no more

	c, response := s.dial(), &kmsg.ApiVersionsResponse{}
	c.send(at(frameOf(&kmsg.ApiVersionsRequest{}), 6, 0, 99))
	c.receive(response)
	c.want(response.ErrorCode, kerr.UnsupportedVersion)
	if len(response.ApiKeys) != len(versions) {
		t.Errorf("a newer client is offered %v", response.ApiKeys)
	}
	s.write("a")
	s.wantLogged("a")
}

func TestAClientThatStopsReadingHoldsUpNoOther(t *testing.T) {
	s := newStage(t, 1)
	large := strings.Repeat("x", 500_000)
	s.write(large)
	deaf := s.dial()
	deaf.wantRead(0, large)
	for range 100 {
		deaf.send(frameOf(fetchRequest(0)))
	}
	s.write("a")
	s.dial().wantRead(0, large+" a")
	s.stop()
}

func TestAFetchDoesNotHoldUpTheRequestsBehindIt(t *testing.T) {
	c := newStage(t, 1).dial()
	request := fetchRequest(c.wantRead(0, ""))
	request.MaxWaitMillis = int32(maxFetchWait.Milliseconds())
	began := time.Now()
	c.send(frameOf(request))
	c.send(frameOf(&kmsg.ApiVersionsRequest{}))
	c.receive(request.ResponseKind())
	if time.Since(began) >= maxFetchWait {
		t.Error("the fetch has waited for all of its time")
	}
}

// FuzzRequests goes round the guard that would turn a panic into a closed connection.
func FuzzRequests(f *testing.F) {
	s := stageFor(f, 1, func(s *stage) {
		s.opts.MaxMembers, s.opts.Merge.Logger, s.writing.Logger = 2, slog.New(slog.DiscardHandler), slog.New(slog.DiscardHandler)
	})
	for key := range versions {
		f.Add(frameOf(key.Request())[4:])
	}
	for _, request := range []kmsg.Request{
		produceRequest(0, batchOf(7, 0, "a", "b")), fetchRequest(0), fetchRequest(1 << 51), &s.follower(groupName).JoinGroupRequest,
		&kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: new(topic)}}},
		&kmsg.ListOffsetsRequest{Topics: []kmsg.ListOffsetsRequestTopic{{Topic: topic, Partitions: make([]kmsg.ListOffsetsRequestTopicPartition, 2)}}},
		&kmsg.OffsetCommitRequest{Topics: []kmsg.OffsetCommitRequestTopic{{Topic: topic, Partitions: make([]kmsg.OffsetCommitRequestTopicPartition, 1)}}},
		&kmsg.LeaveGroupRequest{Group: groupName, Members: []kmsg.LeaveGroupRequestMember{{InstanceID: new("i")}}},
	} {
		f.Add(frameOf(request)[4:])
	}
	socket := s.dial()
	s.write("a") // so that the gateway is serving
	f.Fuzz(func(t *testing.T, frame []byte) {
		c := newConn(s.Gateway, socket, 1)
		c.hangUp() // so that no answer waits
		h, answer, err := c.begin(frame)
		if err != nil {
			return
		}
		if response, err := answer(); err == nil && response != nil {
			if written := h.appendResponse(nil, response); int(binary.BigEndian.Uint32(written)) != len(written)-4 {
				t.Errorf("the response is %x", written)
			}
		}
	})
}
