//go:build kafka

package e2e

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/dualkafka/dualkafka/internal/testkit/harness"
	"github.com/dualkafka/dualkafka/internal/testkit/kafkatest"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

// An engine applies compose commands to Apache Kafka, and refuses whatever it does not know.
type engine struct {
	project *kafkatest.Project
	file    string

	mu      sync.Mutex
	name    string // of the compose project
	history []string
}

func (e *engine) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	e.mu.Lock()
	defer e.mu.Unlock()
	body, _ := io.ReadAll(r.Body) // What is cut short is refused below.
	answer, err := e.compose(strings.Split(string(body), "\n"))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	_, _ = io.WriteString(w, answer)
}

func (e *engine) compose(args []string) (string, error) {
	if len(args) < 7 || !slices.Equal(args[:4], []string{"compose", "-f", e.file, "-p"}) {
		return "", fmt.Errorf("not a command for the compose file: %q", args)
	}
	if e.name == "" && strings.HasPrefix(args[4], "dualkafka-demo-") {
		e.name = args[4]
	}
	if args[4] != e.name {
		return "", fmt.Errorf("the project %q is not the demo's own", args[4])
	}
	command := strings.Join(args[5:], " ")
	e.history = append(e.history, command)
	switch command {
	case "up --detach --wait":
		return "", e.project.Up()
	case "down --volumes --timeout 1":
		return "", errors.Join(e.project.A.Erase(), e.project.B.Erase())
	case "port kafka-a 19092":
		return e.project.A.Addr() + "\n", nil
	case "port kafka-b 29092":
		return e.project.B.Addr() + "\n", nil
	}
	apply, ok := map[string]func(*kafkatest.Cluster) error{
		"kill": (*kafkatest.Cluster).Kill, "start": (*kafkatest.Cluster).Restart,
		"pause": (*kafkatest.Cluster).Freeze, "unpause": (*kafkatest.Cluster).Thaw,
	}[args[5]]
	if !ok {
		return "", fmt.Errorf("unknown command %q", command)
	}
	errs := make([]error, len(args[6:]))
	var services sync.WaitGroup
	for i, name := range args[6:] {
		services.Go(func() {
			var c *kafkatest.Cluster
			c, errs[i] = e.project.Service(name)
			if errs[i] == nil {
				errs[i] = apply(c)
			}
		})
	}
	services.Wait()
	return "", errors.Join(errs...)
}

func TestTheComposeDemoPasses(t *testing.T) {
	dualctl := harness.Build(t, ".")
	dualctl.Dir, dualctl.Patience = checkout(t), patience
	e := &engine{project: kafkatest.New(t, kafkatest.Options{}), file: filepath.Join(dualctl.Dir, "docker-compose.yml")}
	server := httptest.NewServer(e)
	defer server.Close()
	self, err := os.Executable()
	rig.Must(t, err)
	path := t.TempDir()
	rig.Must(t, os.Symlink(self, filepath.Join(path, "docker")))

	passDemo(t, dualctl.With("PATH="+path, "PWD="+dualctl.Dir, engineVariable+"="+server.URL, "GORACE=atexit_sleep_ms=0"), "--compose")

	e.mu.Lock()
	defer e.mu.Unlock()
	want := []string{
		"up --detach --wait", "port kafka-a 19092", "port kafka-b 29092",
		"kill kafka-a", "start kafka-a", "pause kafka-b", "unpause kafka-b", "kill kafka-a kafka-b", "start kafka-a kafka-b",
		"down --volumes --timeout 1",
	}
	if !slices.Equal(e.history, want) {
		t.Errorf("docker was asked for %q", e.history)
	}
}
