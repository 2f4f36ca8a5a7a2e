// Package outbox decides what the writer sends, spills, acknowledges and forgets. It is a state machine with no
// goroutine, clock or I/O: its caller serialises the calls, passes the time in, and does the work that Wakeups announce.
//
// # One record
//
// Append picks a record's partition, stamps it, and adds it to that partition's queue as an Entry. NextSends hands it
// out once for each cluster. Say that a confirms it and b is down. Then a's cursor passes it, and its receipt comes out
// of TakeOutcomes. As b is overdue, NextCommit spills the entry to disk, and it leaves memory. When b returns, the entry
// is read from disk and sent, b's cursor passes it too, and a commit deletes it. A refill and a restart are both just a
// cursor that is behind.
//
//	cursor b (low)    cursor a     spilled    taken         tail
//	   ├─────────────────┼────────────┼─────────┼─────────────┤
//	   ├─────────── on disk ──────────┼ syncing ┤
//	                     ├───────────── in memory ────────────┤
//
// Every entry from low to tail is in memory or on disk; Check has the other invariants. A cursor passes an entry only
// when its cluster confirms or refuses it, when it is given up (the other cluster must have it), when it moves to
// another queue in the same commit, when it cannot be read (a Hole), or on an operator's word (an Amendment).
//
// # The parts
//
//	catalog   the topics in use
//	  topic   its partition count, and a view for each cluster: what that last said of it, and its limits on batches
//	  queue   one partition's entries, the receipts that wait for them, and notes of those that one cluster refused
//	  flow    one cluster's cursor into one queue, and what it has in flight
//	cluster   connecting, then reachable or down; and the flows that have something to send to it
//	budget    the memory in use
//	store     what the next commit writes besides entries
//
// # An entry's queue
//
// The first record for a topic cannot be routed until a cluster has given the partition count, so it waits in an
// Unrouted queue, with no stamp. If every cluster says for five seconds that there is no such topic, its receipt is an error.
//
//	           the count is known        both cursors pass it
//	Unrouted ─────────────────────▶ Live ────────────────────▶ deleted
//	    ▲                           │  │                          ▲
//	    └── an operator moves it ───┘  └────────▶ Aside ──────────┘
//
// An entry is set Aside, and arrives late, if it is overdue under Spool or a cursor must pass it while no cluster has it.
// If its partition disappears from every cluster it is routed again, with a new stamp.
//
// # A flow's states
//
// A healthy flow sends one entry through the Gapless producer, and once that is confirmed keeps a window in flight. Any
// failure ends that producer, and every flow that used it starts again from its cursor. So that this does not happen
// over and over, a flow in trouble uses the Exact producer.
//
//	                 ── a confirmation ──▶
//	┌─────▶ probing                        streaming
//	│        │  ▲    ◀── idle for 5 s ────     │
//	│ trouble▼  │ it is over                   │ a failure, or a minute with no answer
//	│       batching                           ▼
//	└─────────────── Rewind ────────────── rebuilding
//
// Trouble is an Outage or an entry above the topic's limit, until a batch is taken; or a refusal anywhere in the topic, for
// a minute. A flow in trouble starts batching once it has nothing in flight. Any state can lead to rebuilding, as when
// a topic is made again; withdrawing is the same state, caused by an Amendment.
//
// # Refused records
//
// A broker refuses a whole batch for one bad record. So the flow's search sends ever smaller batches, and an entry counts
// as refused only when it failed alone, or is like one that just did. The cursor then passes it, and the queue keeps a
// Refusal. If the other cluster refuses it too, it becomes a DeadLetter.
//
// # The caller's duties
//
//   - Send what NextSends returns, in order, and report each Ticket's entries to Confirmed or Failed.
//   - Replace a producer that is to be rebuilt, once it has made its last reports, and call Rewind.
//   - Write what NextCommit returns atomically, retrying until it is synced, then call Committed. Before each,
//     read what NextReadBack asks for and pass it to ReadBack.
//   - Deliver TakeOutcomes, then call Release.
//   - Put Questions to each cluster, every few seconds too, and pass what it says to Identify, SetReachable and Answered.
//   - Call Tick often.
package outbox
