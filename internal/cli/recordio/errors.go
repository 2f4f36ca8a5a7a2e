package recordio

import (
	"errors"
	"fmt"
)

var (
	// ErrLineTooLong is the cause of a [LineError] for a line over [MaxLineBytes].
	ErrLineTooLong = fmt.Errorf("longer than the limit of %d MiB", MaxLineBytes>>20)
	// ErrEncoding means that the whole input is refused, because its first line is not text.
	ErrEncoding = errors.New("the input is not text")

	errUnknownField    = errors.New("unknown field")
	errTooManyHeaders  = fmt.Errorf("more than %d headers", maxHeaders)
	errCarriageReturns = errors.New(`lines end in a lone carriage return; convert them with tr '\r' '\n'`)
)

// LineError says why one line is not a record. Reading can go on after it.
type LineError struct {
	// Line counts from 1.
	Line int64
	Err  error
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }

func (e *LineError) Unwrap() error { return e.Err }
