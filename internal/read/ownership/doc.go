// Package ownership decides which member of a group serves a partition. It has no goroutine, clock or I/O.
//
// A member joins the group on both clusters, and a may assign partition 7 to member X while b assigns it to Y. So all
// follow one cluster's assignment, the authority's. They do not change authority at the same instant, so an assignment
// only says what to ask for. The owner is the member named in the partition's checkpoint, which both clusters keep.
// Its name and a term, a number that each new owner raises, are its claim. The higher term wins, within the
// generation that the last reset of the group began.
//
// # A handover
//
// X serves partition 7. Y joins the group, and the authority assigns 7 to Y.
//
//  1. X finishes its batch, and commits to both clusters a checkpoint that is marked as released.
//  2. Y has been reading both commits. It sees the release, and resumes from that checkpoint.
//  3. Y commits its claim to both: the same checkpoint, with its own name and a term above all that it has seen.
//  4. Y waits claimWait (250 ms) and two round trips, and reads both commits back. They have its claim, so it serves.
//
// Step 4 is needed because any member can overwrite a commit. Z may follow the other cluster for a moment, be assigned 7
// there, and see the same release. Its claim then lands within Y's wait, and whoever reads a rival's claim goes back to
// waiting. This is Fischer's mutual exclusion, and it compares no two clocks.
//
// The round trips are the slower cluster's, unless the group is steady: both clusters are stable, and list the same
// members. Then every member reads both, so the faster settles who gives way. The wait is two of its round trips, and
// one of the slower's for a claim that the loser had already sent there. See readBackFrom.
//
// A cluster that answers but takes no release or claim is waited for for claimPatience (2 s), or through its rebalance.
//
// # After a crash
//
// X dies. When its session has ended, 7 is assigned to Y, but no release comes. So Y goes by the rosters, the clusters'
// lists of the group's members. Once each cluster that answers has lacked X both before and after a read of the commit,
// that commit is X's last. Y resumes from it, goes on at step 3, and repeats what X had not committed.
//
// A static member that comes back does not wait for its own earlier process. If X stays listed but holds 7 in no roster,
// and never releases it, Y goes on after longer than any handler gets. See releaseOverdue.
//
// # At a failover
//
// Cluster a dies. Each member notices by itself and makes b the authority, which assigns 7 to Y. X serves on for
// switchGrace (1.5 s), so that Y is waiting by then, and the two go through the same four steps on b alone. Y's claim
// skips 16 terms, in case a took claims that b never saw: when a comes back with them, they oust no one.
//
// # The machines
//
// A [Member] chooses the authority. While a cluster's group has plain consumers, it is that cluster. Otherwise it is as
// drawn, except that a new member goes straight to b if a is down or slow to admit it. The return to a waits for the
// same members, and a holder for each partition, no longer than a session and 5 s. If members differ on which cluster is a,
// the lower id counts as a.
//
//	            a admits it       ─── a is down, or cannot finish a rebalance ──▶
//	undecided ──────────────▶  a                                                   b
//	                              ◀── a is stable, and lists the same members ───
//
// A [Claimant], one for each partition, takes the four steps:
//
//	     assigned          released, or its           Claim             claim read
//	     to it             owner is gone                                back
//	Idle ───────▶ Waiting ─────────────────▶ Claiming ─────▶ Confirming ──────────▶ Serving
//	 ▲               ▲                                           │                   │  │
//	 │               └────────────── a rival's claim ────────────┴───────────────────┘  │ assigned
//	 │                                                                                  │ to another
//	 └── each cluster that answers has it ── Releasing ◀── Release ── Revoking ◀────────┘
//
// A claim that is being confirmed yields to any rival's. One that serves yields only to a higher term whose owner is still
// in the group, and outbids any other (but see Config.Strict). A member that has read neither commit for a session, as
// after a freeze, is Confirming again until it has.
//
// The invariant: while members reach the same clusters and commits arrive within the wait, at most one serves a
// partition, and it begins where the last one stopped. Otherwise two may serve until one reads the other's claim, since
// an owner reads before each commit. Nothing here can lose a record: any checkpoint is safe to resume from.
package ownership
