// Package dualwrite writes each record to two independent Kafka clusters, and keeps on local disk what a cluster
// cannot take. Package merge reads the records back, once and in order.
//
// A record is routed once, stamped, and appended to its partition's outbox. Each cluster has its own producer and
// its own cursor, so one that is dead, frozen or slow holds up neither the other nor the receipts. A record that a
// cluster has not confirmed after SpillAfter is synced to the fallback, and the cluster is refilled from there, in
// order, when it returns: in this run or in the next. Traffic that both clusters keep up with never
// touches the disk.
//
// The invariant: a record whose receipt has no error is in a cluster (acks=all) or synced to the fallback, and the
// writer lets go of its own copy only when a cluster has one. If every cluster refuses the record for good, it
// stays in the directory as a dead letter.
//
// The caller's duties:
//
//   - Give each writer a directory of its own, on a volume that outlives the process.
//   - Treat a record as written only once it has its receipt. One without may or may not be.
//   - Call Close before exiting, and Drain or DrainAll before the volume goes away.
package dualwrite
