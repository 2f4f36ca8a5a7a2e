// Package wire holds the primitives of the stored formats: varints and length-prefixed bytes.
//
// A Reader never panics and never allocates more than its input holds, whatever the input.
package wire

import (
	"encoding/binary"
	"errors"
)

// ErrMalformed means that the input ended early, went on too long, or held an impossible value.
var ErrMalformed = errors.New("malformed encoding")

// AppendUvarints appends each value as an unsigned varint.
func AppendUvarints(b []byte, values ...uint64) []byte {
	for _, v := range values {
		b = binary.AppendUvarint(b, v)
	}
	return b
}

// AppendBytes appends p with its length. It keeps nil and empty apart, as Kafka does.
func AppendBytes(b, p []byte) []byte {
	if p == nil {
		return append(b, 0)
	}
	return append(binary.AppendUvarint(b, uint64(len(p))+1), p...)
}

// AppendString appends s in the same form as AppendBytes.
func AppendString(b []byte, s string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(s))+1), s...)
}

// A Reader decodes values in turn. After its first failure it returns zeros; check Close once, at the end.
type Reader struct {
	rest   []byte
	failed bool
}

// NewReader returns a Reader of b.
func NewReader(b []byte) Reader { return Reader{rest: b} }

// Require fails the Reader unless ok.
func (r *Reader) Require(ok bool) {
	if !ok {
		r.rest, r.failed = nil, true
	}
}

// Uvarint reads an unsigned varint.
func (r *Reader) Uvarint() uint64 {
	v, n := binary.Uvarint(r.rest)
	r.rest = r.rest[max(n, 0):]
	r.Require(n > 0)
	return v
}

// Varint reads a signed varint.
func (r *Reader) Varint() int64 {
	v := r.Uvarint()
	return int64(v>>1) ^ -int64(v&1)
}

// Count reads the length of a list whose items take at least a byte each.
func (r *Reader) Count() int {
	n := r.Uvarint()
	r.Require(n <= uint64(len(r.rest)))
	return int(min(n, uint64(len(r.rest))))
}

// Fixed reads n bytes, without copying them.
func (r *Reader) Fixed(n uint64) []byte {
	r.Require(n <= uint64(len(r.rest)))
	if r.failed {
		return nil
	}
	p := r.rest[:n:n]
	r.rest = r.rest[n:]
	return p
}

// Bytes reads what AppendBytes wrote, without copying it.
func (r *Reader) Bytes() []byte {
	n := r.Uvarint()
	if n == 0 {
		return nil
	}
	return r.Fixed(n - 1)
}

// Text reads what AppendString wrote.
func (r *Reader) Text() string { return string(r.Bytes()) }

// Rest reads all that is left, without copying it.
func (r *Reader) Rest() []byte { return r.Fixed(uint64(len(r.rest))) }

// More reports whether input is left.
func (r *Reader) More() bool { return len(r.rest) > 0 }

// Close returns ErrMalformed if a read failed or input is left over.
func (r *Reader) Close() error {
	if r.failed || len(r.rest) > 0 {
		return ErrMalformed
	}
	return nil
}
