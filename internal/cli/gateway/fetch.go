package gateway

import (
	"cmp"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dualkafka/dualkafka/internal/broker/model"
	"github.com/dualkafka/dualkafka/internal/cli/gateway/batch"
	"github.com/dualkafka/dualkafka/internal/cli/gateway/ranges"
)

const (
	maxFetch     = 50 << 20
	maxFetchWait = 30 * time.Second
	// adriftPatience is how long a client may fetch at a member's offset that nothing here explains. It may be from before a
	// restart, and then its heartbeat brings it back. Or it has kept the offset outside Kafka, and must be told.
	adriftPatience = time.Minute
)

// A wanted is one partition of a Fetch. With neither a stream nor a refusal, its range has ended.
type wanted struct {
	model.Partition
	offset ranges.Offset
	limit  int
	into   *kmsg.FetchResponseTopicPartition

	stream  *stream
	refusal *kerr.Error
	batches []ranges.Batch
	bytes   int
}

// fetch never answers OFFSET_OUT_OF_RANGE, on which clients skip records, nor NOT_LEADER, on which they spin.
func (c *conn) fetch(h header, request *kmsg.FetchRequest) kmsg.Response {
	response := kmsg.NewPtrFetchResponse()
	var all []wanted
	for _, topic := range request.Topics {
		answers := make([]kmsg.FetchResponseTopicPartition, len(topic.Partitions))
		for i, p := range topic.Partitions {
			answers[i].Partition, answers[i].PreferredReadReplica = p.Partition, -1
			all = append(all, wanted{
				Partition: model.Partition{Topic: topic.Topic, Number: p.Partition},
				offset:    ranges.Offset(p.FetchOffset), limit: int(p.PartitionMaxBytes), into: &answers[i],
			})
		}
		response.Topics = append(response.Topics, kmsg.FetchResponseTopic{Topic: topic.Topic, Partitions: answers})
	}
	c.locked(func() {
		c.hurried = false
		for i := range all {
			c.resolve(&all[i])
		}
	})
	wait := min(time.Duration(request.MaxWaitMillis)*time.Millisecond, maxFetchWait)
	c.await(h.arrived.Add(wait), func() bool {
		return c.urgent.Load() > 0 || c.hurried || c.closing.Err() != nil || worthAnswering(all, int(request.MinBytes))
	})
	c.locked(func() {
		limit, bytes := min(int(request.MaxBytes), maxFetch), 0
		for i := range all {
			c.give(&all[i], limit-bytes, bytes == 0)
			bytes += all[i].bytes
		}
	})
	for _, w := range all {
		w.into.RecordBatches = joined(w.batches, w.bytes)
	}
	return response
}

// resolve finds the stream that an offset is in, or opens a reader for it.
func (c *conn) resolve(w *wanted) {
	var err error
	zone := w.offset.Zone()
	w.stream = c.streams[streamKey{w.Partition, w.offset.Number()}]
	switch {
	case w.stream != nil:
	case zone == ranges.Members || w.offset == ranges.Nowhere:
		err = c.drift(w.Partition)
	default:
		w.stream, w.refusal, err = c.openReader(w.Partition, w.offset)
	}
	if err != nil {
		c.refuseFetch(w, err)
	}
	if w.stream == nil {
		return
	}
	w.stream.fetcher, c.fetching[w.Partition] = c, w.stream
	delete(c.adrift, w.Partition)
	w.stream.owner.fetched(w.stream, w.offset)
}

func (c *conn) refuseFetch(w *wanted, reason error) {
	w.stream, w.refusal = nil, cmp.Or(w.refusal, kerr.PolicyViolation)
	c.refuse("refused a fetch", "client", c.socket.RemoteAddr(), "topic", w.Topic, "partition", w.Number, "offset", w.offset, "reason", reason)
}

// drift notes a fetch in a member's range that has ended, and fails if no heartbeat is going to end it.
func (c *conn) drift(p model.Partition) error {
	since, noted := c.adrift[p]
	if !noted && len(c.adrift) < maxPartitions {
		c.adrift[p] = c.now
	}
	if !noted || c.now-since <= adriftPatience {
		return nil
	}
	for m := range c.members() {
		if m.core.Stranded(p) {
			c.adrift[p] = c.now
			return nil
		}
	}
	return errors.New("the offset is from an earlier assignment; offsets cannot be kept outside Kafka")
}

// readable reports whether the stream is there to be read, and from where.
func (w *wanted) readable() (from ranges.Offset, ok bool) {
	s := w.stream
	if s == nil || s.ended || !s.owner.serves(s) {
		return 0, false
	}
	return s.owner.entry(w.offset), true
}

// worthAnswering does not count a refusal. That takes the whole wait, since some clients ask again at once.
func worthAnswering(all []wanted, least int) bool {
	var sum int
	for i := range all {
		w := &all[i]
		from, ok := w.readable()
		if ok && w.stream.records.Has(from) {
			bytes, jumps := w.stream.records.Available(from)
			sum += bytes
			if jumps || bytes > 0 && (sum >= least || w.stream.waiting) {
				return true
			}
		}
	}
	return false
}

// give takes a partition's records, within a limit unless they are the response's first.
func (c *conn) give(w *wanted, limit int, first bool) {
	s, watermark := w.stream, w.offset+1
	switch from, ok := w.readable(); {
	case !ok:
	case !s.records.Has(from):
		c.refuseFetch(w, errors.New("the offset is past what the client was given, or further back than records are kept"))
	default:
		w.batches, w.bytes = s.records.Read(from, min(limit, w.limit), first)
		watermark = s.watermark()
		if w.bytes > 0 {
			s.wake()
		} else if w.offset < from && from == watermark {
			w.batches = []ranges.Batch{{Offset: from - 1}} // a client knows the end only by standing at it
		}
	}
	w.into.ErrorCode, w.into.HighWatermark, w.into.LastStableOffset = codeOf(w.refusal), int64(watermark), int64(watermark)
}

func joined(batches []ranges.Batch, bytes int) []byte {
	data := make([]byte, 0, bytes)
	for _, b := range batches {
		if b.Data == nil {
			b.Data, _ = new(batch.Builder).Take()
		}
		data = append(data, b.Data...)
		batch.SetOffset(data[len(data)-len(b.Data):], int64(b.Offset))
	}
	return data
}
