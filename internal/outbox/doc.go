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
// The invariant: every entry from the lower cursor to the tail is in memory, or synced to disk, or both; and a
// cursor passes an entry only when its cluster confirms or refuses it, or when the entry is given up, which needs
// the other cluster to hold it. Replay, refill and restart are all a cursor that is behind.
//
// The caller's duties, each announced by a flag of Wakeups:
//
//   - Send what NextSends returns, in order, and report each Ticket to Confirmed or Failed.
//   - Replace a Carrier that is to be rebuilt, once it has made its last reports, and call Rewind.
//   - Write what NextCommit returns atomically, retrying until it is synced, then call Committed. Before each,
//     read what NextRecall asks for and pass it to Recalled.
//   - Deliver TakeOutcomes, then call Release.
//   - Look up the partition count of each topic in Topics, and pass it to SetPartitions.
//
// It must also call Tick often, and tell Identify and SetReachable what it learns of the clusters.
package outbox
