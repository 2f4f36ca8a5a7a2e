package merge

import (
	"context"
	"errors"
	"fmt"

	"github.com/dualkafka/dualkafka/internal/codec/checkpoint"
)

// Errors that callers can test for with errors.Is. Open and Run can also fail with cluster.ErrSame and
// cluster.ErrCompacted.
var (
	// ErrOptions is wrapped by Open's list of all that is wrong with the Options.
	ErrOptions = errors.New("invalid options")
	// ErrUnstamped means that UnstampedFail met an unstamped record. All before it is committed.
	ErrUnstamped = errors.New("unstamped record")
	// ErrUnreachable means that UntilEnd found no cluster to read a topic from.
	ErrUnreachable = errors.New("no cluster can be read")
	// ErrNotCommitted means that no cluster took the last checkpoint, so the next consumer will repeat records.
	ErrNotCommitted = errors.New("no cluster took the last checkpoint")
	// ErrNewerCheckpoint means that a later version of dualkafka has run in the group. Its checkpoint is left alone.
	ErrNewerCheckpoint = checkpoint.ErrNewer
	// ErrDuplicateInstance means that another process has joined the group with this InstanceID, and replaced this one.
	ErrDuplicateInstance = errors.New("another process has joined with the same instance id")
	// ErrGroupRefused means that a cluster will not have a member with these settings, or that no cluster gives the group
	// its rights. The error says why.
	ErrGroupRefused = errors.New("the group was refused")
	// ErrClosed means that Run was called a second time, or after Close. Ready returns it too.
	ErrClosed = errors.New("the consumer is closed")
)

// Why a handler's context has ended, as context.Cause tells. Each is also a context.Canceled.
var (
	// ErrStopping means that Run began to stop five seconds ago.
	ErrStopping = fmt.Errorf("the consumer is stopping: %w", context.Canceled)
	// ErrPartitionLost means that another member may have the partition already.
	ErrPartitionLost = fmt.Errorf("the partition was lost: %w", context.Canceled)
	// ErrHandlerStuck means that the member has left its group, because the handler finished no record of this partition or
	// another within max.poll.interval.ms.
	ErrHandlerStuck = fmt.Errorf("a handler overran max.poll.interval.ms: %w", context.Canceled)
	// ErrPartitionRevoked means that the partition was given up in good order. That waits for the handler, so only work that
	// outlives its call sees it.
	ErrPartitionRevoked = fmt.Errorf("the partition was revoked: %w", context.Canceled)
)
