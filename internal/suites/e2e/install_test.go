package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/cli/demo"
	"github.com/dualkafka/dualkafka/internal/testkit/clitest"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

// patience covers a build with a cold cache, or brokers that start on a busy machine.
const patience = 8 * time.Minute

func checkout(t *testing.T) string {
	root, err := filepath.Abs("../../..")
	rig.Must(t, err)
	return root
}

// goTool works from the module cache alone, which building the tests has filled.
func goTool(dir string) clitest.Command {
	return clitest.Command{Path: "go", Dir: dir, Env: []string{"GOPROXY=off", "GOWORK=off"}, Patience: patience}
}

// install returns a dualctl that is installed, and runs, outside the checkout.
func install(t *testing.T) clitest.Command {
	bin := t.TempDir()
	goTool(checkout(t)).With("GOBIN="+bin).Run(t, 0, "install", "-buildvcs=false", "./cmd/dualctl")
	return clitest.Command{Path: filepath.Join(bin, "dualctl"), Dir: t.TempDir(), Patience: patience}
}

// passDemo runs the demo to its end, and checks its verdict and that it cleans up.
func passDemo(t *testing.T, dualctl clitest.Command, flags ...string) {
	temp := t.TempDir()
	p := dualctl.With("TMPDIR="+temp).Run(t, 0, append([]string{"demo", "--json"}, flags...)...)
	var report demo.Report
	rig.Must(t, json.Unmarshal([]byte(p.Stdout.String()), &report))
	var names []string
	for _, phase := range report.Phases {
		names = append(names, phase.Name)
		t.Logf("%-16s took %7s; longest pause in receipts %7s, in delivery %7s", phase.Name, phase.Duration, phase.ReceiptPause, phase.DeliveryPause)
	}
	t.Logf("%+v", report.Counts)
	if report.Verdict != demo.Pass || !report.Clean() || report.Acknowledged == 0 || report.Delivered < report.Acknowledged {
		t.Errorf("the verdict is %s", report.Verdict)
	}
	if want := []string{"healthy", "A dies", "A returns", "B freezes", "B thaws", "both die", "writer is killed", "both return"}; !slices.Equal(names, want) {
		t.Errorf("the phases were %q", names)
	}
	if strings.Contains(p.Stderr.String(), "\x1b") {
		t.Error("a pipe got a terminal's control codes")
	}
	if left, err := os.ReadDir(temp); err != nil || len(left) > 0 {
		t.Errorf("it left %v (%v)", left, err)
	}
}

func TestTheInstalledDemoPasses(t *testing.T) {
	t.Parallel()
	passDemo(t, install(t).With("PATH=")) // so with neither Docker nor Java
}

func TestAnotherModuleImportsTheLibrary(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	rig.Must(t, os.CopyFS(dir, os.DirFS("testdata/app")))
	sums, err := os.ReadFile(filepath.Join(checkout(t), "go.sum"))
	rig.Must(t, err)
	rig.Must(t, os.WriteFile(filepath.Join(dir, "go.sum"), sums, 0o600))
	// Working out the requirements would need modules that no build has fetched, so they are the library's own.
	own, err := os.ReadFile(filepath.Join(checkout(t), "go.mod"))
	rig.Must(t, err)
	_, requirements, _ := strings.Cut(string(own), "\n")
	mod := fmt.Sprintf("module example.com/app\n%s\nrequire %[2]s v0.0.0\n\nreplace %[2]s => %[3]q\n", requirements, "github.com/dualkafka/dualkafka", checkout(t))
	rig.Must(t, os.WriteFile(filepath.Join(dir, "go.mod"), []byte(mod), 0o600))
	goTool(dir).Run(t, 0, "build", "-buildvcs=false", "-o", "app", ".")

	orders := map[string]int32{"orders": 3}
	app := clitest.Command{Path: filepath.Join(dir, "app"), Dir: dir}
	if got := app.Run(t, 0, rig.Cluster(t, orders).Addr(), rig.Cluster(t, orders).Addr()).Stdout.String(); got != "hello\n" {
		t.Errorf("it printed %q", got)
	}
}
