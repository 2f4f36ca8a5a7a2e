package stamp

import (
	"fmt"
	"strings"
)

const idDigits = 12

// An ID names a producer or a run. It has 48 bits, written as 12 lower-case hex digits.
type ID uint64

func parseID(digits []byte) (id ID, ok bool) {
	if len(digits) != idDigits {
		return 0, false
	}
	var all byte
	for _, c := range digits {
		all |= nibbles[c]
		id = id<<4 | ID(nibbles[c])
	}
	if all > 0xf {
		return 0, false
	}
	return id, true
}

const hexDigits = "0123456789abcdef"

// nibbles gives each digit's value, and 0xff for any other byte. A branch on random digits would be mispredicted.
var nibbles = func() (table [256]byte) {
	for c := range table {
		table[c] = byte(strings.IndexByte(hexDigits, byte(c)))
	}
	return table
}()

func (id ID) append(b []byte) []byte {
	for shift := 4 * (idDigits - 1); shift >= 0; shift -= 4 {
		b = append(b, hexDigits[id>>shift&0xf])
	}
	return b
}

// String returns the ID's 12 hex digits.
func (id ID) String() string { return string(id.append(nil)) }

// MarshalText returns the same text as String.
func (id ID) MarshalText() ([]byte, error) { return id.append(nil), nil }

// UnmarshalText is the inverse of MarshalText.
func (id *ID) UnmarshalText(text []byte) error {
	parsed, ok := parseID(text)
	if !ok {
		return fmt.Errorf("%w: an id is 12 lower-case hex digits", ErrSyntax)
	}
	*id = parsed
	return nil
}
