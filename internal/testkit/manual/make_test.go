package manual_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/dualkafka/dualkafka/internal/testkit/manual"
)

func TestMakeTargetsExist(t *testing.T) {
	makefile, err := os.ReadFile(filepath.Join(root, "Makefile"))
	if err != nil {
		t.Fatal(err)
	}
	invocation := regexp.MustCompile(`^make ([a-z-]+)`)
	for _, page := range manual.Read(t, root) {
		for _, command := range page.Commands() {
			if target := invocation.FindStringSubmatch(command); target != nil && !strings.Contains(string(makefile), "\n"+target[1]+":") {
				t.Errorf("%s: the Makefile has no target for %q", page.Path, command)
			}
		}
	}
}
