#include "librdkafka.h"

// A batch is an array of dk_record, and a buffer that has their fields one after another: the key, the value, and each
// header's key and value. A field is an int32_t for its length, or -1 for null, and then its bytes.
//
// In a fetched batch, a record that begins a run of one partition has one more field before those: its topic.
typedef struct {
	int64_t timestamp; // in Unix ms
	int32_t headers;

	// The rest is only of fetched records.
	int32_t partition;
	int64_t offset;
	int32_t leader_epoch;
	uint8_t begins_run, append_time;
	uint8_t is_end; // no record, and no field but the topic: the partition ends at this offset
} dk_record;

// A dk_report is the outcome for count records with consecutive ids.
typedef struct {
	uintptr_t first_id;
	int64_t first_offset;
	int32_t count, partition, err;
} dk_report;

// A dk_poll is where the polling of a queue has got to.
typedef struct {
	rd_kafka_queue_t *queue;
	// event is one that was not finished with: Go's to handle, or one that there was no room for.
	rd_kafka_event_t *event;
	const rd_kafka_message_t *message; // of that event

	int count;   // of the records or reports so far
	size_t used; // of the buffer
} dk_poll;

typedef enum { DK_DRAINED, DK_FULL, DK_NEEDS_BUFFER, DK_OTHER_EVENT } dk_stop;

// dk_produce queues records with ids from first_id on. It stops at an error, and sets count to how many it has queued.
int dk_produce(rd_kafka_t *rk, rd_kafka_topic_t *topic, int32_t partition, uintptr_t first_id, const dk_record *records, int *count, const char *fields);

// These two add to what the poll has so far. They wait only for the first event.
dk_stop dk_reports(dk_poll *poll, int wait_ms, dk_report *reports, int most);
dk_stop dk_fetch(dk_poll *poll, int wait_ms, dk_record *records, int most, char *fields, size_t size, size_t enough);
