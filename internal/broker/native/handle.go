package native

// #include <stdlib.h>
// #include "batch.h"
import "C"

import (
	"fmt"
	"maps"
	"slices"
	"unsafe"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/broker/model"
)

// A Listener is told of the events that are about no record. It is called within a poll.
type Listener struct {
	Log         func(kafka.LogEvent)
	Statistics  func(json string)
	TokenWanted func()
}

// An Error is one that librdkafka has raised. It ends a poll.
type Error struct {
	Cause kafka.Error
	// Partition is zero unless the error is that of one partition's fetch.
	Partition model.Partition
}

// A handle is one instance of librdkafka. No call may be under way or begin once Destroy has.
type handle struct {
	rk       *C.rd_kafka_t
	poll     *C.dk_poll
	listener Listener
	topics   map[string]topic
}

type topic struct {
	name string
	rkt  *C.rd_kafka_topic_t
}

// reason has room for librdkafka's words on a call that failed.
type reason [512]C.char

func (r *reason) as(code kafka.ErrorCode) error {
	return kafka.NewError(code, C.GoString(&r[0]), false)
}

func errorOf[Code ~int32](code Code) error {
	if code == 0 {
		return nil
	}
	return kafka.NewError(kafka.ErrorCode(code), "", false)
}

// cStrings are freed together.
type cStrings []*C.char

func (s *cStrings) add(text string) *C.char {
	*s = append(*s, C.CString(text))
	return (*s)[len(*s)-1]
}

func (s *cStrings) free() {
	for _, text := range *s {
		C.free(unsafe.Pointer(text))
	}
}

func open(kind C.rd_kafka_type_t, properties map[string]string, listener Listener) (handle, error) {
	var texts cStrings
	defer texts.free()
	_, version := kafka.LibraryVersion()
	all := map[string]string{"client.software.name": "confluent-kafka-go", "client.software.version": version}
	maps.Copy(all, properties)
	all["log.queue"] = "true"
	keys := slices.Sorted(maps.Keys(all))
	if i := slices.Index(keys, "plugin.library.paths"); i >= 0 { // a plug-in brings properties of its own
		keys[0], keys[i] = keys[i], keys[0]
	}
	var why reason
	conf := C.rd_kafka_conf_new()
	for _, key := range keys {
		if C.rd_kafka_conf_set(conf, texts.add(key), texts.add(all[key]), &why[0], C.size_t(len(why))) != 0 {
			C.rd_kafka_conf_destroy(conf)
			return handle{}, why.as(kafka.ErrInvalidArg)
		}
	}
	C.rd_kafka_conf_set_events(conf, C.RD_KAFKA_EVENT_DR|C.RD_KAFKA_EVENT_ERROR|C.RD_KAFKA_EVENT_STATS|C.RD_KAFKA_EVENT_OAUTHBEARER_TOKEN_REFRESH)
	rk := C.rd_kafka_new(kind, conf, &why[0], C.size_t(len(why)))
	if rk == nil {
		C.rd_kafka_conf_destroy(conf)
		return handle{}, why.as(kafka.ErrInvalidArg)
	}
	C.rd_kafka_set_log_queue(rk, nil)
	return handle{rk, &C.dk_poll{queue: C.rd_kafka_queue_get_main(rk)}, listener, map[string]topic{}}, nil
}

func (h *handle) topic(name string) (*C.rd_kafka_topic_t, error) {
	if t, ok := h.topics[name]; ok {
		return t.rkt, nil
	}
	var texts cStrings
	defer texts.free()
	rkt := C.rd_kafka_topic_new(h.rk, texts.add(name), nil)
	if rkt == nil {
		return nil, fmt.Errorf("librdkafka refuses the topic %q: %w", name, errorOf(int32(kafka.ErrInvalidArg)))
	}
	h.topics[name] = topic{name, rkt}
	return rkt, nil
}

// otherEvent finishes with the event that a poll has stopped at. It returns nil unless that is an error.
func (h *handle) otherEvent() (raised *Error) {
	event := h.poll.event
	h.poll.event = nil
	defer C.rd_kafka_event_destroy(event)
	switch C.rd_kafka_event_type(event) {
	case C.RD_KAFKA_EVENT_LOG:
		var tag, message *C.char
		var level C.int
		C.rd_kafka_event_log(event, &tag, &message, &level)
		h.listener.Log(kafka.LogEvent{Name: C.GoString(C.rd_kafka_name(h.rk)), Tag: C.GoString(tag), Message: C.GoString(message), Level: int(level)})
	case C.RD_KAFKA_EVENT_STATS:
		h.listener.Statistics(C.GoString(C.rd_kafka_event_stats(event)))
	case C.RD_KAFKA_EVENT_OAUTHBEARER_TOKEN_REFRESH:
		h.listener.TokenWanted()
	case C.RD_KAFKA_EVENT_ERROR:
		code, text := kafka.ErrorCode(C.rd_kafka_event_error(event)), C.GoString(C.rd_kafka_event_error_string(event))
		raised = &Error{Cause: kafka.NewError(code, text, C.rd_kafka_event_error_is_fatal(event) != 0)}
		if in := C.rd_kafka_event_topic_partition(event); in != nil {
			raised.Partition = model.Partition{Topic: C.GoString(in.topic), Number: int32(in.partition)}
			C.rd_kafka_topic_partition_destroy(in)
		}
	}
	return raised
}

// SetOAuthBearerToken is like the binding's.
func (h *handle) SetOAuthBearerToken(token kafka.OAuthBearerToken) error {
	var texts, extensions cStrings
	defer texts.free()
	defer extensions.free()
	for name, value := range token.Extensions {
		extensions.add(name)
		extensions.add(value)
	}
	var why reason
	code := C.rd_kafka_oauthbearer_set_token(h.rk, texts.add(token.TokenValue), C.int64_t(token.Expiration.UnixMilli()), texts.add(token.Principal),
		unsafe.SliceData(extensions), C.size_t(len(extensions)), &why[0], C.size_t(len(why)))
	if code != 0 {
		return why.as(kafka.ErrorCode(code))
	}
	return nil
}

// SetOAuthBearerTokenFailure is like the binding's.
func (h *handle) SetOAuthBearerTokenFailure(why string) error {
	var texts cStrings
	defer texts.free()
	return errorOf(C.rd_kafka_oauthbearer_set_token_failure(h.rk, texts.add(why)))
}

// Destroy ends the instance. librdkafka would wait for ever for whatever is still held of it.
func (h *handle) Destroy() {
	C.rd_kafka_event_destroy(h.poll.event)
	for _, t := range h.topics {
		C.rd_kafka_topic_destroy(t.rkt)
	}
	C.rd_kafka_queue_destroy(h.poll.queue)
	C.rd_kafka_destroy(h.rk)
}

// bufferSize is the least of a batch's buffer, and keptBuffer the most that is kept for the next batch.
const bufferSize, keptBuffer = 16 << 10, 2 << 20

func bytesOf(b []byte) *C.char { return (*C.char)(unsafe.Pointer(unsafe.SliceData(b))) }
