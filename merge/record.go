package merge

import (
	"crypto/sha256"
	"encoding/binary"
	"hash/crc32"
	"iter"
	"slices"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/broker/model"
	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/codec/header"
	"github.com/dualkafka/dualkafka/internal/codec/wire"
	"github.com/dualkafka/dualkafka/internal/read/feed"
	"github.com/dualkafka/dualkafka/internal/read/lanes"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// A payload is what the handler gets of a record: its key, value, id and headers, packed. Each has an allocation of its
// own, so that keeping one record keeps no other's memory.
type payload []byte

type (
	fetched  = lanes.Record[payload]
	delivery = lanes.Delivery[payload]
)

// headerOverhead is what a header costs in memory beyond its bytes.
const headerOverhead = 48

// inspect copies what the merge needs of a record that was fetched from a place.
func inspect(m *model.Fetched, place header.Place) fetched {
	h := header.Read(m, place)
	r := fetched{
		Offset: m.Offset, Size: len(m.Key) + len(m.Value), Payload: pack(m, &h),
		Stamp: h.Stamp, Origin: h.Origin, Time: h.Time, Timestamp: time.Duration(m.Timestamp.UnixNano()),
	}
	for _, h := range m.Headers {
		r.Size += headerOverhead + len(h.Key) + len(h.Value)
	}
	if len(h.ID) > 0 {
		sum := sha256.Sum256(h.ID) // ids may come from strangers, who must not be able to make two collide
		r.ID = lanes.ID(sum[:])
	}
	r.Fingerprint = fingerprint(m, &r)
	return r
}

// fingerprint is part of the checkpoint's format. Only an unstamped record needs its bytes looked at. The leader's epoch
// tells a record from its own resend.
func fingerprint(m *model.Fetched, r *fetched) uint64 {
	const prime = 1099511628211
	parts := [...]uint64{uint64(r.Stamp.Run), r.Stamp.Seq, uint64(m.Timestamp.UnixMilli()), uint64(r.Size), uint64(max(m.LeaderEpoch, 0))}
	if r.Stamp.IsZero() {
		parts[0], parts[1] = uint64(crc32.ChecksumIEEE(m.Key)), uint64(crc32.ChecksumIEEE(m.Value))
	}
	var sum uint64
	for _, part := range parts {
		sum = (sum ^ part) * prime
	}
	return sum
}

func pack(m *model.Fetched, h *header.Header) payload {
	const lengths = 2 * binary.MaxVarintLen32
	shown := func(key string) bool { return key != stamp.Header || h.Stamp.IsZero() }
	size := 2*lengths + len(m.Key) + len(m.Value) + len(h.ID)
	for _, h := range m.Headers {
		if shown(h.Key) {
			size += lengths + len(h.Key) + len(h.Value)
		}
	}
	b := binary.AppendVarint(make([]byte, 0, size), m.Timestamp.UnixMilli())
	b = wire.AppendBytes(wire.AppendBytes(wire.AppendBytes(b, m.Key), m.Value), h.ID)
	for _, h := range m.Headers {
		if shown(h.Key) {
			b = wire.AppendBytes(wire.AppendString(b, h.Key), h.Value)
		}
	}
	return b
}

func (p payload) unpack(into *Record) {
	r := wire.NewReader(p)
	if timestamp := time.UnixMilli(r.Varint()); !timestamp.IsZero() {
		into.Timestamp = timestamp
	}
	into.Key, into.Value = r.Bytes(), r.Bytes()
	if id := header.ID(r.Bytes()); len(id) > 0 {
		into.ID = string(id.Bytes())
	}
	for r.More() {
		into.Headers = append(into.Headers, kafka.Header{Key: r.Text(), Value: r.Bytes()})
	}
}

func newBatch(p *partition, deliveries []delivery, gaps []lanes.Gap) *Batch {
	id := p.id
	b := &Batch{Topic: id.Topic, Partition: id.Number, Records: make([]Record, len(deliveries)), from: p, size: len(deliveries)}
	var logs [2]*checkpoint.Identity
	for i := range deliveries {
		d, r := &deliveries[i], &b.Records[i]
		r.Topic, r.Partition, r.Cluster, r.Offset = id.Topic, id.Number, cluster.Name(d.Lane), d.Offset
		r.Stamp, r.WriterTime, r.Late = d.Stamp, header.Fields{Time: d.Time}.WallTime(), d.Late
		if p.c.opts.OnFailure == nil {
			d.Payload.unpack(r)
		} else { // the handler may write over its bytes, which a retry or a dead letter needs
			slices.Clone(d.Payload).unpack(r)
		}
		if d.Stamp.IsZero() {
			if logs[d.Lane] == nil {
				logs[d.Lane] = new(p.core.Resumption().Lanes[d.Lane].Identity)
			}
			r.log = logs[d.Lane]
		}
	}
	for _, g := range gaps {
		b.Gaps = append(b.Gaps, gapIn(id, g))
	}
	return b
}

func gapIn(id model.Partition, g lanes.Gap) Gap {
	at := func(seq uint64) stamp.Stamp {
		return stamp.Stamp{Producer: g.Producer, Epoch: g.Epoch, Run: g.Run, Seq: seq}
	}
	return Gap{id.Topic, id.Number, at(g.First), at(g.Last)}
}

// fedRecords shows the deliveries in one Record, which allocates nothing for each.
func fedRecords(deliveries []delivery) iter.Seq[*feed.Record] {
	return func(yield func(*feed.Record) bool) {
		var into feed.Record
		for i := range deliveries {
			d, r := &deliveries[i], wire.NewReader(deliveries[i].Payload)
			into.Stamp, into.Time, into.Late = d.Stamp, d.Time, d.Late
			into.Timestamp, into.Key, into.Value, into.ID = time.UnixMilli(r.Varint()), r.Bytes(), r.Bytes(), r.Bytes()
			for into.Headers = into.Headers[:0]; r.More(); {
				into.Headers = model.AppendHeader(into.Headers, r.Bytes(), r.Bytes())
			}
			if !yield(&into) {
				return
			}
		}
	}
}
