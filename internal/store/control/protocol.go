package control

import (
	"context"
	"errors"
	"time"

	"github.com/dualkafka/dualkafka/internal/store/disk"
	"github.com/dualkafka/dualkafka/internal/write/outbox"
	"github.com/dualkafka/dualkafka/sequencer/stamp"
)

const (
	version = 1
	// PageBytes is about the most that one reply carries of records. It has at least one, whatever its size.
	PageBytes = 1 << 20
	// maxIDs is the most dead letters that one request names.
	maxIDs = 4096
)

// A Writer is what the socket serves. A Client is one too.
type Writer interface {
	Status(context.Context) (Status, error)
	// Stored returns the queues that have entries on disk, with their cursors as they are now.
	Stored(context.Context) (outbox.Stored, error)
	// Read returns a page of a queue from a position on, or from its first entry if that is later.
	Read(context.Context, Place) (Page, error)
	// DeadLetters returns a page of those whose IDs are above one given. It is empty at the end.
	DeadLetters(ctx context.Context, after uint64) ([]outbox.DeadLetter, error)
	// Remove deals with the first of some dead letters, in one commit.
	Remove(context.Context, Removal) (Removed, error)
	// Amend says what a change to the backlog finds, and begins it if asked to.
	Amend(context.Context, Amendment) (outbox.Effect, error)
	// Amending reports whether some of that is not yet done, or not yet synced.
	Amending(context.Context) (bool, error)
	// Ship releases all that is set aside, and says what is owed of the entries accepted until a time. Zero is now.
	Ship(ctx context.Context, until outbox.Time) (outbox.Debt, error)
}

// Status describes a directory and its writer. See dualwrite.Status.
type Status struct {
	Producer stamp.ID
	Epoch    uint64
	Clusters []ClusterStatus

	OnlyOnDisk, DeadLetters, LastDeadLetter, GivenUp uint64
	OnlyOnDiskSince                                  time.Time
	DiskBytes                                        int64
	// These are as in outbox.Meta.
	Lost            uint64
	MayHaveLostMore bool

	// The rest is known only to a writer.
	PID                                       int
	Strategy                                  string
	Pending, Dropped                          uint64
	MemoryBytes, MaxMemory, DiskRoom, MaxDisk int64
	DiskErr                                   string
	DiskDamaged                               bool
}

// Damage returns DiskErr as an error, if it is damage.
func (s Status) Damage() error {
	if !s.DiskDamaged {
		return nil
	}
	return &failure{Text: s.DiskErr, Cause: "damaged"}
}

// ClusterStatus is one cluster's part of a Status.
type ClusterStatus struct {
	ID, State, Err                        string
	Backlog, SetAside, Confirmed, Refused uint64
	Growing                               bool
}

// A Place is a position in a queue, and about how much to read from there.
type Place struct {
	Queue    outbox.QueueID
	Pos      uint64
	MaxBytes int
}

// A Page is consecutive entries of a queue. It has none if the disk has none from there on.
type Page struct {
	From    uint64
	Entries []outbox.Entry
	// Moved says that some that were asked for have left for another queue, or were passed over as unreadable.
	Moved bool
}

// A Removal takes dead letters out of the store.
type Removal struct {
	IDs []uint64
	// Retry returns them to the backlog. Otherwise they are deleted.
	Retry bool
}

// Removed says that the first Seen of a Removal's IDs were dealt with, and that Found of those were there.
type Removed struct{ Seen, Found int }

// An Amendment is only planned, unless Execute is set.
type Amendment struct {
	outbox.Amendment
	Execute bool
}

type operation string

const (
	opStatus      operation = "status"
	opStored      operation = "stored"
	opRead        operation = "read"
	opDeadLetters operation = "dead-letters"
	opRemove      operation = "remove"
	opShip        operation = "ship"
	opAmend       operation = "amend"
	opAmending    operation = "amending"
)

type request struct {
	Version int
	Op      operation
	// Epoch, unless it is zero, is that of the writer meant. Positions mean nothing to the next one.
	Epoch uint64

	Place     Place       `json:",omitzero"`
	After     uint64      `json:",omitzero"`
	Removal   Removal     `json:",omitzero"`
	Until     outbox.Time `json:",omitzero"`
	Amendment Amendment   `json:",omitzero"`
}

type reply[T any] struct {
	Result  T        `json:",omitzero"`
	Failure *failure `json:",omitzero"`
}

// ErrGone means that the writer closed the directory, or died, after it had been reached.
var ErrGone = errors.New("the writer that had it open has stopped; run this again")

// ErrInUse means that a cluster cannot be retired, since the writer would owe it the very next record.
var ErrInUse = errors.New("the running writer still writes to that cluster; stop it, or restart it with only the other cluster")

// errUnknown lets a later tool tell that the writer is too old for a request, and that nothing was done.
var errUnknown = errors.New("use the dualctl of its own release")

// causes are the errors that errors.Is still finds on the other side.
var causes = map[string]error{"damaged": disk.ErrDamaged, "gone": ErrGone, "unknown": errUnknown}

type failure struct{ Text, Cause string }

func failureOf(err error) *failure {
	f := &failure{Text: err.Error()}
	for name, cause := range causes {
		if errors.Is(err, cause) {
			f.Cause = name
		}
	}
	return f
}

func (f *failure) Error() string { return f.Text }
func (f *failure) Unwrap() error { return causes[f.Cause] }
