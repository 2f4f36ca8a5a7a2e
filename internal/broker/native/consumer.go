package native

// #include "batch.h"
import "C"

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/dualkafka/dualkafka/internal/broker/model"
)

// pollBytes is about the most that one poll takes, so that it is still in the processor's cache when it is used.
const pollBytes = 256 << 10

// A Consumer fetches partitions at explicit offsets. It has no group, and so no thread or connection for one. It is for
// one goroutine.
type Consumer struct {
	handle
	started map[model.Partition]*C.rd_kafka_topic_t

	// What the last poll returned. The next uses the same memory.
	batch   []C.dk_record
	fields  []byte
	fetches []model.Fetch
	records []model.Fetched
	headers []model.Header
}

// NewConsumer creates a Consumer that takes at most so many records in a poll.
func NewConsumer(properties map[string]string, most int, listener Listener) (*Consumer, error) {
	h, err := open(C.RD_KAFKA_CONSUMER, properties, listener)
	if err != nil {
		return nil, err
	}
	return &Consumer{handle: h, started: map[model.Partition]*C.rd_kafka_topic_t{}, batch: make([]C.dk_record, most)}, nil
}

// Start fetches a partition from an offset, in place of any earlier Start.
func (c *Consumer) Start(p model.Partition, offset int64) error {
	c.Stop(p)
	topic, err := c.topic(p.Topic)
	if err != nil {
		return err
	}
	if C.rd_kafka_consume_start_queue(topic, C.int32_t(p.Number), C.int64_t(offset), c.poll.queue) != 0 {
		return fmt.Errorf("topic %q, partition %d cannot be fetched from offset %d", p.Topic, p.Number, offset)
	}
	c.started[p] = topic
	return nil
}

// Stop ends the fetching of a partition, and discards what has not been polled of it. It waits for no broker.
func (c *Consumer) Stop(p model.Partition) {
	if topic := c.started[p]; topic != nil {
		C.rd_kafka_consume_stop(topic, C.int32_t(p.Number)) // It fails only for one that was not started.
		delete(c.started, p)
	}
}

// Poll waits for an event, and returns the records and ends that are ready. An error comes after them. drained says
// that no more were ready.
func (c *Consumer) Poll(wait time.Duration) (_ []model.Fetch, drained bool, raised *Error) {
	if len(c.fields) == 0 || len(c.fields) > keptBuffer {
		c.fields = make([]byte, bufferSize)
	}
	c.poll.count, c.poll.used = 0, 0
	for ; ; wait = 0 {
		stop := C.dk_fetch(c.poll, C.int(wait.Milliseconds()), &c.batch[0], C.int(len(c.batch)), bytesOf(c.fields), C.size_t(len(c.fields)), pollBytes)
		switch stop {
		case C.DK_NEEDS_BUFFER:
			c.fields = append(c.fields, make([]byte, len(c.fields))...)
			continue
		case C.DK_OTHER_EVENT:
			raised = c.otherEvent()
			if raised == nil {
				continue
			}
		}
		return c.unpack(), stop == C.DK_DRAINED, raised
	}
}

func (c *Consumer) unpack() []model.Fetch {
	batch, fields := c.batch[:c.poll.count], c.fields[:c.poll.used]
	field := func() (bytes []byte) {
		n := int32(binary.NativeEndian.Uint32(fields))
		fields = fields[4:]
		if n >= 0 {
			bytes, fields = fields[:n:n], fields[n:]
		}
		return bytes
	}
	fetches, records, headers := c.fetches[:0], slices.Grow(c.records[:0], len(batch)), c.headers[:0]
	var fetch *model.Fetch
	for i := range batch {
		r := &batch[i]
		if r.begins_run != 0 {
			p := model.Partition{Topic: c.topics[string(field())].name, Number: int32(r.partition)}
			if fetch == nil || fetch.AtEnd || fetch.Partition != p {
				fetches = append(fetches, model.Fetch{Partition: p})
				fetch = &fetches[len(fetches)-1]
			}
		}
		if r.is_end != 0 {
			fetch.AtEnd, fetch.End = true, int64(r.offset)
			continue
		}
		records = records[:len(records)+1]
		fetch.Records = records[len(records)-len(fetch.Records)-1:]
		m := &records[len(records)-1]
		m.Offset, m.LeaderEpoch, m.AppendTime = int64(r.offset), int32(r.leader_epoch), r.append_time != 0
		m.Key, m.Value, m.Headers, m.Timestamp = field(), field(), nil, time.Time{}
		if r.timestamp != -1 {
			m.Timestamp = time.UnixMilli(int64(r.timestamp))
		}
		first := len(headers)
		for range r.headers {
			headers = model.AppendHeader(headers, field(), field())
		}
		if r.headers > 0 { // else nil whatever was polled before, so that two copies of a record are equal
			m.Headers = slices.Clip(headers[first:])
		}
	}
	c.fetches, c.records, c.headers = fetches, records, headers
	return fetches
}

// Waiting returns how many records and other events are ready to be polled.
func (c *Consumer) Waiting() int { return int(C.rd_kafka_queue_length(c.poll.queue)) }

// SetFetchSize lowers fetch.max.bytes, or raises it again, for the fetches that are yet to be sent.
func (c *Consumer) SetFetchSize(bytes int) { c.change("fetch.max.bytes", bytes) }

// SetFetchWait does the same for fetch.wait.max.ms.
func (c *Consumer) SetFetchWait(wait time.Duration) {
	c.change("fetch.wait.max.ms", int(wait.Milliseconds()))
}

// librdkafka does not promise that a property can change in a running client. But these are plain ints, which it reads
// anew for each fetch. A version that did not would go on with the values that it was created with.
func (c *Consumer) change(property string, value int) {
	var texts cStrings
	defer texts.free()
	var why reason
	C.rd_kafka_conf_set(C.rd_kafka_conf(c.rk), texts.add(property), texts.add(strconv.Itoa(value)), &why[0], C.size_t(len(why)))
}

// Bounds returns a partition's start and end as of its last fetch, or negative numbers.
func (c *Consumer) Bounds(p model.Partition) (start, end int64) {
	bounds := [2]C.int64_t{-1, -1}
	if t, ok := c.topics[p.Topic]; ok {
		C.rd_kafka_get_watermark_offsets(c.rk, C.rd_kafka_topic_name(t.rkt), C.int32_t(p.Number), &bounds[0], &bounds[1])
	}
	return int64(bounds[0]), int64(bounds[1])
}

// AskBounds asks the partition's leader.
func (c *Consumer) AskBounds(p model.Partition, timeout time.Duration) (start, end int64, _ error) {
	var texts cStrings
	defer texts.free()
	var bounds [2]C.int64_t
	code := C.rd_kafka_query_watermark_offsets(c.rk, texts.add(p.Topic), C.int32_t(p.Number), &bounds[0], &bounds[1], C.int(timeout.Milliseconds()))
	return int64(bounds[0]), int64(bounds[1]), errorOf(code)
}

// Position returns the offset after the last record or transaction marker that was polled, or a negative number.
func (c *Consumer) Position(p model.Partition) int64 {
	var texts cStrings
	defer texts.free()
	list := C.rd_kafka_topic_partition_list_new(1)
	defer C.rd_kafka_topic_partition_list_destroy(list)
	at := C.rd_kafka_topic_partition_list_add(list, texts.add(p.Topic), C.int32_t(p.Number))
	C.rd_kafka_position(c.rk, list)
	return int64(at.offset)
}

// Destroy ends the Consumer.
func (c *Consumer) Destroy() {
	for p := range c.started {
		c.Stop(p)
	}
	c.handle.Destroy()
}
