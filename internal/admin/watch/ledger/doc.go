// Package ledger decides, for one partition, which records have one copy and when to copy them. It has no goroutine,
// clock or I/O. Clusters are 0 and 1, and "now" is a time since any fixed moment.
//
// A record that one cluster has shown and the other has not is a single. A Ledger keeps the singles, as runs of
// consecutive seqs, and the seqs that it has seen, so that a resend does not pass for a single. Both follow the streams
// and the holes, not the records, and have a limit (room.go).
//
// Each log is read in rounds (reading.go):
//
//	Begin ─▶ Add, Damaged, Passed …      the part that is new, from the last record of the round before
//
// That record is the witness. If it has changed, the log was restored or made again, and all that is known is void: both
// logs are read from their starts. A log's state says whether its reading can be relied on:
//
//	down ── Begin ─▶ returned ── the witness is there ─▶ up ── Down ─▶ down
//
// Copies are made in jobs (copying.go):
//
//	Due ─▶ Take, Refused … ─▶ Finish
//
// Nothing is due by the clock. It is due when the cluster that lacks it has been read to an end that was asked for
// Settle after the single was noticed, the cluster returned, and its writer last came nearer to it. So a reader that
// lags copies nothing too soon. A single stays one until its copy is read back, which is also how a restart learns of
// the copies that were made before it.
//
// What retention took from a log before it was read is no single (horizon.go).
//
// Save gives both positions and all the singles before them (saved.go). That stays true however old it gets, so any
// process may resume from any saved state, and none needs to be the latest.
package ledger
