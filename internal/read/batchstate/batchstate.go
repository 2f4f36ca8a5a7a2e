// Package batchstate is the private part of a merge.Batch, which package dualtest reaches too.
package batchstate

import "sync/atomic"

// State is what a batch keeps to itself.
type State struct {
	// Done is the most that the handler has passed to Batch.Done.
	Done atomic.Int64
	// Checkpoint is that of a batch which no consumer made.
	Checkpoint []byte
}
