// Package disk wraps Pebble so that a failing disk is an error, never the end of the process or a silent cut.
//
// Pebble treats a failed write as fatal, so it is never shown one. Its file system is fail-stop: after the first write
// that fails, all later ones go nowhere. The files are then exactly as a crash would have left them, which Pebble
// knows how to recover from. Commit reports the failure, and Reopen recovers.
//
// Pebble also takes some damage to its log for a write torn by a crash, and drops what follows. So each commit is
// numbered, and its number is copied to a count file once it is synced. A store that opens with fewer commits than
// that file says is damaged. The count file is synced only by Close: after a power loss, damage to the commits
// of the last moments (those whose count the kernel had not yet written back) cannot be told from a torn write.
// A manifest cut short, or a log missing before another, would leave the last count readable; Open checks for
// those in the files themselves. Without the count, a manifest that has lost only whole entries, and with them only
// the last commit, cannot be told from a power loss during Open.
package disk
