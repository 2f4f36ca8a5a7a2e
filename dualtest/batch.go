package dualtest

import (
	"maps"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/dualkafka/dualkafka/internal/base/private"
	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/merge"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// lastSeq numbers the records of all batches, as if one writer had produced them.
var lastSeq atomic.Uint64

func stampAt(seq uint64) stamp.Stamp {
	const writer = 0x7e577e577e57
	return stamp.Stamp{Producer: writer, Epoch: 1, Run: writer, Seq: seq}
}

// NewBatch returns a batch to call a handler with. Each record gets the topic and the partition, and a new Stamp if it
// has none, so each has an IdempotencyKey of its own. To deliver records again, pass those of an earlier batch.
//
// Its Checkpoint differs from every other batch's, and can be read after the handler has returned. A consumer accepts it
// from Options.Load: it then reads from the start, and drops the records up to this batch's stamps.
func NewBatch(topic string, partition int32, records ...merge.Record) *merge.Batch {
	batch := &merge.Batch{Topic: topic, Partition: partition, Records: slices.Clone(records)}
	count := uint64(max(len(records), 1))
	last := lastSeq.Add(count)
	delivered := []stamp.Stamp{stampAt(last)}
	for i := range batch.Records {
		r := &batch.Records[i]
		r.Topic, r.Partition = topic, partition
		if r.Stamp.IsZero() {
			r.Stamp = stampAt(last - count + 1 + uint64(i))
		}
		delivered = append(delivered, r.Stamp)
	}
	private.Of(batch).Checkpoint = checkpointAfter(delivered)
	return batch
}

// checkpointAfter places no lane, since the records are in no cluster.
func checkpointAfter(delivered []stamp.Stamp) []byte {
	streams, now := map[checkpoint.StreamID]checkpoint.Stream{}, time.Duration(time.Now().UnixNano())
	for _, s := range delivered {
		id := checkpoint.StreamOf(s)
		streams[id] = checkpoint.Stream{StreamID: id, Mark: max(streams[id].Mark, s.Seq), Seen: now}
	}
	text, _ := checkpoint.Checkpoint{Streams: slices.Collect(maps.Values(streams))}.Encode(math.MaxInt32)
	return []byte(text)
}

// Done returns how many records the handler has finished with Batch.Done. If the handler failed, the next is the one that
// it failed on. If it returned nil, a consumer takes all as finished, whatever this says.
func Done(batch *merge.Batch) int {
	return min(int(private.Of(batch).Done.Load()), len(batch.Records))
}
