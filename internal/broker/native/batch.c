#include <string.h>

#include "batch.h"

typedef struct {
	const void *bytes; // NULL for null
	size_t len;
} field;

static field read_field(const char **from) {
	int32_t len;
	memcpy(&len, *from, sizeof len);
	*from += sizeof len;
	field f = {len < 0 ? NULL : *from, len < 0 ? 0 : (size_t)len};
	*from += f.len;
	return f;
}

int dk_produce(rd_kafka_t *rk, rd_kafka_topic_t *topic, int32_t partition, uintptr_t first_id, const dk_record *records, int *count, const char *fields) {
	for (int i = 0; i < *count; i++) {
		field key = read_field(&fields);
		field value = read_field(&fields);
		rd_kafka_headers_t *headers = records[i].headers ? rd_kafka_headers_new(records[i].headers) : NULL;
		for (int h = 0; h < records[i].headers; h++) {
			field name = read_field(&fields);
			field text = read_field(&fields);
			rd_kafka_header_add(headers, name.bytes, name.len, text.bytes, text.len);
		}
		int err = rd_kafka_producev(rk,
			RD_KAFKA_VTYPE_RKT, topic,
			RD_KAFKA_VTYPE_PARTITION, partition,
			RD_KAFKA_VTYPE_MSGFLAGS, RD_KAFKA_MSG_F_COPY,
			RD_KAFKA_VTYPE_KEY, key.bytes, key.len,
			RD_KAFKA_VTYPE_VALUE, value.bytes, value.len,
			RD_KAFKA_VTYPE_TIMESTAMP, records[i].timestamp,
			RD_KAFKA_VTYPE_HEADERS, headers,
			RD_KAFKA_VTYPE_OPAQUE, (void *)(first_id + i),
			RD_KAFKA_VTYPE_END);
		if (err) {
			if (headers) // librdkafka takes them over only if it takes the record
				rd_kafka_headers_destroy(headers);
			*count = i;
			return err;
		}
	}
	return 0;
}

// has_event takes the next event from the queue, unless one is unfinished.
static int has_event(dk_poll *poll, int *wait_ms) {
	if (!poll->event)
		poll->event = rd_kafka_queue_poll(poll->queue, *wait_ms);
	*wait_ms = 0;
	return poll->event != NULL;
}

static void finish_event(dk_poll *poll) {
	rd_kafka_event_destroy(poll->event);
	poll->event = NULL;
	poll->message = NULL;
}

dk_stop dk_reports(dk_poll *poll, int wait_ms, dk_report *reports, int most) {
	while (poll->count < most) {
		if (!has_event(poll, &wait_ms))
			return DK_DRAINED;
		if (rd_kafka_event_type(poll->event) != RD_KAFKA_EVENT_DR)
			return DK_OTHER_EVENT;
		const rd_kafka_message_t *m = rd_kafka_event_message_next(poll->event);
		if (!m) {
			finish_event(poll);
			continue;
		}
		uintptr_t id = (uintptr_t)m->_private;
		dk_report *last = poll->count ? &reports[poll->count - 1] : NULL;
		if (last && last->first_id + last->count == id && last->err == m->err)
			last->count++;
		else
			reports[poll->count++] = (dk_report){id, m->offset, 1, m->partition, m->err};
	}
	return DK_FULL;
}

// A buffer counts all that it is given, and keeps what fits.
typedef struct {
	char *bytes;
	size_t used, size;
} buffer;

static void write_field(buffer *to, const void *bytes, size_t len) {
	int32_t stated = bytes ? (int32_t)len : -1;
	size_t at = to->used;
	to->used += sizeof stated + (bytes ? len : 0);
	if (to->used > to->size)
		return;
	memcpy(to->bytes + at, &stated, sizeof stated);
	if (bytes)
		memcpy(to->bytes + at + sizeof stated, bytes, len);
}

static void write_record(buffer *to, dk_record *r, const rd_kafka_message_t *m) {
	rd_kafka_timestamp_type_t type;
	r->timestamp = rd_kafka_message_timestamp(m, &type);
	r->append_time = type == RD_KAFKA_TIMESTAMP_LOG_APPEND_TIME;
	r->leader_epoch = rd_kafka_message_leader_epoch(m);
	write_field(to, m->key, m->key_len);
	write_field(to, m->payload, m->len);

	rd_kafka_headers_t *headers;
	if (rd_kafka_message_headers(m, &headers))
		return; // there are none, or none that can be read
	const char *name;
	field text;
	for (; !rd_kafka_header_get_all(headers, r->headers, &name, &text.bytes, &text.len); r->headers++) {
		write_field(to, name, strlen(name));
		write_field(to, text.bytes, text.len);
	}
}

dk_stop dk_fetch(dk_poll *poll, int wait_ms, dk_record *records, int most, char *fields, size_t size, size_t enough) {
	const rd_kafka_topic_t *run_topic = NULL;
	while (poll->count < most && poll->used < enough) {
		if (!has_event(poll, &wait_ms))
			return DK_DRAINED;
		buffer to = {fields, poll->used, size};
		dk_record *r = &records[poll->count];
		if (rd_kafka_event_type(poll->event) == RD_KAFKA_EVENT_FETCH) {
			if (!poll->message)
				poll->message = rd_kafka_event_message_next(poll->event); // which gives it only once
			const rd_kafka_message_t *m = poll->message;
			*r = (dk_record){.partition = m->partition, .offset = m->offset};
			r->begins_run = m->rkt != run_topic || m->partition != r[-1].partition;
			run_topic = m->rkt;
			if (r->begins_run)
				write_field(&to, rd_kafka_topic_name(m->rkt), strlen(rd_kafka_topic_name(m->rkt)));
			write_record(&to, r, m);
		} else if (rd_kafka_event_error(poll->event) == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
			rd_kafka_topic_partition_t *end = rd_kafka_event_topic_partition(poll->event);
			*r = (dk_record){.partition = end->partition, .offset = end->offset, .begins_run = 1, .is_end = 1};
			run_topic = NULL;
			write_field(&to, end->topic, strlen(end->topic));
			rd_kafka_topic_partition_destroy(end);
		} else {
			return DK_OTHER_EVENT;
		}
		if (to.used > size)
			return DK_NEEDS_BUFFER;
		poll->used = to.used;
		poll->count++;
		finish_event(poll);
	}
	return DK_FULL;
}
