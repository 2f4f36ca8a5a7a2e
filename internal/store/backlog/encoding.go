package backlog

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/dualkafka/dualkafka/internal/codec/wire"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// format 2 added to format 1 without changing it, so one reader serves both.
const format = 2

// The first byte of a key.
const (
	deadPrefix  = 'd'
	entryPrefix = 'e'
	holePrefix  = 'h'
	metaPrefix  = 'm'
	statePrefix = 'q'
	topicPrefix = 't'
)

// queueSuffix is the length of a queue's name after its topic.
const queueSuffix = 6

func queueKey(prefix byte, q outbox.QueueID) []byte {
	key := append(append(make([]byte, 0, 1+len(q.Topic)+queueSuffix+8), prefix), q.Topic...)
	return append(binary.BigEndian.AppendUint32(append(key, 0), uint32(q.Partition)), byte(q.Kind))
}

// decodeQueueName reads what follows the prefix of a queueKey.
func decodeQueueName(name []byte) outbox.QueueID {
	split := len(name) - queueSuffix
	return outbox.QueueID{
		Topic:     string(name[:split]),
		Partition: int32(binary.BigEndian.Uint32(name[split+1:])),
		Kind:      outbox.Kind(name[len(name)-1]),
	}
}

// positionBytes is the length of the position that ends the key of a chunk or a hole.
const positionBytes = 8

func chunkKey(q outbox.QueueID, last uint64) []byte {
	return binary.BigEndian.AppendUint64(queueKey(entryPrefix, q), last)
}

func deadKey(id uint64) []byte { return binary.BigEndian.AppendUint64([]byte{deadPrefix}, id) }

func appendState(b []byte, s outbox.State) []byte {
	b = wire.AppendUvarints(b, s.Cursors[0], s.Cursors[1], s.End, uint64(len(s.Refusals)))
	for _, r := range s.Refusals {
		b = binary.AppendVarint(wire.AppendUvarints(b, r.Pos, uint64(r.Cluster)), int64(r.Code))
	}
	return b
}

func decodeState(key, value []byte) (s outbox.State, err error) {
	if len(key) <= queueSuffix {
		return s, wire.ErrMalformed
	}
	s.QueueID = decodeQueueName(key[1:])
	r := wire.NewReader(value)
	s.Cursors, s.End = [2]uint64{r.Uvarint(), r.Uvarint()}, r.Uvarint()
	r.Require(max(s.Cursors[0], s.Cursors[1]) <= s.End && s.Kind <= outbox.AsideHeldByB)
	next := s.Low()
	for range r.Count() {
		pos, cluster, code := r.Uvarint(), r.Uvarint(), r.Varint()
		r.Require(next <= pos && cluster < 2 && pos < s.Cursors[cluster&1])
		s.Refusals, next = append(s.Refusals, outbox.Refusal{Pos: pos, Cluster: int(cluster), Code: int(code)}), pos+1
	}
	return s, r.Close()
}

func appendTopic(b []byte, t outbox.StoredTopic) []byte {
	b = wire.AppendUvarints(b, uint64(t.Partitions), uint64(t.Widest), uint64(t.GoneFrom), t.OnlyIn[0], t.OnlyIn[1])
	return wire.AppendString(wire.AppendString(b, t.IDs[0]), t.IDs[1])
}

func decodeTopic(value []byte) (t outbox.StoredTopic, err error) {
	r := wire.NewReader(value)
	count := r.Uvarint()
	widest, goneFrom := count, uint64(0)
	if r.More() { // format 1 has only the count
		widest, goneFrom = r.Uvarint(), r.Uvarint()
		t.OnlyIn, t.IDs = [2]uint64{r.Uvarint(), r.Uvarint()}, [2]string{r.Text(), r.Text()}
	}
	r.Require(max(count, widest, goneFrom) <= math.MaxInt32 && (goneFrom == 0 || 0 < count && count <= goneFrom))
	t.Partitions, t.Widest, t.GoneFrom = int32(count), int32(widest), int32(goneFrom)
	return t, r.Close()
}

func holeKey(h outbox.Hole) []byte {
	return binary.BigEndian.AppendUint64(queueKey(holePrefix, h.Queue), h.From)
}

func appendHole(b []byte, h outbox.Hole) []byte {
	return wire.AppendUvarints(b, h.To, h.OnlyOnDisk, uint64(h.Since.Milliseconds()))
}

func decodeHole(key, value []byte) (h outbox.Hole, err error) {
	split := len(key) - positionBytes
	if split <= queueSuffix {
		return h, wire.ErrMalformed
	}
	r := wire.NewReader(value)
	h.Queue, h.From = decodeQueueName(key[1:split]), binary.BigEndian.Uint64(key[split:])
	h.To, h.OnlyOnDisk, h.Since = r.Uvarint(), r.Uvarint(), time.Duration(r.Uvarint())*time.Millisecond
	r.Require(h.From < h.To && h.OnlyOnDisk <= h.To-h.From && h.Queue.Kind <= outbox.AsideHeldByB)
	return h, r.Close()
}

// How an entry's stamp is written.
const (
	stampFollows = iota // the previous entry's, with the next seq
	stampWhole
	stampNone // the partition asked for comes instead
	// andPartition is added to one of the first two if a partition was asked for. It comes before the stamp.
	andPartition = 4
)

// appendEntries writes a count, then for each entry its stamp, its At (ms, from the previous) and its record.
func appendEntries(b []byte, entries []outbox.Entry) []byte {
	b = binary.AppendUvarint(b, uint64(len(entries)))
	var next stamp.Stamp
	var at int64
	for _, e := range entries {
		switch s := e.Stamp; {
		case s.IsZero():
			b = binary.AppendVarint(append(b, stampNone), int64(e.Partition))
		case s == next:
			b = appendForm(b, stampFollows, e.Partition)
		default:
			b = wire.AppendUvarints(appendForm(b, stampWhole, e.Partition), uint64(s.Producer), s.Epoch, uint64(s.Run), s.Seq)
		}
		b = wire.AppendBytes(binary.AppendVarint(b, e.At.Milliseconds()-at), e.Data)
		next, at = e.Stamp, e.At.Milliseconds()
		next.Seq++
	}
	return b
}

func appendForm(b []byte, form byte, partition int32) []byte {
	if partition == outbox.AnyPartition {
		return append(b, form)
	}
	return binary.AppendVarint(append(b, form+andPartition), int64(partition))
}

// readEntries appends to entries what appendEntries wrote. Their Data points into the reader's input.
func readEntries(r *wire.Reader, entries []outbox.Entry) []outbox.Entry {
	var e outbox.Entry
	for range r.Count() {
		form := r.Uvarint()
		e.Partition = outbox.AnyPartition
		if form == stampFollows+andPartition || form == stampWhole+andPartition {
			form, e.Partition = form-andPartition, int32(r.Varint())
		}
		switch form {
		case stampFollows:
			e.Stamp.Seq++
		case stampWhole:
			e.Stamp = stamp.Stamp{Producer: stamp.ID(r.Uvarint()), Epoch: r.Uvarint(), Run: stamp.ID(r.Uvarint()), Seq: r.Uvarint()}
		default:
			r.Require(form == stampNone)
			e.Stamp, e.Partition = stamp.Stamp{}, int32(r.Varint())
		}
		e.At += time.Duration(r.Varint()) * time.Millisecond
		e.Data = r.Bytes()
		entries = append(entries, e)
	}
	return entries
}

func appendDead(b []byte, d outbox.DeadLetter) []byte {
	var acknowledged int64
	if d.Acknowledged {
		acknowledged = 1
	}
	b = wire.AppendString(b, d.Topic)
	for _, v := range []int64{int64(d.Partition), int64(d.Codes[0]), int64(d.Codes[1]), acknowledged} {
		b = binary.AppendVarint(b, v)
	}
	return appendEntries(b, []outbox.Entry{d.Entry})
}

func decodeDead(key, value []byte) (d outbox.DeadLetter, err error) {
	r := wire.NewReader(value)
	d.Topic, d.Partition = r.Text(), int32(r.Varint())
	d.Codes, d.Acknowledged = [2]int{int(r.Varint()), int(r.Varint())}, r.Varint() == 1
	entries := readEntries(&r, nil)
	r.Require(len(entries) == 1 && len(key) == len(deadKey(0)))
	if r.Close() != nil {
		return d, wire.ErrMalformed
	}
	d.ID, d.Entry = binary.BigEndian.Uint64(key[1:]), entries[0]
	return d, nil
}
