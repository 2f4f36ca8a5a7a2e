// Package backlog stores the outbox's spilled entries, its cursors and its dead letters in Pebble.
//
// Format 1. A queue is written as its topic, a zero byte, its partition (4 bytes) and its kind (1 byte). Numbers in
// keys are big-endian; those in values are varints.
//
//	m                  outbox.Meta, as JSON
//	t topic            the partition count used for routing
//	q queue            the cursors, the end, and the pending refusals; absent if the queue has no entries
//	e queue position   a chunk of consecutive entries, keyed by the position of its last (8 bytes)
//	d id               a dead letter (8 bytes)
//
// Keying a chunk by its last entry lets one seek find the chunk that holds a cursor, and one range deletion remove
// exactly the chunks that both cursors have passed.
package backlog
