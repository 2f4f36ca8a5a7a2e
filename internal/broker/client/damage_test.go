package client

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

// A shelf is a cluster on disk with one topic, in which each value names its partition and offset.
type shelf struct {
	rig.DiskCluster
	t     *testing.T
	topic string
}

func newShelf(t *testing.T, topic string, partitions int32) shelf {
	return shelf{rig.OnDisk(t, map[string]int32{topic: partitions}), t, topic}
}

func valueAt(partition int32, offset int64) string {
	return fmt.Sprintf("pay %d/%06d", partition, offset)
}

// fill writes the offsets from first up to end, to each of the partitions.
func (s shelf) fill(properties kafka.ConfigMap, first, end int64, partitions ...int32) {
	var messages []*kafka.Message
	for _, n := range partitions {
		for offset := first; offset < end; offset++ {
			messages = append(messages, &kafka.Message{TopicPartition: at(Partition{Topic: s.topic, Number: n}, 0), Value: []byte(valueAt(n, offset))})
		}
	}
	rig.Write(s.t, s.Addr(), properties, messages...)
}

func (s shelf) damage(partition int32, harm rig.Harm, offsets ...int64) {
	for _, offset := range slices.Backward(offsets) {
		rig.Damage(s.t, s.Segment(s.topic, partition), offset, harm)
	}
}

func (s shelf) target() Target {
	cfg := cluster.At(s.Addr())
	cfg.Properties["check.crcs"] = false
	return Target{Config: cfg, Log: slog.New(slog.DiscardHandler)}
}

func (s shelf) reader(start int64, partitions ...int32) *Reader {
	r, err := NewReader(s.target())
	rig.Must(s.t, err)
	s.t.Cleanup(r.Close)
	for _, n := range partitions {
		rig.Must(s.t, r.Start(Partition{Topic: s.topic, Number: n}, start))
	}
	return r
}

// A transcript is what a partition gave, as in "0-9 !10-19 20-29 end@30". The mark is that of damage.
type transcript struct {
	runs  []offsetRun
	ended string
}

type offsetRun struct {
	mark        string
	first, last int64
}

func (tr *transcript) add(mark string, first, last int64) {
	if n := len(tr.runs) - 1; n >= 0 && tr.runs[n].mark == mark && tr.runs[n].last == first-1 {
		tr.runs[n].last = last
	} else {
		tr.runs = append(tr.runs, offsetRun{mark, first, last})
	}
}

func (tr *transcript) String() string {
	var text strings.Builder
	for _, run := range tr.runs {
		fmt.Fprintf(&text, "%s%d-%d ", run.mark, run.first, run.last)
	}
	return text.String() + tr.ended
}

// want reads until each partition has ended, and requires these transcripts, from partition 0 on.
func (s shelf) want(r *Reader, want ...string) {
	s.t.Helper()
	got := make([]*transcript, len(want))
	for n := range got {
		got[n] = &transcript{}
	}
	for ctx := rig.Context(s.t); slices.ContainsFunc(got, func(tr *transcript) bool { return tr.ended == "" }); {
		fetches, err := r.Poll(20 * time.Millisecond)
		for _, f := range fetches {
			for _, m := range f.Records {
				if string(m.Value) != valueAt(f.Number, m.Offset) {
					s.t.Fatalf("partition %d has %q at offset %d", f.Number, m.Value, m.Offset)
				}
				got[f.Number].add("", m.Offset, m.Offset)
			}
			if f.AtEnd {
				got[f.Number].ended = fmt.Sprint("end@", f.End)
			}
		}
		if d, ok := errors.AsType[*Damage](err); ok {
			got[d.Number].add("!", d.First, d.Last)
		} else if err != nil || ctx.Err() != nil {
			s.t.Fatalf("got %v after %v", errors.Join(err, ctx.Err()), got)
		}
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		s.t.Fatalf("got %q, want %q", got, want)
	}
}

func addToBase(n int64) rig.Harm {
	return func(batch []byte) {
		binary.BigEndian.PutUint64(batch[rig.BatchBase:], binary.BigEndian.Uint64(batch[rig.BatchBase:])+uint64(n))
	}
}

func setLength(n uint32) rig.Harm {
	return func(batch []byte) { binary.BigEndian.PutUint32(batch[rig.BatchLength:], n) }
}

func setMagic(magic byte) rig.Harm { return func(batch []byte) { batch[rig.BatchMagic] = magic } }

// falseGzip leaves a batch whose checksum is right, and that cannot be decompressed.
func falseGzip(batch []byte) {
	batch[rig.BatchAttributes+1] |= 1
	binary.BigEndian.PutUint32(batch[rig.BatchChecksum:], crc32.Checksum(batch[rig.BatchAttributes:], crc32.MakeTable(crc32.Castagnoli)))
}

func TestAReaderStepsOverDamage(t *testing.T) {
	t.Parallel()
	var cases sync.WaitGroup // They mostly wait, so more run at once than there are cores.
	defer cases.Wait()
	const second = "0-9 !10-19 20-49 end@50"
	for name, c := range map[string]struct {
		harm    rig.Harm
		offsets []int64
		start   int64
		want    string
	}{
		"a value":              {rig.Rewrite("pay", "owe"), []int64{10}, 0, second},
		"the first batch":      {rig.FlipLastByte, []int64{0}, 0, "!0-9 10-49 end@50"},
		"from the earliest":    {rig.FlipLastByte, []int64{0}, Earliest, "!0-9 10-49 end@50"},
		"from past the end":    {rig.FlipLastByte, []int64{0}, 70, "!0-9 10-49 end@50"},
		"the last batch":       {rig.FlipLastByte, []int64{40}, 0, "0-39 !40-49 end@50"},
		"three in a row":       {rig.FlipLastByte, []int64{10, 20, 30}, 0, "0-9 !10-39 40-49 end@50"},
		"a whole one between":  {rig.FlipLastByte, []int64{0, 20, 40}, 0, "!0-9 10-19 !20-29 30-39 !40-49 end@50"},
		"from its middle":      {rig.FlipLastByte, []int64{10}, 15, "!15-19 20-49 end@50"},
		"the count of offsets": {func(batch []byte) { batch[rig.BatchLastDelta+3] = 33 }, []int64{10}, 0, second},
		"no decompression":     {falseGzip, []int64{10}, 0, second},
		"an old magic":         {setMagic(0), []int64{10}, 0, second},
		"an unknown magic":     {setMagic(66), []int64{10}, 0, second},
		"a shorter length":     {setLength(100), []int64{10}, 0, second},
		"a length of nothing":  {setLength(0), []int64{10}, 0, second},
		"a length without end": {setLength(1 << 28), []int64{10, 40}, 0, "0-9 !10-19 20-39 !40-49 end@50"},
		"a base past the end":  {addToBase(1 << 40), []int64{10, 40}, 0, "0-9 !10-19 20-39 !40-49 end@50"},
		"a higher base":        {addToBase(16), []int64{10}, 0, second},
		"a base higher by one": {addToBase(1), []int64{10, 40}, 0, "0-9 !10-19 20-39 !40-49 end@50"},
		"a lower base":         {addToBase(-20), []int64{20}, 0, "0-19 !20-29 30-49 end@50"},
		"a lower last base":    {addToBase(-32), []int64{40}, 0, "0-39 !40-49 end@50"},
	} {
		cases.Go(func() {
			t.Run(name, func(t *testing.T) {
				s := newShelf(t, "orders", 1)
				s.fill(rig.BatchesOf(10), 0, 50, 0)
				s.damage(0, c.harm, c.offsets...)
				s.want(s.reader(c.start, 0), c.want)
			})
		})
	}
}

func TestAReaderStepsOverALargeBatch(t *testing.T) {
	t.Parallel()
	for _, codec := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
		t.Run(codec, func(t *testing.T) {
			t.Parallel()
			s, large := newShelf(t, "orders", 1), rig.BatchesOf(5000)
			large["compression.type"] = codec
			// After a small batch, librdkafka goes on in the middle of the large one.
			s.fill(rig.BatchesOf(1), 0, 1, 0)
			s.fill(large, 1, 5001, 0)
			s.fill(rig.BatchesOf(1), 5001, 5003, 0)
			s.damage(0, rig.FlipLastByte, 1, 5002)
			s.want(s.reader(0, 0), "0-0 !1-5000 5001-5001 !5002-5002 end@5003")
		})
	}
}

func TestDamageIsToldApartFromPartitionsAtTheSameOffset(t *testing.T) {
	t.Parallel()
	s, all := newShelf(t, "orders", 8), []int32{0, 1, 2, 3, 4, 5, 6, 7}
	s.fill(rig.BatchesOf(10), 0, 30, all...)
	s.damage(2, rig.FlipLastByte, 0)
	s.damage(5, rig.FlipLastByte, 0, 20)
	s.damage(6, rig.FlipLastByte, 10)
	const whole = "0-29 end@30"
	s.want(s.reader(0, all...), whole, whole, "!0-9 10-29 end@30", whole, whole, "!0-9 10-19 !20-29 end@30", "0-9 !10-19 20-29 end@30", whole)
}

func TestAChecksumThatFailsOnceIsNoDamage(t *testing.T) {
	t.Parallel()
	s := newShelf(t, "orders", 1)
	s.fill(rig.BatchesOf(10), 0, 30, 0)
	undo, fetches := rig.Damage(t, s.Segment(s.topic, 0), 0, rig.Rewrite("pay", "owe")), 0
	s.Fake().ControlKey(kmsg.Fetch.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		fetches++
		if fetches == 2 {
			if err := undo(); err != nil {
				t.Error(err)
			}
		}
		return nil, nil, false
	})
	s.want(s.reader(0, 0), "0-29 end@30")
}

func TestAPartitionThatIsStartedAnewForgetsItsDamage(t *testing.T) {
	t.Parallel()
	s := newShelf(t, "orders", 1)
	s.fill(rig.BatchesOf(10), 0, 30, 0)
	s.damage(0, rig.FlipLastByte, 10)
	r, p := s.reader(10, 0), Partition{Topic: s.topic}
	rig.Await(t, func() error {
		if fetches, err := r.Poll(0); len(fetches) > 0 || err != nil {
			t.Fatalf("got %v and %v", fetches, err)
		}
		if !r.cursors[p].held {
			return errors.New("the damage has not been met")
		}
		return nil
	})
	rig.Must(t, r.Start(p, 5))
	s.want(r, "5-9 !10-19 20-29 end@30")
}

// librdkafka makes such a reset only if it wins a race, so this one is made for it.
func TestAResetThatDamageLeavesBehindRepeatsNothing(t *testing.T) {
	t.Parallel()
	s := newShelf(t, "orders", 1)
	s.fill(rig.BatchesOf(10), 0, 30, 0)
	s.damage(0, rig.FlipLastByte, 10)
	r := s.reader(0, 0)
	s.want(r, "0-9 !10-19 20-29 end@30")
	rig.Must(t, r.consumer.Start(Partition{Topic: s.topic}, 0))
	s.want(r, "end@30")
}

func TestAScannerThatIsStartedAnewStillExpectsSuchAReset(t *testing.T) {
	t.Parallel()
	s := newShelf(t, "orders", 1)
	s.fill(rig.BatchesOf(10), 0, 30, 0)
	s.damage(0, rig.FlipLastByte, 10)
	r, err := NewScanner(s.target())
	rig.Must(t, err)
	defer r.Close()
	p := Partition{Topic: s.topic}
	rig.Must(t, r.Start(p, 0))
	s.want(r, "0-9 !10-19 20-29 end@30")
	rig.Must(t, errors.Join(r.Start(p, 20), r.consumer.Start(p, 70)))
	s.want(r, "20-29 end@30")
}

func TestALogThatReallyGoesBackIsPassedOn(t *testing.T) {
	t.Parallel()
	s := newShelf(t, "orders", 1)
	s.fill(rig.BatchesOf(10), 0, 30, 0)
	s.want(s.reader(70, 0), "0-29 end@30")
}

// The Reader has met headers by then and its examiner has not, and the two must still agree on a record that has none.
func TestALogThatGoesBackIsPassedOnAfterRecordsWithHeaders(t *testing.T) {
	t.Parallel()
	s := newShelf(t, "orders", 2)
	first, second := Partition{Topic: s.topic}, Partition{Topic: s.topic, Number: 1}
	rig.Write(t, s.Addr(), nil, &kafka.Message{TopicPartition: at(first, 0), Value: []byte(valueAt(0, 0)), Headers: []kafka.Header{{Key: "trace-id"}}})
	s.fill(rig.BatchesOf(10), 0, 30, 1)
	r := s.reader(0, 0)
	s.want(r, "0-0 end@1")
	rig.Must(t, errors.Join(r.Start(first, 1), r.Start(second, 70)))
	s.want(r, "end@1", "0-29 end@30")
}

func TestTransactionsAreLookedIntoOnceForATopic(t *testing.T) {
	t.Parallel()
	const partitions = 100
	s := newShelf(t, "orders", partitions)
	producer, err := kafka.NewProducer(&kafka.ConfigMap{"bootstrap.servers": s.Addr(), "transactional.id": "t", "go.delivery.reports": false})
	rig.Must(t, err)
	defer producer.Close()
	rig.Must(t, producer.InitTransactions(rig.Context(t)))
	var numbers []int32
	for _, offset := range []int64{0, 2} {
		rig.Must(t, producer.BeginTransaction())
		for numbers = nil; len(numbers) < partitions; numbers = append(numbers, int32(len(numbers))) {
			p := Partition{Topic: s.topic, Number: int32(len(numbers))}
			rig.Must(t, producer.Produce(&kafka.Message{TopicPartition: at(p, 0), Value: []byte(valueAt(p.Number, offset))}, nil))
		}
		rig.Must(t, producer.CommitTransaction(rig.Context(t)))
	}
	var questions atomic.Int32
	s.Fake().ControlKey(kmsg.ListOffsets.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		s.Fake().KeepControl()
		questions.Add(1)
		return nil, nil, false
	})
	s.want(s.reader(0, numbers...), slices.Repeat([]string{"0-0 2-2 end@4"}, partitions)...)
	if n := questions.Load(); n >= partitions {
		t.Errorf("the broker was asked for offsets %d times", n)
	}
}

func TestAnExaminerIsClosedOnceItIsIdle(t *testing.T) {
	t.Parallel()
	s := newShelf(t, "orders", 1)
	s.fill(rig.BatchesOf(10), 0, 20, 0)
	s.damage(0, rig.FlipLastByte, 0)
	r := s.reader(0, 0)
	s.want(r, "!0-9 10-19 end@20")
	rig.Await(t, func() error {
		r.inquiries.mu.Lock()
		defer r.inquiries.mu.Unlock()
		if r.inquiries.working {
			return errors.New("it is still there")
		}
		return nil
	})
}
