// Package consume is what one member does with one partition: which commits to read, where to fetch from and what to
// commit. It has no goroutine, clock or I/O; package merge and the simulator each give it a [Shell].
//
// Say that partition 7 is assigned to the member. About once a second the shell makes a [Refresh] of each cluster, which
// reads the group's commits. When package ownership finds 7 free, the next refresh adds a [Lookup]: the whole checkpoint,
// and the log's bounds. The [Partition] resumes a merge (package lanes) from the two lookups, claims 7, and has each lane
// fetched from its offset. The shell pushes records in, takes batches out, and commits what is finished.
//
// # A cluster's commit
//
// An operator sets an offset by hand, or cluster b comes back with a checkpoint that a never got. Either would be lost if
// the member wrote on. So it commits only over what it has taken in, and starts the merge again if that had news:
//
//	unread ── Lookup ──▶ lookedUp ── Step ──▶ takenIn
//	  ▲                     │                    │
//	  └─────────────────────┴────────────────────┘ another has written it, or the cluster has come back
//
// # A lane's fetch
//
// Cluster b is restored from a backup, and offset 900 is now another record. So each fetch begins at the witness, the last
// record fetched, to see that the log still has it. If not, the log is read from its start, and the merge drops repeats:
//
//	                                 ── the cluster was out of sight ──▶
//	unplaced ── Step ──▶ fetching                                          halted
//	                       │  ▲      ◀── a later survey has its ids ────
//	   the witness is gone ▼  │ from the log's start
//	                     wentBack
//
// # Memory
//
// A member has one [Budget] for all its partitions. Say that 400 of them have a backlog. If cluster a sent the first
// twenty and b the last twenty, memory would be full and nothing could be merged. So a backlog is fetched only in a turn,
// for which room is reserved in both lanes. A lane near its end needs none: it has a small allowance. If
// only one lane is near its end, the other starts with it, on borrowed room. Nor do duplicates need a turn.
//
//	noTurn ── a lane is paused ──▶ inLine ── there is room ──▶ inTurn ── it has had enough, and others wait ──▶ endingTurn
//	  ▲                                                          │ it is near its ends, or stands still              │
//	  └──────────────────────────────────────────────────────────┴───────────────────────────────────────────────────┘
//
// A lane may borrow whatever is free. When nothing is, the cluster's fetcher stops polling. If that lasts, or a handler or
// a lane runs dry, borrowed records are thrown away and their lanes paused. So neither a stuck handler nor a wait for the
// other cluster keeps room for good.
//
// # A batch that fails
//
// The handler is given records 1 to 5, and fails without saying how far it got. To skip 1 might lose a good record. So the
// rest of the batch is handed out one at a time, and only a record that has failed alone can be skipped. The merge stands
// still until the whole batch is finished:
//
//	whole ── several fail ──▶ isolating ── one fails ──▶ undecided ── Retry ──▶ retrying
//	  ▲                                                   │     ▲── it fails ────┘  │
//	  └──────────────────────── Skip ─────────────────────┴───── it is finished ────┘
//
// # Many unfinished batches
//
// The gateway's client is given records 1 to 5,000, and five seconds later commits up to 4,000. A Pipelined merge does not
// wait for that: each batch follows the last, and [Partition.Finish] says later how many records are finished. Each
// checkpoint takes the others back out. When the partition is Revoking, the shell tells the application and goes on
// stepping and committing until that lets go. The same goes for a merge that has to start again: see [Partition.Outdated].
//
// The invariant: a cluster's commit is overwritten only after it has been taken in, and only by a checkpoint of
// finished records.
package consume
