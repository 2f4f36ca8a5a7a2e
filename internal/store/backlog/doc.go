// Package backlog stores the outbox's spilled entries, its cursors and its dead letters in Pebble.
//
// docs/formats.md gives the keys and values, and the rule for changing them.
//
// Keying a chunk of entries by its last entry lets one seek find the chunk that holds a cursor, and one range deletion
// remove exactly the chunks that both cursors have passed.
package backlog
