//go:build kafka

package e2e

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

// goSource returns the first n lines of the Go toolchain's source, each after its index, which tells equal ones apart.
func goSource(t *testing.T, n int) (lines []string) {
	root := strings.TrimSpace(goTool(checkout(t)).Run(t, 0, "env", "GOROOT").Stdout.String())
	source := os.DirFS(filepath.Join(root, "src"))
	rig.Must(t, fs.WalkDir(source, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case len(lines) >= n:
			return fs.SkipAll
		case entry.Name() == "testdata":
			return fs.SkipDir
		case entry.IsDir() || filepath.Ext(path) != ".go":
			return nil
		}
		text, err := fs.ReadFile(source, path)
		for line := range strings.Lines(string(text)) {
			lines = append(lines, fmt.Sprintf("%d %s", len(lines), strings.TrimRight(line, "\r\n")))
		}
		return err
	}))
	if len(lines) < n {
		t.Fatalf("%s has only %d lines", root, len(lines))
	}
	return lines[:n]
}

// A pacer hands out lines at a steady rate, so that some are in flight at every fault, however long each lasts.
type pacer struct {
	lines []string
	next  int // belongs to the goroutine while there is one
}

const (
	paceInterval = 5 * time.Millisecond
	linesPerTick = 10
)

// start writes until stop is called, or the reader has gone.
func (p *pacer) start(to io.Writer) (stop func()) {
	stopped := make(chan struct{})
	var pacing sync.WaitGroup
	pacing.Go(func() {
		ticker := time.NewTicker(paceInterval)
		defer ticker.Stop()
		for p.write(to, p.next+linesPerTick) == nil {
			select {
			case <-ticker.C:
			case <-stopped:
				return
			}
		}
	})
	return sync.OnceFunc(func() {
		close(stopped)
		pacing.Wait()
	})
}

// write writes the lines before end.
func (p *pacer) write(to io.Writer, end int) error {
	if end > len(p.lines) {
		return io.EOF
	}
	if end <= p.next {
		return nil
	}
	text := strings.Join(p.lines[p.next:end], "\n") + "\n"
	p.next = end
	_, err := io.WriteString(to, text)
	return err
}
