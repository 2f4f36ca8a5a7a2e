// Package contract holds what users depend on to its record in api/: one line for each name, flag, field or metric.
//
// A record only grows. A line that the product no longer yields breaks the programs that rely on it.
package contract

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "add what is new to the records in api/")

// Check fails the test unless the file has just these lines. With -update it first adds those that are new.
func Check(t *testing.T, file string, lines []string) {
	t.Helper()
	if err := compare(file, lines, *update); err != nil {
		t.Error(err)
	}
}

func compare(file string, lines []string, update bool) error {
	text, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	recorded := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	gone, added := without(recorded, lines), without(lines, recorded)

	var broken, unrecorded error
	if len(gone) > 0 {
		broken = fmt.Errorf("%s: users rely on these, which are gone or changed:\n%s", file, strings.Join(gone, "\n"))
	}
	switch {
	case len(added) == 0:
	case update:
		all := slices.Sorted(slices.Values(append(recorded, added...)))
		unrecorded = os.WriteFile(file, []byte(strings.Join(all, "\n")+"\n"), 0o644)
	default:
		unrecorded = fmt.Errorf("%s: these are new; to keep them for good, run make api:\n%s", file, strings.Join(added, "\n"))
	}
	return errors.Join(broken, unrecorded)
}

// without returns the lines that are not among the others, sorted and once each.
func without(lines, others []string) []string {
	rest := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
	slices.Sort(rest)
	return slices.Compact(rest)
}
