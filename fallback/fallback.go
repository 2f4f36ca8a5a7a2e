// Package fallback looks into a writer's directory, where Pebble holds what the clusters have not yet taken: the
// backlog, and the dead letters.
//
// The writer fills and empties the fallback by itself. This package is for tools that need to know what a
// directory holds, or to mend it, without opening a writer on it; nothing here raises the epoch or reaches a cluster.
//
// If a writer has the directory open, in this process or another of the same user, each function goes through its
// control socket, and the writer carries on. Otherwise it locks the directory while it runs.
package fallback

import (
	"context"

	"github.com/dualkafka/dualkafka/internal/store/directory"
	"github.com/dualkafka/dualkafka/internal/store/disk"
)

// What can be wrong with a writer's directory, beyond the operating system's own errors. Opening a writer or a
// sequencer fails with the same values.
var (
	// ErrLocked means that the directory is locked, and that the job cannot be done through its holder.
	ErrLocked = disk.ErrLocked
	// ErrNewerFormat means that a later version of dualkafka wrote it. It is left untouched.
	ErrNewerFormat = disk.ErrNewerFormat
	// ErrDamaged means that something that was synced can no longer be read. It is left untouched.
	ErrDamaged = disk.ErrDamaged
	// ErrNotFound means that no writer has ever used it.
	ErrNotFound = disk.ErrNoStore
)

// A Summary says what a directory holds.
type Summary struct {
	// Live says that a writer has it open.
	Live bool
	// Backlog counts the records that each cluster is owed, indexed by cluster.Name. A writer's count
	// includes those in flight.
	Backlog []uint64
	// OnlyOnDisk counts the records that are in no cluster. They are lost if the directory is.
	OnlyOnDisk uint64
	// DeadLetters counts the records that every cluster refused for good.
	DeadLetters uint64
	// GivenUp is the running total of records that one cluster holds and the other will never be sent.
	GivenUp uint64
}

// Inspect summarises a directory, and changes nothing in it.
func Inspect(ctx context.Context, dir string) (Summary, error) {
	status, err := directory.ReadStatus(ctx, dir)
	if err != nil {
		return Summary{}, err
	}
	s := Summary{Live: status.Live, OnlyOnDisk: status.OnlyOnDisk, DeadLetters: status.DeadLetters, GivenUp: status.GivenUp}
	for _, c := range status.Clusters {
		s.Backlog = append(s.Backlog, c.Backlog)
	}
	return s, nil
}
