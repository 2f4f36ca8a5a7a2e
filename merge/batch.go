package merge

import (
	"fmt"
	"slices"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/base/private"
	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/read/batchstate"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

// A Batch is the next records of one partition. The handler may keep it.
type Batch struct {
	Topic     string
	Partition int32
	Records   []Record
	// Gaps are records that the consumer has gone on without, before some of these.
	Gaps []Gap

	batchPart //nolint:unused // Package private reaches it.
	from      *partition
	size      int
}

type batchPart = private.Part[batchstate.State] //nolint:unused // See its field.

// Checkpoint returns the place after the batch's last record. Store it in one transaction with the batch's results,
// hand it back through Options.Load, and each record takes effect exactly once. The bytes are opaque ASCII: about
// 250, and 30 more for each writer's run.
//
// Call it in the handler. Later, and for a Batch that neither the consumer nor package dualtest made, it may return nil.
func (b *Batch) Checkpoint() []byte {
	if b.from == nil {
		return slices.Clone(private.Of(b).Checkpoint)
	}
	b.from.mu.Lock()
	defer b.from.mu.Unlock()
	if b.from.batch != b {
		return nil
	}
	return b.from.core.AfterBatch()
}

// Done finishes the first n records. If the handler then fails, they are committed and the rest are delivered again:
// as Options.OnFailure says, or to the next consumer. A handler that returns nil has finished them all. One that goes on
// finishing records does not count as stuck.
func (b *Batch) Done(n int) {
	done := &private.Of(b).Done
	for old := done.Load(); int64(n) > old && !done.CompareAndSwap(old, int64(n)); {
		old = done.Load()
	}
}

// A Record is one record, delivered once.
type Record struct {
	Topic      string
	Partition  int32
	Key, Value []byte
	// Headers are the writer's, without the stamp.
	Headers   []kafka.Header
	Timestamp time.Time

	// Stamp is zero for a record whose producer does not stamp, or whose stamp does not parse or is another record's.
	Stamp stamp.Stamp
	// ID is what its producer gave to dualwrite.SetID, if anything. It may be any bytes.
	ID string
	// WriterTime is its writer's clock when it was produced, to the microsecond. It is zero for an unstamped record, and
	// for one of an earlier release. Where two writers' records come out of order, let the later one win.
	WriterTime time.Time
	// Late says that a later record of the same writer was delivered before this one.
	Late bool

	// Cluster and Offset say which copy this is.
	Cluster cluster.Name
	Offset  int64

	log *checkpoint.Identity // of an unstamped record
}

// A Gap is a run of one writer's records that neither cluster showed in time. It stays open: if they turn up, they
// are delivered flagged Late.
type Gap struct {
	Topic     string
	Partition int32
	// First and Last are the stamps of the first and the last record missing.
	First, Last stamp.Stamp
}

// String gives the gap's stream and range.
func (g Gap) String() string {
	return fmt.Sprintf("topic %s partition %d stream %s:%d:%s seq %d-%d",
		g.Topic, g.Partition, g.First.Producer, g.First.Epoch, g.First.Run, g.First.Seq, g.Last.Seq)
}
