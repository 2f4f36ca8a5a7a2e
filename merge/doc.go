// Package merge reads the two clusters that package dualwrite writes to, and delivers each record once, in order.
//
// Each partition has two lanes, one per cluster. A record waits for the other lane to show one too, so that the records
// of different writers come in the order produced; but for no longer than Options.OrderWait, which is all that a dead,
// frozen or slow cluster delays it. When a lane skips a record, its writer's later ones are held until the other lane
// supplies it or shows that it cannot; then the consumer reports a Gap and goes on, and if the record turns up after
// all it is delivered flagged Late.
//
// The invariant: a record is dropped only if the same stamp was already delivered. A group's checkpoint is written
// whole to both clusters, so the consumer needs no disk and resumes with either one gone. After a crash it repeats
// what followed the last commit; Stamp, Topic and Partition together are the key to tell such a repeat by.
//
// Consumers with the same Group share the partitions. Each joins on both clusters, follows one's assignment, and takes
// a partition only when its last owner has released it or is gone.
//
// The caller's duties:
//
//   - Return nil from the handler only when the batch's effects are safe.
//   - End Run by its context, and wait for it to return: that is when the last checkpoint is committed.
package merge
