// Package disk wraps Pebble so that a failing disk is an error, never the end of the process or a silent cut.
//
// Pebble treats a failed write as fatal, so it is never shown one. Its file system sits behind a fuse: the first
// failed write blows it, and all later writes go nowhere. The files are then exactly as a crash would have left
// them, which Pebble knows how to recover from. Commit reports the blown fuse, and Reopen recovers.
//
// Pebble also takes some damage to its log for a write torn by a crash, and drops what follows. So each commit is
// numbered, and its number is copied to a witness file once it is synced. A store that opens with fewer commits
// than its witness saw is damaged. The witness is synced only by Close: after a power loss, damage to the commits
// of the last moments (those whose count the kernel had not yet written back) cannot be told from a torn write.
// A manifest cut short, or a log missing before another, would leave the last count readable; Open checks for
// those in the files themselves.
package disk
