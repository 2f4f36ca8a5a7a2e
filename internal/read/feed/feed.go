// Package feed is how the gateway takes records from a merge.Consumer, in place of a handler.
//
// A handler finishes each batch before it gets the next. A Kafka client fetches far ahead of what it commits, and hears of
// a rebalance only with its next heartbeat. So here records are finished at any later time, and a partition is asked back:
//
//	Assigned ──▶ Deliver, Deliver, … ──▶ Recall ── the application calls Release ──▶ End
//	                     └─────── the partition is lost, or its merge starts again ───▶
//
// The consumer calls a partition's Sink from one goroutine, with no lock held. A Lease never blocks and takes no lock.
package feed

import (
	"iter"

	"github.com/dualkafka/dualkafka/internal/broker/model"
	"github.com/dualkafka/dualkafka/internal/codec/header"
	"github.com/dualkafka/dualkafka/internal/read/consume"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// Start says where a partition is read from.
type Start = consume.Start

// Progress says how far a partition has been read.
type Progress = consume.Progress

// An Application takes a consumer's partitions.
type Application interface {
	// Wants is asked, outside a group, whether a partition is to be read, and from where.
	Wants(model.Partition) (Start, bool)
	Assigned(model.Partition, Lease) Sink
}

// A Sink takes one partition's records.
type Sink interface {
	// Room returns the most records that Deliver may be given now. After 0 it is asked again when the Lease is woken.
	Room() int
	// Deliver is given at least one record. Each is valid until the next.
	Deliver(iter.Seq[*Record])
	// Progressed follows each change of the Progress.
	Progressed(Progress)
	// Recall asks for Release. No more is delivered, and the next owner waits.
	Recall()
	// End is the last call. What is unfinished goes to whoever has the partition next.
	End()
}

// A Lease is an application's hold on a partition.
type Lease interface {
	// Finish says that the first n records delivered are finished, and has that committed at once. n only rises. Outside
	// a group, a record is finished when it is delivered.
	Finish(n int64)
	// Release gives the partition up. If it is still the member's, it is assigned anew.
	Release()
	// Wake says that the Sink may have room.
	Wake()
}

// A Record is one that is delivered. Its Headers lack the stamp.
type Record struct {
	model.Record
	// Stamp is zero for an unstamped record.
	Stamp stamp.Stamp
	header.Fields
	Late bool
}
