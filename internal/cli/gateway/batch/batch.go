// Package batch reads and writes Kafka's record batches, in the format that it has had since 0.11.
package batch

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"iter"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dualkafka/dualkafka/internal/broker/model"
)

const (
	magic = 2
	// These are places in a batch's header.
	afterLength, magicAt, afterChecksum, headerLen = 12, 16, 21, 61

	codecBits, transactionalBit, controlBit = 0b111, 1 << 4, 1 << 5

	// MaxHeaders is the most that a record may have. One takes two bytes on the wire, and forty in memory.
	MaxHeaders = 10_000
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Each error of Parse wraps one of these.
var (
	ErrChecksum = errors.New("the batch does not match its checksum")
	ErrInvalid  = errors.New("invalid batch")
	ErrTooLarge = fmt.Errorf("the batch unpacks to more than %d MiB", MaxUnpacked>>20)
)

// A Batch is one that a producer has sent.
type Batch struct {
	// Producer is negative unless the producer is idempotent.
	Producer        int64
	Epoch           int16
	Sequence, Count int32
	Transactional   bool

	firstTime int64
	records   []byte
}

// Parse checks the whole of a batch. The result may point into data.
func Parse(data []byte) (b Batch, err error) {
	var raw kmsg.RecordBatch
	switch {
	case len(data) > magicAt && data[magicAt] != magic:
		return b, fmt.Errorf("%w: it is of format %d, and only format 2, of Kafka 0.11 and later, is read", ErrInvalid, data[magicAt])
	case raw.ReadFrom(data) != nil || int(raw.Length) != len(data)-afterLength:
		return b, fmt.Errorf("%w: its length is wrong, or the partition has more than one", ErrInvalid)
	case uint32(raw.CRC) != crc32.Checksum(data[afterChecksum:], castagnoli):
		return b, ErrChecksum
	case raw.Attributes&controlBit != 0:
		return b, fmt.Errorf("%w: only a broker writes control records", ErrInvalid)
	case raw.NumRecords <= 0 || raw.LastOffsetDelta != raw.NumRecords-1:
		return b, fmt.Errorf("%w: it counts %d records, of which the last is number %d", ErrInvalid, raw.NumRecords, raw.LastOffsetDelta)
	case raw.ProducerID >= 0 && raw.FirstSequence < 0:
		return b, fmt.Errorf("%w: it has a producer id and no sequence", ErrInvalid)
	}
	b = Batch{
		Producer: raw.ProducerID, Epoch: raw.ProducerEpoch, Sequence: raw.FirstSequence, Count: raw.NumRecords,
		Transactional: raw.Attributes&transactionalBit != 0, firstTime: raw.FirstTimestamp,
	}
	if b.records, err = unpack(raw.Attributes&codecBits, raw.Records); err != nil {
		return Batch{}, err
	}
	r, into := kbin.Reader{Src: b.records}, model.Record{}
	for i := range b.Count {
		if !b.next(&r, &into) {
			return Batch{}, fmt.Errorf("%w: record %d is malformed, or has more than %d headers", ErrInvalid, i, MaxHeaders)
		}
	}
	if len(r.Src) > 0 {
		return Batch{}, fmt.Errorf("%w: it has more records than it counts", ErrInvalid)
	}
	return b, nil
}

// All returns the records. Each is valid until the next.
func (b *Batch) All() iter.Seq[*model.Record] {
	return func(yield func(*model.Record) bool) {
		r, into := kbin.Reader{Src: b.records}, model.Record{}
		for len(r.Src) > 0 && b.next(&r, &into) && yield(&into) {
		}
	}
}

func (b *Batch) next(from *kbin.Reader, into *model.Record) bool {
	r := kbin.Reader{Src: from.Span(int(from.Varint()))}
	r.Int8() // attributes, of which there are none
	into.Timestamp = time.Time{}
	if timestamp := b.firstTime + r.Varlong(); timestamp != -1 {
		into.Timestamp = time.UnixMilli(timestamp)
	}
	r.Varint() // its offset
	into.Key, into.Value, into.Headers = r.VarintBytes(), r.VarintBytes(), into.Headers[:0]
	headers := r.Varint()
	if headers < 0 || headers > MaxHeaders {
		return false
	}
	for ; headers > 0 && r.Ok(); headers-- {
		into.Headers = model.AppendHeader(into.Headers, r.VarintBytes(), r.VarintBytes())
	}
	return r.Ok() && len(r.Src) == 0
}

// A Builder makes uncompressed batches, one after another. Their offsets are left to SetOffset.
type Builder struct {
	data, record        []byte
	count               int32
	firstTime, lastTime int64
}

// Add appends a record to the batch.
func (b *Builder) Add(r *model.Record) {
	timestamp := max(r.Timestamp.UnixMilli(), -1)
	if b.count == 0 {
		b.data, b.firstTime, b.lastTime = b.data[:0], timestamp, timestamp
	}
	e := kbin.AppendVarint(kbin.AppendVarlong(append(b.record[:0], 0), timestamp-b.firstTime), b.count)
	e = kbin.AppendVarint(kbin.AppendVarintBytes(kbin.AppendVarintBytes(e, r.Key), r.Value), int32(len(r.Headers)))
	for _, h := range r.Headers {
		e = kbin.AppendVarintBytes(kbin.AppendVarintString(e, h.Key), h.Value)
	}
	b.data, b.record = kbin.AppendVarintBytes(b.data, e), e
	b.count, b.lastTime = b.count+1, max(b.lastTime, timestamp)
}

// Size returns how many bytes the records take.
func (b *Builder) Size() int {
	if b.count == 0 {
		return 0
	}
	return len(b.data)
}

// Take returns the batch and how many records it has. One without any still takes up an offset, as after compaction.
func (b *Builder) Take() (data []byte, count int) {
	raw := kmsg.RecordBatch{
		Length: int32(headerLen - afterLength + b.Size()), PartitionLeaderEpoch: -1, Magic: magic,
		LastOffsetDelta: max(b.count-1, 0), FirstTimestamp: b.firstTime, MaxTimestamp: b.lastTime,
		ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1, NumRecords: b.count, Records: b.data[:b.Size()],
	}
	data = raw.AppendTo(make([]byte, 0, headerLen+b.Size()))
	binary.BigEndian.PutUint32(data[magicAt+1:], crc32.Checksum(data[afterChecksum:], castagnoli))
	count, b.count = int(b.count), 0
	return data, count
}

// SetOffset gives a batch the offset of its first record, which its checksum does not cover.
func SetOffset(data []byte, offset int64) { binary.BigEndian.PutUint64(data, uint64(offset)) }
