package timetext

import (
	"strings"
	"testing"
	"time"
)

var now = time.Date(2026, 2, 7, 9, 0, 0, 0, time.UTC)

func TestTheFormsThatPeopleType(t *testing.T) {
	for want, texts := range map[string][]string{
		"2026-01-31T09:00:00Z": {
			"2026-01-31T09:00:00Z", "2026-01-31t09:00z", "2026-01-31 09:00:00 UTC", " 2026/1/31 9:00 GMT ", "2026-01-31 10:00:00+01",
			"2026-01-31 10:00:00 +0100", "2026-01-31 14:30 +05:30", "2026-01-31 03:00:00 -0600 CST", "1769850000000",
			"7d", "-7d", "1w", "168h", "6d24h", "6.5d 720m", "7 days ago", "1 week",
		},
		"2026-01-31T09:00:00.25Z": {"2026-01-31T09:00:00.25Z", "2026-01-31 09:00:00,250 +0000", "1769850000250"},
		"2026-01-31T00:00:00Z":    {"2026-01-31", "2026/01/31"},
	} {
		for _, text := range texts {
			if got, err := Parse(text, now); err != nil || got.UTC().Format(time.RFC3339Nano) != want {
				t.Errorf("%q: got %v and %v, want %s", text, got, err, want)
			}
		}
	}
}

func TestWhatIsNotPlainlyATimeIsRefusedWithItsCause(t *testing.T) {
	for want, texts := range map[string][]string{
		"13 digits":       {"20261229120000", "202612291200", "20261229", "1769850000", "1769850000000000", "15", "0"},
		"and its zone":    {"2026-01-31 09:00", "2026-01-31T09:00:00", "2026-01-31 09:00 CST", "2026-01-31 9:00 PM UTC", "2026-01-31 09:00 UTC+1"},
		"no such date":    {"2026-31-01", "2026-02-30", "2026-01-31T25:00:00Z"},
		"expected a time": {"", "01/02/2026", "26-01-31", "09:00", "yesterday", "1M", "1y", "+15m", "0s", "1,5h", "1h30", "999999w"},
	} {
		for _, text := range texts {
			if got, err := Parse(text, now); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%q: got %v and %v, want %q", text, got, err, want)
			}
		}
	}
}
