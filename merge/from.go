package merge

import (
	"fmt"
	"strconv"
	"time"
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

// UnmarshalText is the inverse of MarshalText. It also takes a date (midnight UTC), Unix milliseconds as in a
// record's timestamp, and a duration such as 15m for that long ago.
func (f *From) UnmarshalText(text []byte) error {
	// Any smaller number is a time before 1974: far more likely seconds, or an offset.
	const leastMillis = 1e11
	s := string(text)
	if s == "earliest" || s == "latest" {
		*f = From{latest: s == "latest"}
		return nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if t, err := time.Parse(layout, s); err == nil {
			*f = Since(t)
			return nil
		}
	}
	if ms, err := strconv.ParseInt(s, 10, 64); err == nil && ms >= leastMillis {
		*f = From{since: ms}
		return nil
	}
	if ago, err := time.ParseDuration(s); err == nil && ago != 0 {
		*f = Since(time.Now().Add(-ago.Abs()))
		return nil
	}
	return fmt.Errorf("%q is not earliest, latest, a time like 2026-01-31T09:00:00Z, a date, Unix milliseconds, or a duration like 15m", s)
}
