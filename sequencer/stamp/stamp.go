// Package stamp reads and writes the header that names a record in both clusters:
//
//	dualwrite = 1:<producer>:<epoch>:<run>:<seq>
//
// A stamp, a topic and a partition together name exactly one call of Produce. The header has further fields, which
// this package passes over. It needs only the standard library.
package stamp

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
)

// Header is the key of the record header that carries the stamp. If a record repeats it, the last one counts.
const Header = "dualwrite"

// MaxLen is the length of the longest stamp, without the header's further fields.
const MaxLen = len("1::::") + 2*idDigits + 2*len("18446744073709551615")

// ErrSyntax is wrapped by every error that the package returns.
var ErrSyntax = errors.New("not a stamp")

// Parse fails for every record of a producer that does not stamp, so its errors are made once.
var (
	errVersion  = fmt.Errorf("%w: it does not start with version 1", ErrSyntax)
	errProducer = fmt.Errorf("%w: the producer must be 12 lower-case hex digits", ErrSyntax)
	errEpoch    = fmt.Errorf("%w: the epoch must be a decimal number from 1, without leading zeros", ErrSyntax)
	errRun      = fmt.Errorf("%w: the run must be 12 lower-case hex digits", ErrSyntax)
	errSeq      = fmt.Errorf("%w: the seq must be a decimal number from 1, without leading zeros", ErrSyntax)
)

// A Stamp is a record's place in its writer's output. The zero Stamp stands for an unstamped record.
type Stamp struct {
	// Producer names the writer's directory.
	Producer ID
	// Epoch rises each time the directory is opened.
	Epoch uint64
	// Run is drawn at random at each open. It tells apart copies of a directory that reach the same epoch.
	Run ID
	// Seq counts from 1, without holes, within one topic and partition of one run.
	Seq uint64
}

// Parse reads a header's value. Fields after the seq are no part of the stamp and are ignored.
func Parse(value []byte) (Stamp, error) {
	rest, ok := bytes.CutPrefix(value, []byte("1:"))
	if !ok {
		return Stamp{}, errVersion
	}
	field := func() (f []byte) {
		end := bytes.IndexByte(rest, ':')
		if end < 0 {
			f, rest = rest, nil
		} else {
			f, rest = rest[:end], rest[end+1:]
		}
		return f
	}
	var s Stamp
	s.Producer, ok = parseID(field())
	if !ok {
		return Stamp{}, errProducer
	}
	s.Epoch, ok = parseCounter(field())
	if !ok {
		return Stamp{}, errEpoch
	}
	s.Run, ok = parseID(field())
	if !ok {
		return Stamp{}, errRun
	}
	s.Seq, ok = parseCounter(field())
	if !ok {
		return Stamp{}, errSeq
	}
	return s, nil
}

func parseCounter(digits []byte) (n uint64, ok bool) {
	if len(digits) == 0 || digits[0] == '0' {
		return 0, false
	}
	for _, c := range digits {
		d := uint64(c - '0')
		if d > 9 || n >= math.MaxUint64/10 && n > (math.MaxUint64-d)/10 {
			return 0, false
		}
		n = n*10 + d
	}
	return n, true
}

// IsZero reports whether s stands for an unstamped record.
func (s Stamp) IsZero() bool { return s == Stamp{} }

// Compare orders stamps by producer, epoch, run and seq. Within one topic and partition that is the order of
// production, except between different producers, and between runs that share an epoch, which have none.
func (s Stamp) Compare(t Stamp) int {
	return cmp.Or(
		cmp.Compare(s.Producer, t.Producer),
		cmp.Compare(s.Epoch, t.Epoch),
		cmp.Compare(s.Run, t.Run),
		cmp.Compare(s.Seq, t.Seq),
	)
}

// Append appends the header's value to b. The zero Stamp appends nothing.
func (s Stamp) Append(b []byte) []byte {
	if s.IsZero() {
		return b
	}
	b = s.Producer.append(append(b, "1:"...))
	b = strconv.AppendUint(append(b, ':'), s.Epoch, 10)
	b = s.Run.append(append(b, ':'))
	return strconv.AppendUint(append(b, ':'), s.Seq, 10)
}

// String returns the header's value, or "" for the zero Stamp.
func (s Stamp) String() string { return string(s.Append(make([]byte, 0, MaxLen))) }

// MarshalText returns the same text as String.
func (s Stamp) MarshalText() ([]byte, error) { return s.Append(nil), nil }

// UnmarshalText is the inverse of MarshalText.
func (s *Stamp) UnmarshalText(text []byte) (err error) {
	*s = Stamp{}
	if len(text) > 0 {
		*s, err = Parse(text)
	}
	return err
}
