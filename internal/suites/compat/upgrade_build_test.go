//go:build upgrade

package compat

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/dualkafka/dualkafka/internal/testkit/clitest"
	"github.com/dualkafka/dualkafka/internal/testkit/harness"
)

// lastRelease is the commit of the last release.
const lastRelease = "31e5e7404dad61f54719dbbe5bf4ad29b12aee0a"

const root = "../../.."

// A version is a build of dualctl.
type version struct {
	clitest.Command
	name string
}

func buildReleased(t *testing.T) *version {
	source, archive := t.TempDir(), filepath.Join(t.TempDir(), "release.tar")
	if out, err := exec.Command("git", "-C", root, "archive", "-o", archive, lastRelease).CombinedOutput(); err != nil {
		t.Fatalf("the last release is built from commit %s, so this needs git and the whole history (git fetch --unshallow): %v\n%s", lastRelease, err, out)
	}
	clitest.Command{Path: "tar"}.Run(t, 0, "-xf", archive, "-C", source)
	return &version{harness.Build(t, source), "released"}
}
