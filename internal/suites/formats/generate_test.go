package formats

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

var (
	newFormat  = flag.Int("new-format", 0, "have TestGenerate write testdata/format`N`, which must not exist")
	withGroups = flag.Bool("groups", false, "have it write checkpoints too")
)

func TestGenerate(t *testing.T) {
	if *newFormat == 0 {
		t.Skip("only -new-format N runs it")
	}
	out := formatDir(*newFormat)
	if err := os.Mkdir(out, 0o750); err != nil {
		t.Fatalf("a format's files are written once, and never replaced: %v", err)
	}
	t.Cleanup(func() {
		if t.Failed() {
			rig.Must(t, os.RemoveAll(out))
		}
	})
	generateDirectory(t, filepath.Join(out, "closed"))
	if *withGroups {
		generateGroups(t, filepath.Join(out, "groups"))
	}
}
