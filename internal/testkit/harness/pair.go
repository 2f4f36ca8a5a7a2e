package harness

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/testkit/clitest"
	"github.com/dualkafka/dualkafka/internal/testkit/kafkatest"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

// buildPatience covers a build with a cold cache.
const buildPatience = 8 * time.Minute

// A Pair is two Apache Kafka clusters.
type Pair struct {
	*kafkatest.Project
	// Dualctl has both addresses in its environment, and works in an empty directory.
	Dualctl clitest.Command
}

// Start returns a Pair that is running and empty.
func Start(t testing.TB, options kafkatest.Options) Pair {
	t.Helper()
	p := New(t, options)
	rig.Must(t, p.Up())
	return p
}

// New returns a Pair that is yet to be started, so that links can be added.
func New(t testing.TB, options kafkatest.Options) Pair {
	t.Helper()
	project := kafkatest.New(t, options)
	return Pair{project, Build(t, ".").With("DUALCTL_CLUSTER_A="+project.A.Addr(), "DUALCTL_CLUSTER_B="+project.B.Addr())}
}

// Build returns the dualctl of the module that has a directory. It leaves out the race detector, with which a dozen
// members would swamp two cores.
func Build(t testing.TB, source string) clitest.Command {
	t.Helper()
	path := filepath.Join(t.TempDir(), "dualctl")
	goTool := clitest.Command{Path: "go", Dir: source, Env: []string{"GOWORK=off"}, Patience: buildPatience}
	// Unlike go build, go run keeps what it links in the build cache, so all tests share one link. This runs cp on it.
	goTool.Run(t, 0, "run", "-buildvcs=false", "-exec", "cp", "github.com/dualkafka/dualkafka/cmd/dualctl", path)
	return clitest.Command{Path: path, Dir: t.TempDir()}
}
