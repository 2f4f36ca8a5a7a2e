package native

// #include "batch.h"
import "C"

import (
	"encoding/binary"
	"math"
	"strconv"
	"time"

	"github.com/dualkafka/dualkafka/internal/broker/model"
)

// A Producer is for one goroutine that adds and sends, and another that polls.
type Producer struct {
	handle
	queue *C.rd_kafka_queue_t

	records []C.dk_record
	fields  []byte
	reports []C.dk_report
}

// A Report is the outcome for Count records whose ids follow one another.
type Report struct {
	FirstID uintptr
	Count   int
	Err     error
	// Partition and Offset say where the first of them is.
	Partition int32
	Offset    int64
}

// NewProducer creates a Producer.
func NewProducer(properties map[string]string, listener Listener) (*Producer, error) {
	h, err := open(C.RD_KAFKA_PRODUCER, properties, listener)
	if err != nil {
		return nil, err
	}
	return &Producer{handle: h, queue: h.poll.queue, reports: make([]C.dk_report, 256)}, nil
}

// Pipeline lets each connection that is yet to be made have so many requests in flight.
//
// A broker keeps order through five requests for each partition, and librdkafka holds an idempotent producer to that.
// But it also refuses to create one with more than five for each connection, though each request has one partition
// only: a broker 80 ms away would take 62 requests a second. So this sets the limit in the live configuration, which
// librdkafka calls read-only, and reads as a connection comes up. A test in package client holds it to both limits.
func (p *Producer) Pipeline(requests int) {
	var texts cStrings
	defer texts.free()
	C.rd_kafka_conf_set(C.rd_kafka_conf(p.rk), texts.add("max.in.flight"), texts.add(strconv.Itoa(requests)), nil, 0)
}

// Add copies a record for the next Send.
func (p *Producer) Add(r *model.Record) {
	var timestamp int64 // librdkafka takes 0 for the present
	if !r.Timestamp.IsZero() {
		timestamp = r.Timestamp.UnixMilli()
	}
	p.records = append(p.records, C.dk_record{timestamp: C.int64_t(timestamp), headers: C.int32_t(len(r.Headers))})
	b := appendField(appendField(p.fields, r.Key), r.Value)
	for _, h := range r.Headers {
		b = appendField(append(binary.NativeEndian.AppendUint32(b, uint32(len(h.Key))), h.Key...), h.Value)
	}
	p.fields = b
}

func appendField(b, field []byte) []byte {
	if field == nil {
		return binary.NativeEndian.AppendUint32(b, math.MaxUint32)
	}
	return append(binary.NativeEndian.AppendUint32(b, uint32(len(field))), field...)
}

// Send queues the records that were added, with ids from firstID on. It stops at the first that librdkafka refuses.
func (p *Producer) Send(to model.Partition, firstID uintptr) (queued int, _ error) {
	records, fields := p.records, p.fields
	p.records, p.fields = records[:0], fields[:0]
	if cap(fields) > keptBuffer {
		p.fields = nil
	}
	topic, err := p.topic(to.Topic)
	if err != nil || len(records) == 0 {
		return 0, err
	}
	count := C.int(len(records))
	code := C.dk_produce(p.rk, topic, C.int32_t(to.Number), C.uintptr_t(firstID), &records[0], &count, bytesOf(fields))
	return int(count), errorOf(code)
}

// Poll waits for an event or an Interrupt, and appends the reports that are ready. An error comes after them.
func (p *Producer) Poll(wait time.Duration, reports []Report) (_ []Report, raised *Error) {
	p.poll.count = 0
	if C.dk_reports(p.poll, C.int(wait.Milliseconds()), &p.reports[0], C.int(len(p.reports))) == C.DK_OTHER_EVENT {
		raised = p.otherEvent()
	}
	for _, r := range p.reports[:p.poll.count] {
		reports = append(reports, Report{uintptr(r.first_id), int(r.count), errorOf(r.err), int32(r.partition), int64(r.first_offset)})
	}
	return reports, raised
}

// Interrupt ends the wait of a Poll.
func (p *Producer) Interrupt() { C.rd_kafka_queue_yield(p.queue) }

// Purge fails all that is queued or in flight. The reports follow.
func (p *Producer) Purge() {
	C.rd_kafka_purge(p.rk, C.RD_KAFKA_PURGE_F_QUEUE|C.RD_KAFKA_PURGE_F_INFLIGHT|C.RD_KAFKA_PURGE_F_NON_BLOCKING)
}
