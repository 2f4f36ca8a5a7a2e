package merge

import (
	"fmt"
	"time"

	"github.com/dualkafka/dualkafka/internal/base/timetext"
)

// From is a place to start reading. The zero From is Earliest.
type From struct {
	latest bool
	since  int64 // Unix ms
}

// Earliest starts at the first record that the clusters have.
func Earliest() From { return From{} }

// Latest starts after the last record that the clusters have.
func Latest() From { return From{latest: true} }

// Since starts at the first record whose timestamp is t or later.
func Since(t time.Time) From { return From{since: max(t.UnixMilli(), 0)} }

// String returns "earliest", "latest", or a time in RFC 3339.
func (f From) String() string {
	switch {
	case f.latest:
		return "latest"
	case f.since == 0:
		return "earliest"
	default:
		return time.UnixMilli(f.since).UTC().Format(time.RFC3339Nano)
	}
}

// MarshalText returns the same text as String.
func (f From) MarshalText() ([]byte, error) { return []byte(f.String()), nil }

// UnmarshalText is the inverse of MarshalText. It also takes a date (midnight UTC), a time such as
// "2026-01-31 10:00 +01:00", the 13 digits of Unix milliseconds as in a record's timestamp, and a duration such as
// 15m or 7d for that long ago. A time of day without its zone is an error.
func (f *From) UnmarshalText(text []byte) error {
	s := string(text)
	if s == "earliest" || s == "latest" {
		*f = From{latest: s == "latest"}
		return nil
	}
	t, err := timetext.Parse(s, time.Now())
	if err != nil {
		return fmt.Errorf("%q is not earliest, latest, a time or a duration: %w", s, err)
	}
	*f = Since(t)
	return nil
}
