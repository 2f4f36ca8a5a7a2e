package stamp

import "fmt"

const idDigits = 12

// An ID names a producer or a run. It has 48 bits, written as 12 lower-case hex digits.
type ID uint64

func parseID(digits []byte) (id ID, ok bool) {
	if len(digits) != idDigits {
		return 0, false
	}
	for _, c := range digits {
		switch {
		case '0' <= c && c <= '9':
			id = id<<4 | ID(c-'0')
		case 'a' <= c && c <= 'f':
			id = id<<4 | ID(c-'a'+10)
		default:
			return 0, false
		}
	}
	return id, true
}

func (id ID) append(b []byte) []byte {
	for shift := 4 * (idDigits - 1); shift >= 0; shift -= 4 {
		b = append(b, "0123456789abcdef"[id>>shift&0xf])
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
