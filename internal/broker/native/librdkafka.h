// What this package calls of librdkafka, whose interface only ever grows. declarations_test.go compares it with the
// real header.
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#ifndef RD_KAFKA_VERSION
typedef struct rd_kafka_s rd_kafka_t;
typedef struct rd_kafka_conf_s rd_kafka_conf_t;
typedef struct rd_kafka_topic_s rd_kafka_topic_t;
typedef struct rd_kafka_topic_conf_s rd_kafka_topic_conf_t;
typedef struct rd_kafka_queue_s rd_kafka_queue_t;
typedef struct rd_kafka_op_s rd_kafka_event_t;
typedef struct rd_kafka_headers_s rd_kafka_headers_t;
typedef int rd_kafka_resp_err_t, rd_kafka_conf_res_t;
typedef unsigned rd_kafka_type_t, rd_kafka_timestamp_type_t;

typedef struct {
	rd_kafka_resp_err_t err;
	rd_kafka_topic_t *rkt;
	int32_t partition;
	void *payload;
	size_t len;
	void *key;
	size_t key_len;
	int64_t offset;
	void *_private;
} rd_kafka_message_t;

// These two are only ever made by librdkafka, and go on with more fields.
typedef struct { char *topic; int32_t partition; int64_t offset; } rd_kafka_topic_partition_t;
typedef struct { int cnt, size; rd_kafka_topic_partition_t *elems; } rd_kafka_topic_partition_list_t;

enum { RD_KAFKA_PRODUCER, RD_KAFKA_CONSUMER };
enum { RD_KAFKA_RESP_ERR__PARTITION_EOF = -191, RD_KAFKA_TIMESTAMP_LOG_APPEND_TIME = 2, RD_KAFKA_MSG_F_COPY = 2 };
enum { RD_KAFKA_PURGE_F_QUEUE = 1, RD_KAFKA_PURGE_F_INFLIGHT = 2, RD_KAFKA_PURGE_F_NON_BLOCKING = 4 };
enum {
	RD_KAFKA_EVENT_DR = 1, RD_KAFKA_EVENT_FETCH = 2, RD_KAFKA_EVENT_LOG = 4, RD_KAFKA_EVENT_ERROR = 8,
	RD_KAFKA_EVENT_STATS = 0x40, RD_KAFKA_EVENT_OAUTHBEARER_TOKEN_REFRESH = 0x100,
};
enum {
	RD_KAFKA_VTYPE_END, RD_KAFKA_VTYPE_RKT = 2, RD_KAFKA_VTYPE_PARTITION, RD_KAFKA_VTYPE_VALUE, RD_KAFKA_VTYPE_KEY,
	RD_KAFKA_VTYPE_OPAQUE, RD_KAFKA_VTYPE_MSGFLAGS, RD_KAFKA_VTYPE_TIMESTAMP, RD_KAFKA_VTYPE_HEADERS = 10,
};
#endif

rd_kafka_conf_t *rd_kafka_conf_new(void);
rd_kafka_conf_res_t rd_kafka_conf_set(rd_kafka_conf_t *, const char *, const char *, char *, size_t);
void rd_kafka_conf_set_events(rd_kafka_conf_t *, int);
void rd_kafka_conf_destroy(rd_kafka_conf_t *);

rd_kafka_t *rd_kafka_new(rd_kafka_type_t, rd_kafka_conf_t *, char *, size_t);
const rd_kafka_conf_t *rd_kafka_conf(rd_kafka_t *);
const char *rd_kafka_name(const rd_kafka_t *);
rd_kafka_resp_err_t rd_kafka_set_log_queue(rd_kafka_t *, rd_kafka_queue_t *);
rd_kafka_resp_err_t rd_kafka_oauthbearer_set_token(rd_kafka_t *, const char *, int64_t, const char *, const char **, size_t, char *, size_t);
rd_kafka_resp_err_t rd_kafka_oauthbearer_set_token_failure(rd_kafka_t *, const char *);
void rd_kafka_destroy(rd_kafka_t *);

rd_kafka_topic_t *rd_kafka_topic_new(rd_kafka_t *, const char *, rd_kafka_topic_conf_t *);
const char *rd_kafka_topic_name(const rd_kafka_topic_t *);
void rd_kafka_topic_destroy(rd_kafka_topic_t *);

rd_kafka_queue_t *rd_kafka_queue_get_main(rd_kafka_t *);
rd_kafka_event_t *rd_kafka_queue_poll(rd_kafka_queue_t *, int);
size_t rd_kafka_queue_length(rd_kafka_queue_t *);
void rd_kafka_queue_yield(rd_kafka_queue_t *);
void rd_kafka_queue_destroy(rd_kafka_queue_t *);

int rd_kafka_event_type(const rd_kafka_event_t *);
const rd_kafka_message_t *rd_kafka_event_message_next(rd_kafka_event_t *);
rd_kafka_resp_err_t rd_kafka_event_error(rd_kafka_event_t *);
const char *rd_kafka_event_error_string(rd_kafka_event_t *);
int rd_kafka_event_error_is_fatal(rd_kafka_event_t *);
rd_kafka_topic_partition_t *rd_kafka_event_topic_partition(rd_kafka_event_t *);
int rd_kafka_event_log(rd_kafka_event_t *, const char **, const char **, int *);
const char *rd_kafka_event_stats(rd_kafka_event_t *);
void rd_kafka_event_destroy(rd_kafka_event_t *);

rd_kafka_headers_t *rd_kafka_headers_new(size_t);
rd_kafka_resp_err_t rd_kafka_header_add(rd_kafka_headers_t *, const char *, ssize_t, const void *, ssize_t);
rd_kafka_resp_err_t rd_kafka_header_get_all(const rd_kafka_headers_t *, size_t, const char **, const void **, size_t *);
void rd_kafka_headers_destroy(rd_kafka_headers_t *);

rd_kafka_resp_err_t rd_kafka_producev(rd_kafka_t *, ...);
rd_kafka_resp_err_t rd_kafka_purge(rd_kafka_t *, int);

int rd_kafka_consume_start_queue(rd_kafka_topic_t *, int32_t, int64_t, rd_kafka_queue_t *);
int rd_kafka_consume_stop(rd_kafka_topic_t *, int32_t);
rd_kafka_resp_err_t rd_kafka_message_headers(const rd_kafka_message_t *, rd_kafka_headers_t **);
int64_t rd_kafka_message_timestamp(const rd_kafka_message_t *, rd_kafka_timestamp_type_t *);
int32_t rd_kafka_message_leader_epoch(const rd_kafka_message_t *);
rd_kafka_resp_err_t rd_kafka_get_watermark_offsets(rd_kafka_t *, const char *, int32_t, int64_t *, int64_t *);
rd_kafka_resp_err_t rd_kafka_query_watermark_offsets(rd_kafka_t *, const char *, int32_t, int64_t *, int64_t *, int);
rd_kafka_resp_err_t rd_kafka_position(rd_kafka_t *, rd_kafka_topic_partition_list_t *);

rd_kafka_topic_partition_list_t *rd_kafka_topic_partition_list_new(int);
rd_kafka_topic_partition_t *rd_kafka_topic_partition_list_add(rd_kafka_topic_partition_list_t *, const char *, int32_t);
void rd_kafka_topic_partition_list_destroy(rd_kafka_topic_partition_list_t *);
void rd_kafka_topic_partition_destroy(rd_kafka_topic_partition_t *);
