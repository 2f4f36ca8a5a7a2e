// Package bytesize reads and writes numbers of bytes as people do: 64MiB, 1.5GB, 4096.
package bytesize

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// A Size is a number of bytes. A pointer to one is a command-line flag's value.
type Size int64

const prefixes = "KMGT"

var syntax = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?(?:([KMGT])(I?B?)|B?)$`)

// Set reads a size above zero. KB, MB, GB and TB are powers of 1000; KiB, Ki and K and their like, of 1024.
func (s *Size) Set(text string) error {
	parts := syntax.FindStringSubmatch(strings.ToUpper(text))
	if parts == nil {
		return errors.New("expected a size such as 64MiB")
	}
	bytes, _ := strconv.ParseFloat(parts[1], 64) // Too many digits give infinity, which is refused below.
	if prefix, suffix := parts[2], parts[3]; prefix != "" {
		base := 1024.0
		if suffix == "B" {
			base = 1000
		}
		bytes *= math.Pow(base, float64(strings.Index(prefixes, prefix)+1))
	}
	if bytes < 1 || bytes >= math.MaxInt64 {
		return errors.New("expected a size above 0 and below 8 EiB")
	}
	*s = Size(math.Round(bytes))
	return nil
}

// String gives the size in the largest binary unit that it fills, to one decimal place.
func (s Size) String() string {
	value, unit := float64(s), "B"
	for i := 0; value >= 1024 && i < len(prefixes); i++ {
		value, unit = value/1024, prefixes[i:i+1]+"iB"
	}
	return strings.TrimSuffix(strconv.FormatFloat(value, 'f', 1, 64), ".0") + unit
}

// Type names the flag's argument in help.
func (*Size) Type() string { return "size" }
