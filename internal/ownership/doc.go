// Package ownership decides which member of a group serves a partition. It has two state machines, with no
// goroutine, clock or I/O.
//
// Each cluster assigns the partitions in its own way, so a Member follows one of them, the authority. Members do not
// change authority at the same instant, so an assignment only says what a member should ask for. A Seat, one for
// each partition, gets it: it waits until the checkpoint's owner has released it or is gone, writes a claim, waits
// longer than a rival's write would take, and reads the claim back. That is Fischer's mutual exclusion, with the
// clusters' commits for registers.
//
// The invariant: while members reach the same clusters and commits arrive within the wait, at most one serves a
// partition, and it begins where the last one stopped. Otherwise two may serve until one reads the other's claim.
// Nothing here can lose a record, since any checkpoint is safe to resume from.
package ownership
