package consume

import (
	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
	"github.com/dualkafka/dualkafka/internal/read/lanes"
	"github.com/dualkafka/dualkafka/internal/read/ownership"
)

// A Shell is the process around a Partition. Its methods must not block. They may read the Partition, but not change it.
// Here and in all of the package, c is a cluster's index.
type Shell interface {
	// GroupView returns what the member knows of its group.
	GroupView(now lanes.Time) ownership.GroupView
	// Stopping reports whether the member is on its way out.
	Stopping() bool
	// Rebalanced reports whether a rebalance has ended since the member started.
	Rebalanced() bool
	// View returns what the last survey of a cluster says of the partition.
	View(c int) View
	// Width returns how many partitions the topic has.
	Width() int32
	// Finished returns how many of the records that Next last returned the application has finished.
	Finished() int
	// Suspended reports whether the application has asked to be given none for now.
	Suspended() bool

	// Wake asks for a Step.
	Wake()
	// Refresh asks for a cluster's commits to be read soon.
	Refresh(c int)
	// Commit asks for a cluster to be given its commits, with no further Refresh before.
	Commit(c int)
	// Fetch asks for a lane's records from an offset, or for none with StopFetching. Push is to name the id.
	Fetch(c int, id uint64, offset int64)
	// Fail ends the member: it is Stopping from then on.
	Fail(err error)
	// Notify reports an event on a cluster, or on Both.
	Notify(e Event, c int)
	// Trimmed reports offsets that retention took before they were fetched.
	Trimmed(c int, first, last int64)
}

// StopFetching is the offset that ends a fetch.
const StopFetching = -1

// Both stands for the cluster of an Event that has none.
const Both = -1

// A View is what is known of one cluster's log of a partition.
type View struct {
	checkpoint.Identity
	// Revision rises whenever the cluster comes back or is found changed: its commits must then be read again.
	Revision uint64
	// Connecting says that the first survey has yet to end.
	Connecting bool
	Reachable  bool
	// Serves says that the cluster is reachable, and has a leader for the partition.
	Serves bool
	// Denies says that it refuses the member, or its rights.
	Denies bool
	// Since is when the survey began that found this state.
	Since lanes.Time
	// ThrottledAt is when the cluster's fetching last waited for room.
	ThrottledAt lanes.Time
}

// An Event is something that a Partition has done or found. During Notify, Resumption and Lookup give the details.
type Event int

// The events.
const (
	Resumed      Event = iota // it has chosen where to go on from, by the clusters that were looked up
	TookIn                    // it has added a cluster's commit to what it knows
	Restarting                // that commit had news, so the merge starts again
	Outbidding                // it claims the partition again, over a claim that has ended
	NoCheckpoint              // the cluster's commit is none
	WentBack                  // the log no longer has what was read of it
	Scanning                  // the lane is read from below its offset
	Placed                    // the lane has an offset
	Evicted                   // records that the lane had fetched are thrown away, to be fetched again
	Checkpointed              // it has made a new checkpoint
	Dropping                  // the merge is about to be thrown away, with its last batch
)
