package gateway

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// poll returns a client's next records.
func poll(t *testing.T, c *kgo.Client, n int) (records []*kgo.Record) {
	t.Helper()
	for ctx := rig.Context(t); len(records) < n; {
		fetches := c.PollRecords(ctx, n-len(records))
		rig.Must(t, fetches.Err())
		records = append(records, fetches.Records()...)
	}
	return records
}

func TestARecordComesBackAsItWasSentInEveryCodec(t *testing.T) {
	s := newStage(t, 1)
	at, long := time.UnixMilli(1_700_000_000_123), bytes.Repeat([]byte("compressible "), 5000)
	var sent []*kgo.Record
	for _, codec := range []kgo.CompressionCodec{kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
		records := []*kgo.Record{
			{Key: []byte("k"), Value: long, Timestamp: at, Headers: []kgo.RecordHeader{{Key: "h", Value: []byte("1")}, {Key: "h"}, {Value: []byte{}}}},
			{Key: []byte{}, Timestamp: at.Add(-time.Hour)},
			{Value: []byte{}, Timestamp: at},
		}
		rig.Must(t, s.franz(kgo.ProducerBatchCompression(codec)).ProduceSync(rig.Context(t), records...).FirstErr())
		sent = append(sent, records...)
	}
	show := func(r *kgo.Record, headers []kgo.RecordHeader) string {
		return fmt.Sprintf("%#v %#v %#v %d", r.Key, r.Value, append([]kgo.RecordHeader{}, headers...), r.Timestamp.UnixMilli())
	}
	for i, r := range poll(t, s.franz(kgo.ConsumeTopics(topic)), len(sent)) {
		own, last := r.Headers[:len(r.Headers)-1], r.Headers[len(r.Headers)-1]
		if got, want := show(r, own), show(sent[i], sent[i].Headers); got != want {
			t.Errorf("record %d is %.200s, want %.200s", i, got, want)
		}
		if name, err := stamp.Parse(last.Value); last.Key != stamp.Header || err != nil || name.Seq != uint64(i+1) {
			t.Errorf("record %d ends with the header %q", i, last)
		}
	}
}

func TestARetriedBatchIsWrittenOnce(t *testing.T) {
	s := newStage(t, 1, func(s *stage) { s.writing.Ack = dualwrite.AckCluster })
	c := s.dial()
	c.want(c.produce(0, batchOf(7, 40, "a", "b")), nil)
	c.want(c.produce(0, batchOf(7, 40, "a", "b")), nil)
	c.want(c.produce(0, batchOf(7, 43, "d")), kerr.OutOfOrderSequenceNumber)

	thaw := s.freeze()
	c.send(frameOf(produceRequest(0, batchOf(7, 42, "c"))))
	rig.Await(t, func() error { return errorIf(s.writer.Status().Accepted < 3) })
	rig.Must(t, c.Close())
	again := s.dial()
	again.send(frameOf(produceRequest(0, batchOf(7, 42, "c"))))
	rig.Must(t, again.SetReadDeadline(time.Now().Add(200*time.Millisecond)))
	if _, err := again.Read(make([]byte, 1)); err == nil {
		t.Fatal("the retry was answered before the first try had its receipt")
	}
	thaw()
	again.want(again.produced(), nil)
	s.wantLogged("a b c")
}

func errorIf(notYet bool) error {
	if notYet {
		return errors.New("not yet")
	}
	return nil
}

func TestABatchIsRefusedWhole(t *testing.T) {
	s := newStage(t, 1)
	c := s.dial()
	c.want(c.produce(0, batchOf(7, 0, "a", strings.Repeat("x", 2<<20))), kerr.MessageTooLarge)
	c.want(c.produce(0, batchOf(7, 2, "overtakes")), kerr.OutOfOrderSequenceNumber)
	c.want(c.produce(0, batchOf(7, 0, "a")), nil) // as Java splits it

	damaged := batchOf(-1, -1, "b")
	rig.FlipLastByte(damaged)
	c.want(c.produce(0, damaged), kerr.CorruptMessage)
	c.want(c.produce(0, rewritten(batchOf(-1, -1, "b", "c"), func(b *kmsg.RecordBatch) { b.Records = b.Records[:len(b.Records)-1] })), kerr.InvalidRecord)
	c.want(c.produce(1, batchOf(-1, -1, "b")), kerr.UnknownTopicOrPartition)
	c.want(c.produce(-1, batchOf(-1, -1, "b")), kerr.UnknownTopicOrPartition)
	s.wantLogged("a")
}

func TestAKeylessRecordIsRoutedByItsID(t *testing.T) {
	s := newStage(t, 4)
	producer := s.franz(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	send := func(value string, headers ...kgo.RecordHeader) {
		for partition := range int32(4) {
			rig.Must(t, producer.ProduceSync(rig.Context(t), &kgo.Record{Partition: partition, Value: []byte(value), Headers: headers}).FirstErr())
		}
	}
	send("payment", kgo.RecordHeader{Key: dualwrite.IDHeader, Value: []byte("p-1")})
	send("end")
	var values []string
	for _, r := range poll(t, s.franz(kgo.ConsumeTopics(topic)), 5) {
		values = append(values, string(r.Value))
	}
	slices.Sort(values)
	if strings.Join(values, " ") != "end end end end payment" {
		t.Errorf("got %q", values)
	}
}

// The second connection has the producer's next batch, while the first is still waiting for room.
func TestBackPressureKeepsAProducersOrder(t *testing.T) {
	s := newStage(t, 1, quicklyFull)
	s.write("first")
	var words []string
	for i := range 200 {
		words = append(words, fmt.Sprintf("%d-%04000d", i, 0))
	}
	thaw := s.freeze()
	one, two := s.dial(), s.dial()
	one.send(frameOf(produceRequest(0, batchOf(7, 0, words[:199]...))))
	rig.Await(t, func() error { return errorIf(s.writer.Status().Pending < 10) })
	two.send(frameOf(produceRequest(0, batchOf(7, 199, words[199]))))
	time.Sleep(100 * time.Millisecond)
	thaw()
	one.want(one.produced(), nil)
	two.want(two.produced(), nil)
	s.wantLogged("first " + strings.Join(words, " "))
}

func TestARequestThatItsClientHasGivenUpOnIsNotWritten(t *testing.T) {
	s := newStage(t, 1, quicklyFull)
	s.write("first")
	thaw := s.freeze()
	large, stuck, late := strings.Repeat("x", 150<<10), s.dial(), s.dial()
	stuck.send(frameOf(produceRequest(0, batchOf(-1, -1, large))))
	rig.Await(t, func() error { return errorIf(s.writer.Status().Accepted < 2) })
	late.send(frameOf(produceRequest(0, batchOf(-1, -1, large, "late"))))
	time.Sleep(roomPatience)
	late.wantClosed()
	thaw()
	stuck.want(stuck.produced(), nil)
	s.wantLogged("first " + large)
}

// Each try comes on a new connection. None may stay for as long as the writer is full.
func TestAnIdempotentProducersTriesAreGivenUpAndThenWrittenOnce(t *testing.T) {
	s := newStage(t, 1, quicklyFull)
	s.write("first")
	thaw := s.freeze()
	large, stuck := strings.Repeat("x", 150<<10), s.dial()
	stuck.send(frameOf(produceRequest(0, batchOf(7, 0, large))))
	rig.Await(t, func() error { return errorIf(s.writer.Status().Accepted < 2) })
	batches, tries := [][]byte{batchOf(7, 1, large, "b"), batchOf(7, 3, "c")}, []*caller{s.dial(), s.dial(), s.dial()}
	for _, try := range tries {
		try.send(slices.Concat(frameOf(produceRequest(0, batches[0])), frameOf(produceRequest(0, batches[1]))))
	}
	time.Sleep(roomPatience)
	for _, try := range tries {
		try.wantClosed()
	}
	thaw()
	stuck.want(stuck.produced(), nil)
	for _, data := range append(batches, batches...) {
		stuck.want(stuck.produce(0, data), nil)
	}
	s.wantLogged("first " + large + " " + large + " b c")
}

func TestAClientStartsWithBothClustersDown(t *testing.T) {
	s := newStage(t, 3)
	s.write("a")
	s.stop()
	for _, c := range s.clusters {
		c.Kill()
	}
	s.start()
	for _, topics := range [][]kmsg.MetadataRequestTopic{nil, {{Topic: new(topic)}}} {
		if got := ask[*kmsg.MetadataResponse](s.dial(), &kmsg.MetadataRequest{Topics: topics}).Topics; len(got) != 1 || len(got[0].Partitions) != 3 {
			t.Fatalf("%+v", got)
		}
	}
	s.write("b")
	for _, c := range s.clusters {
		rig.Must(t, c.Restart())
	}
	s.wantLogged("a b")
}

func TestMetadataSaysWhatIsWrongWithATopic(t *testing.T) {
	c := newStage(t, 1).dial()
	for name, want := range map[string]*kerr.Error{"absent": kerr.UnknownTopicOrPartition, "no spaces": kerr.InvalidTopicException, topic: nil} {
		rig.Await(t, func() error {
			got := ask[*kmsg.MetadataResponse](c, &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &name}}}).Topics[0]
			return errorIf(got.ErrorCode != codeOf(want))
		})
	}
}

func TestAStopAnswersWhatItHasRead(t *testing.T) {
	s := newStage(t, 1, func(s *stage) { s.writing.Ack = dualwrite.AckCluster })
	s.write("a")
	c, thaw := s.dial(), s.freeze()
	c.send(frameOf(produceRequest(0, batchOf(-1, -1, "b"))))
	rig.Await(t, func() error { return errorIf(s.writer.Status().Accepted < 2) })
	go s.stop()
	<-s.closing.Done()
	thaw()
	c.want(c.produced(), nil)
	c.wantClosed()
}
