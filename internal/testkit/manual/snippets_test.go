package manual_test

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/dualkafka/dualkafka/internal/testkit/manual"
)

// setting has what a snippet may take for granted.
const setting = `package snippet

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualtest"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/fallback"
	"github.com/dualkafka/dualkafka/merge"
	"github.com/dualkafka/dualkafka/metrics"
)

var (
	ctx  context.Context
	a, b cluster.Config
	w    *dualwrite.Writer
	c    *merge.Consumer
	msg  *kafka.Message
)

func _() {
%s
}
`

func TestGoSnippetsTypeCheck(t *testing.T) {
	files := token.NewFileSet()
	compiled := importer.ForCompiler(files, "gc", exportData)
	for _, page := range manual.Read(t, root) {
		for _, block := range page.Blocks {
			if block.Language != "go" {
				continue
			}
			if parts := excerpt.FindStringSubmatch(block.Code); parts != nil {
				checkExcerpt(t, page, parts[1], parts[2])
				continue
			}
			file, err := parser.ParseFile(files, "", fmt.Sprintf(setting, block.Code), 0)
			if err != nil {
				t.Fatalf("%s: %v", page.Path, err)
			}
			config := types.Config{Importer: compiled, Error: func(err error) {
				// A snippet leaves out what becomes of its results.
				if !strings.Contains(err.Error(), "and not used") {
					t.Errorf("%s: %v", page.Path, err)
				}
			}}
			_, _ = config.Check("snippet", files, []*ast.File{file}, nil) // Error has had each one.
		}
	}
}

// An excerpt begins with the name of its file in examples/service.
var excerpt = regexp.MustCompile(`(?s)^// (\w+\.go)\n(.*)`)

func checkExcerpt(t *testing.T, page manual.Page, name, code string) {
	words := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	source, err := os.ReadFile(filepath.Join(root, "examples", "service", name))
	if err != nil || !strings.Contains(words(string(source)), words(code)) {
		t.Errorf("%s: this is not in %s (%v):\n%s", page.Path, name, err, code)
	}
}

func exportData(path string) (io.ReadCloser, error) {
	list := exec.Command("go", "list", "-export", "-f", "{{.Export}}", path)
	list.Stderr = os.Stderr
	file, err := list.Output()
	if err != nil {
		return nil, err
	}
	return os.Open(strings.TrimSpace(string(file)))
}
