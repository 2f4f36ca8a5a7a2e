// Package outbox decides what the writer sends, spills, acknowledges and forgets. It is a state machine with no
// goroutine, clock or I/O: its caller serialises the calls, passes the time in, and does the work that comes out.
//
// Each partition has a queue of entries at consecutive positions, and each cluster a cursor into it:
//
//	     low        cursor a       spilled              tail
//	──────┼─────────────┼─────────────┼───────────────────┼
//	  cursor b          on disk  ─────┤
//	                            ├───────── in memory ─────┤
//
// The invariant: every entry from the lower cursor to the tail is in memory, or synced to disk, or both. A cursor
// passes an entry only when its cluster confirms or refuses it; when it is given up, which needs the other cluster
// to hold it; when it moves to another queue, in the same commit; when it cannot be read, and is kept as a Hole; or
// on an operator's word. Replay, refill and restart are all a cursor that is behind.
//
// An entry gets its stamp as it joins a live queue:
//
//	             the count is known          both clusters have it
//	Append ─▶ unrouted ───────────▶ live ───────────────────────▶ deleted
//	             │  ▲               │ ▲ │
//	   no cluster│  └─ moved by ────┘ └─┘ its partition is gone: routed again,
//	 has a place ▼     an operator        with a new stamp
//	           error
//
// Each cluster's way through a queue is a flow, which uses one of two carriers:
//
//	            a verdict in the topic, an outage, or an entry above the batch limit
//	Stream:  proving ─▶ streaming ─────────────────────────────▶ Batches: one at a time, narrowed
//	            ▲                                                   │     until the guilty entry is alone
//	            └──── a batch is taken, and no verdict for a minute ┘
//
// The caller's duties, each announced by a flag of Wakeups:
//
//   - Send what NextSends returns, in order, and report each Ticket to Confirmed or Failed.
//   - Replace a Carrier that is to be rebuilt, once it has made its last reports, and call Rewind.
//   - Write what NextCommit returns atomically, retrying until it is synced, then call Committed. Before each,
//     read what NextRecall asks for and pass it to Recalled.
//   - Deliver TakeOutcomes, then call Release.
//   - Put Questions to each cluster, every few seconds too, and pass what it says to Answered.
//
// It must also call Tick often, and tell Identify and SetReachable what it learns of the clusters.
package outbox
