package gateway

import (
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"log/slog"
	"net"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/broker/model"
	"github.com/dualkafka/dualkafka/internal/broker/sandbox"
	"github.com/dualkafka/dualkafka/internal/cli/gateway/batch"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/merge"
)

const topic, groupName = "orders", "billing"

// A stage is two embedded clusters, and a gateway in front of them.
type stage struct {
	*Gateway
	t        testing.TB
	clusters [2]*sandbox.Cluster
	opts     Options
	writing  dualwrite.Options
	addr     string
	stop     func()
}

func newStage(t *testing.T, partitions int32, adjust ...func(*stage)) *stage {
	t.Parallel()
	return stageFor(t, partitions, adjust...)
}

func stageFor(t testing.TB, partitions int32, adjust ...func(*stage)) *stage {
	s := &stage{t: t}
	for c := range s.clusters {
		s.clusters[c] = rig.Cluster(t, map[string]int32{topic: partitions})
	}
	a, b, log := cluster.At(s.clusters[0].Addr()), cluster.At(s.clusters[1].Addr()), slog.New(slog.NewTextHandler(rig.Output(t), nil))
	s.opts = Options{Dir: t.TempDir(), Merge: merge.Options{A: a, B: b, Logger: log}, HandoverTimeout: time.Millisecond}
	s.writing = dualwrite.Options{A: a, B: b, Logger: log}
	for _, f := range adjust {
		f(s)
	}
	s.start()
	return s
}

// quicklyFull gives the writer little memory, no disk and only cluster a. With two clusters, it would make room
// by giving up the copies of whichever thaws later.
func quicklyFull(s *stage) {
	s.writing.Strategy, s.writing.MaxMemory, s.writing.B = dualwrite.Block, 256<<10, cluster.Config{}
}

// beside starts another gateway on the same clusters.
func (s *stage) beside() *stage {
	other := *s
	other.opts.Dir = s.t.TempDir()
	other.start()
	return &other
}

func (s *stage) start() {
	s.writing.Dir = s.opts.Dir
	w, err := dualwrite.Open(s.writing)
	rig.Must(s.t, err)
	var stop func()
	s.Gateway, s.addr, stop, err = Start(w, s.opts)
	rig.Must(s.t, err)
	s.stop = sync.OnceFunc(func() {
		stop()
		ctx, cancel := context.WithTimeout(context.Background(), 4*time.Second)
		defer cancel()
		rig.Must(s.t, w.Close(ctx))
	})
	s.t.Cleanup(s.stop)
}

func (s *stage) freeze() (thaw func()) {
	thaw = func() {
		s.clusters[0].Thaw()
		s.clusters[1].Thaw()
	}
	s.clusters[0].Freeze()
	s.clusters[1].Freeze()
	s.t.Cleanup(thaw)
	return thaw
}

func (s *stage) franz(opts ...kgo.Opt) *kgo.Client {
	c, err := kgo.NewClient(append(opts, kgo.SeedBrokers(s.addr), kgo.DefaultProduceTopic(topic))...)
	rig.Must(s.t, err)
	s.t.Cleanup(c.Close)
	return c
}

// write sends the words of a line to partition 0, each in a batch of its own.
func (s *stage) write(line string) {
	s.t.Helper()
	c := s.dial()
	for word := range strings.FieldsSeq(line) {
		c.want(c.produce(0, batchOf(-1, -1, word)), nil)
	}
}

// wantLogged fails unless each of the writer's clusters has exactly the words of a line.
func (s *stage) wantLogged(line string) {
	s.t.Helper()
	rig.Must(s.t, s.writer.DrainAll(rig.Context(s.t)))
	for c := range s.writer.Status().Clusters {
		var words []string
		for _, m := range rig.Read(s.t, s.clusters[c].Addr(), topic) {
			words = append(words, string(m.Value))
		}
		if got := strings.Join(words, " "); got != line {
			s.t.Errorf("%s has %.10q, want %.10q", cluster.Name(c), words, strings.Fields(line))
		}
	}
}

func batchOf(producer int64, sequence int32, values ...string) []byte {
	var b batch.Builder
	for _, value := range values {
		b.Add(&model.Record{Value: []byte(value), Timestamp: time.Now()})
	}
	data, _ := b.Take()
	return rewritten(data, func(raw *kmsg.RecordBatch) {
		raw.ProducerID, raw.ProducerEpoch, raw.FirstSequence = producer, 0, sequence
	})
}

// rewritten returns a batch with changes, and with the length and the checksum that go with them.
func rewritten(data []byte, change func(*kmsg.RecordBatch)) []byte {
	var raw kmsg.RecordBatch
	_ = raw.ReadFrom(data) // the tests' own
	change(&raw)
	data = raw.AppendTo(nil)
	binary.BigEndian.PutUint32(data[rig.BatchLength:], uint32(len(data)-rig.BatchLength-4))
	binary.BigEndian.PutUint32(data[rig.BatchChecksum:], crc32.Checksum(data[rig.BatchAttributes:], crc32.MakeTable(crc32.Castagnoli)))
	return data
}

// A caller is a client that does only as it is told.
type caller struct {
	net.Conn
	t  testing.TB
	id string
}

func (s *stage) dial() *caller {
	conn, err := net.Dial("tcp", s.addr)
	rig.Must(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	return &caller{conn, s.t, "test"}
}

// frameOf returns a request at the last version that is offered, or else at 0.
func frameOf(request kmsg.Request) []byte { return frameFrom("test", request) }

func frameFrom(client string, request kmsg.Request) []byte {
	request.SetVersion(versions[kmsg.Key(request.Key())][1])
	return kmsg.NewRequestFormatter(kmsg.FormatterClientID(client)).AppendRequest(nil, request, 1)
}

func (c *caller) send(frame []byte) {
	c.t.Helper()
	_, err := c.Write(frame)
	rig.Must(c.t, err)
}

func (c *caller) receive(into kmsg.Response) {
	c.t.Helper()
	rig.Must(c.t, c.SetReadDeadline(time.Now().Add(rig.Patience)))
	var size int32
	rig.Must(c.t, binary.Read(c, binary.BigEndian, &size))
	frame := make([]byte, size)
	_, err := io.ReadFull(c, frame)
	rig.Must(c.t, err)
	if into.IsFlexible() && into.Key() != kmsg.ApiVersions.Int16() {
		frame = frame[1:]
	}
	rig.Must(c.t, into.ReadFrom(frame[4:]))
}

func ask[R kmsg.Response](c *caller, request kmsg.Request) R {
	c.t.Helper()
	c.send(frameFrom(c.id, request))
	response := request.ResponseKind()
	c.receive(response)
	return response.(R)
}

func (c *caller) want(code int16, want *kerr.Error) {
	c.t.Helper()
	if code != codeOf(want) {
		c.t.Fatalf("got %v, want %v", kerr.ErrorForCode(code), want)
	}
}

func (c *caller) wantClosed() {
	c.t.Helper()
	rig.Must(c.t, c.SetReadDeadline(time.Now().Add(rig.Patience)))
	if n, err := io.Copy(io.Discard, c); n > 0 || os.IsTimeout(err) {
		c.t.Fatalf("read %d bytes, and then: %v", n, err)
	}
}

func produceRequest(partition int32, data []byte) *kmsg.ProduceRequest {
	return &kmsg.ProduceRequest{Acks: -1, Topics: []kmsg.ProduceRequestTopic{
		{Topic: topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: partition, Records: data}}},
	}}
}

func (c *caller) produce(partition int32, data []byte) int16 {
	c.t.Helper()
	c.send(frameOf(produceRequest(partition, data)))
	return c.produced()
}

func (c *caller) produced() int16 {
	c.t.Helper()
	response := &kmsg.ProduceResponse{Version: versions[kmsg.Produce][1]}
	c.receive(response)
	return response.Topics[0].Partitions[0].ErrorCode
}

func fetchRequest(offset int64) *kmsg.FetchRequest {
	return &kmsg.FetchRequest{MaxWaitMillis: 50, MinBytes: 1, MaxBytes: 1 << 20, Topics: []kmsg.FetchRequestTopic{
		{Topic: topic, Partitions: []kmsg.FetchRequestTopicPartition{{FetchOffset: offset, PartitionMaxBytes: 1 << 20}}},
	}}
}

// A fetched is what one fetch of partition 0 brought.
type fetched struct {
	code            int16
	words           []string
	next, watermark int64
}

func (c *caller) fetch(offset int64) fetched {
	c.t.Helper()
	p := ask[*kmsg.FetchResponse](c, fetchRequest(offset)).Topics[0].Partitions[0]
	decoded, next := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{Offset: offset, Topic: topic}, &p, kgo.DefaultDecompressor(), nil)
	f := fetched{code: p.ErrorCode, next: next, watermark: p.HighWatermark}
	if f.code == 0 {
		rig.Must(c.t, decoded.Err)
	}
	for _, r := range decoded.Records {
		f.words = append(f.words, string(r.Value))
	}
	return f
}

// wantRead fetches from an offset until the gateway says that it has caught up, with the words of a line. It returns the end.
func (c *caller) wantRead(offset int64, line string) int64 {
	c.t.Helper()
	var words []string
	rig.Await(c.t, func() error {
		f := c.fetch(offset)
		c.want(f.code, nil)
		words, offset = append(words, f.words...), f.next
		if len(words) < len(strings.Fields(line)) || f.watermark != offset || len(f.words) > 0 {
			return fmt.Errorf("read %q, to %d of %d", words, offset, f.watermark)
		}
		return nil
	})
	if got := strings.Join(words, " "); got != line {
		c.t.Fatalf("read %q, want %q", got, line)
	}
	return offset
}

func (c *caller) listOffset(timestamp int64) int64 {
	c.t.Helper()
	p := ask[*kmsg.ListOffsetsResponse](c, &kmsg.ListOffsetsRequest{Topics: []kmsg.ListOffsetsRequestTopic{
		{Topic: topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{{Timestamp: timestamp}}},
	}}).Topics[0].Partitions[0]
	c.want(p.ErrorCode, nil)
	return p.Offset
}
