package contract

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestARecordOnlyGrows(t *testing.T) {
	for _, c := range []struct {
		name, lines     string
		update          bool
		complaint, kept string
	}{
		{"the same", "d b", false, "<nil>", "b\nd\n"},
		{"new", "b c d", false, "run make api:\nc", "b\nd\n"},
		{"new and recorded", "b c c d", true, "<nil>", "b\nc\nd\n"},
		{"gone", "b", false, "gone or changed:\nd", "b\nd\n"},
		{"changed and recorded", "b e", true, "gone or changed:\nd", "b\nd\ne\n"},
	} {
		file := filepath.Join(t.TempDir(), "record.txt")
		if err := os.WriteFile(file, []byte("b\nd\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := compare(file, strings.Fields(c.lines), c.update); !strings.HasSuffix(fmt.Sprint(err), c.complaint) {
			t.Errorf("%s: got %v, want %q", c.name, err, c.complaint)
		}
		if kept, err := os.ReadFile(file); err != nil || string(kept) != c.kept {
			t.Errorf("%s: the record is %q, %v; want %q", c.name, kept, err, c.kept)
		}
	}
}
