// Package timetext reads a time as people type it. It refuses one that could mean two things.
package timetext

import (
	"cmp"
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var errUnknownForm = errors.New("expected a time like 2026-01-31T09:00:00Z, a date like 2026-01-31, Unix milliseconds, or a duration like 15m or 7d")

var (
	digits   = regexp.MustCompile(`^\d+$`)
	calendar = regexp.MustCompile(`^(\d{4})[-/](\d\d?)[-/](\d\d?)(?:(?:T| +)(\d\d?:\d\d)(:\d\d(?:[.,]\d+)?)? *(.*))?$`)
	// zone allows a name after the offset, as Go prints one.
	zone = regexp.MustCompile(`^(?:Z|UTC|GMT|([+-]\d\d)(?::?(\d\d))?(?: +[A-Z]+)?)$`)
	term = regexp.MustCompile(`^(\d+\.?\d*|\.\d+) *(\pL+) *`)
)

const day = 24 * time.Hour

// units lacks months and years, whose lengths vary, and capitals, since 1M is a month to some and a minute to others.
var units = map[string]time.Duration{
	"ns": time.Nanosecond, "us": time.Microsecond, "µs": time.Microsecond, "μs": time.Microsecond, "ms": time.Millisecond,
	"s": time.Second, "sec": time.Second, "second": time.Second, "seconds": time.Second,
	"m": time.Minute, "min": time.Minute, "minute": time.Minute, "minutes": time.Minute,
	"h": time.Hour, "hour": time.Hour, "hours": time.Hour,
	"d": day, "day": day, "days": day,
	"w": 7 * day, "week": 7 * day, "weeks": 7 * day,
}

// Parse reads a date (midnight UTC), a date and a time with its zone, Unix milliseconds, or a duration before now.
func Parse(text string, now time.Time) (time.Time, error) {
	text = strings.TrimSpace(text)
	if digits.MatchString(text) {
		return unixMillis(text)
	}
	if parts := calendar.FindStringSubmatch(strings.ToUpper(text)); parts != nil {
		return onCalendar(strings.Join(parts[1:4], "-"), parts[4], parts[5], parts[6])
	}
	ago, err := duration(strings.TrimSuffix(strings.TrimPrefix(text, "-"), " ago"))
	return now.Add(-ago), err
}

// unixMillis takes those of the years 2001 to 2286. Any other number is more likely seconds, an offset, or a date
// written without its dashes.
func unixMillis(text string) (time.Time, error) {
	if ms, err := strconv.ParseInt(text, 10, 64); err == nil && ms >= 1e12 && ms < 1e13 {
		return time.UnixMilli(ms), nil
	}
	return time.Time{}, errors.New("a number must be Unix milliseconds, which have 13 digits; add 000 to seconds, write a time as 2026-01-31T09:00:00Z, or give a duration its unit")
}

func onCalendar(date, minutes, seconds, zoneText string) (time.Time, error) {
	if minutes == "" {
		minutes, zoneText = "0:00", "Z"
	}
	offset := zone.FindStringSubmatch(zoneText)
	if offset == nil { // CST, for one, is the name of three zones.
		return time.Time{}, errors.New("a time of day needs 24-hour form and its zone: end it in Z, UTC or an offset like +01:00")
	}
	t, err := time.Parse("2006-1-2 15:04:05-0700", date+" "+minutes+cmp.Or(seconds, ":00")+cmp.Or(offset[1], "+00")+cmp.Or(offset[2], "00"))
	if err != nil {
		return time.Time{}, errors.New("there is no such date or time; the order is year, month, day")
	}
	return t, nil
}

func duration(text string) (time.Duration, error) {
	var sum float64
	for text != "" {
		parts := term.FindStringSubmatch(text)
		if parts == nil || units[parts[2]] == 0 {
			return 0, errUnknownForm
		}
		count, _ := strconv.ParseFloat(parts[1], 64) // One that is out of range is infinite.
		sum += count * float64(units[parts[2]])
		text = text[len(parts[0]):]
	}
	if sum == 0 || sum >= math.MaxInt64 {
		return 0, errUnknownForm
	}
	return time.Duration(sum), nil
}
