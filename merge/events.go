package merge

import (
	"context"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/read/ownership"
)

// Events tell the application which partitions it has. Each is optional.
//
// Assigned, Revoked and Lost take their turns with the handler, so with a Concurrency of 1 they need no lock. Each
// Assigned that succeeds is followed by one Revoked or one Lost. An error from any of them ends Run.
type Events struct {
	// Assigned comes before a partition's first batch, once its previous owner has finished.
	Assigned func(ctx context.Context, topic string, partition int32) error
	// Revoked comes after its last batch. The next owner waits for it to return.
	Revoked func(ctx context.Context, topic string, partition int32) error
	// Lost comes instead of Revoked if another member may have the partition already: a handler was stuck, or this
	// member was cut off. What followed the last commit will be delivered again.
	Lost func(ctx context.Context, topic string, partition int32) error

	// Rebalanced comes when the member has all its partitions again, on a goroutine of its own.
	Rebalanced func(Rebalance)
}

// A Rebalance is all that followed from one change in the group, as one member saw it.
type Rebalance struct {
	Cause Cause
	// Authority is the cluster whose assignment the member follows.
	Authority cluster.Name
	Members   int
	// Assigned and Revoked count the partitions that came to this member, and that left it, lost ones too.
	Assigned, Revoked int
	// Pause is from when the member heard of the change until it served all its partitions; 0 if none came or
	// left. Those that stayed did not pause.
	Pause time.Duration
}

// A Cause says why a group's partitions were shared out anew. Later versions may add causes.
type Cause string

// The causes.
const (
	// CauseStarted is this member's own joining.
	CauseStarted = Cause(ownership.Started)
	// CauseMemberJoined and CauseMemberLeft are another's. One that crashes has left when its session ends.
	CauseMemberJoined = Cause(ownership.MemberJoined)
	CauseMemberLeft   = Cause(ownership.MemberLeft)
	// CauseFailover is a change of authority to cluster b, and CauseFailback one to a.
	CauseFailover = Cause(ownership.Failover)
	CauseFailback = Cause(ownership.Failback)
	// CauseSessionLost means that the authority had evicted this member.
	CauseSessionLost = Cause(ownership.SessionLost)
	// CauseHandlerStuck means that this member had left, because its handler overran max.poll.interval.ms.
	CauseHandlerStuck = Cause(ownership.HandlerStuck)
	// CauseReassigned means that the members are the same, and their topics or partitions are not.
	CauseReassigned = Cause(ownership.Reassigned)
)
