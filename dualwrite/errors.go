package dualwrite

import (
	"errors"
	"fmt"
)

// Errors that callers can test for with errors.Is. Open can also fail with cluster.ErrSame, and with the errors of
// package fallback.
var (
	// ErrOptions is wrapped by Open's list of all that is wrong with the Options.
	ErrOptions = errors.New("invalid options")
	// ErrInvalidRecord means that a message has no valid topic, partition, timestamp or header key.
	ErrInvalidRecord = errors.New("invalid record")
	// ErrTooLarge means that a message, once stamped, would exceed a cluster's message.max.bytes property.
	ErrTooLarge = errors.New("record too large")
	// ErrFull means that there was no room for a record: at once under Drop, else when Produce's context ended.
	ErrFull = errors.New("no room for the record")
	// ErrRefused means that every cluster refused the record for good.
	ErrRefused = errors.New("refused for good")
	// ErrClosed means that the writer was closed before it accepted the record, or before the record reached its
	// ack level. In the second case the record may still arrive.
	ErrClosed = errors.New("the writer is closed")
)

// A DrainError says what was left when Drain's context ended.
type DrainError struct {
	// OnlyOnDisk counts the records that are lost if the directory is.
	OnlyOnDisk uint64
	// Err is the context's error, or ErrClosed.
	Err error
}

func (e *DrainError) Error() string {
	return fmt.Sprintf("not drained: %d records are only on this disk: %v", e.OnlyOnDisk, e.Err)
}

// Unwrap returns Err.
func (e *DrainError) Unwrap() error { return e.Err }
