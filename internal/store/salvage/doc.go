// Package salvage reads the files of a Pebble store that Pebble cannot open, or cannot read to the end.
//
// Pebble stops at the first bad byte of a log or a table, and can do nothing without its manifest. This package
// reads each file alone, goes on past whatever fails its checksum, and merges the rest into one ordered view.
//
// The invariant: every key and value that it gives out has passed a checksum, and a key is called Sure only if no
// newer version of it can have been lost. It writes nothing.
//
// It knows the formats of pebble.FormatWALSyncChunks, which package disk pins, and only what disk writes with them:
// sets, deletions and range deletions, in commits that are numbered and synced one at a time.
package salvage
