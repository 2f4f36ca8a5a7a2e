package recovery_test

import (
	"bytes"
	"io"
	"log/slog"
	"maps"
	"regexp"
	"slices"
	"sync"
	"testing"

	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

var (
	replacement = regexp.MustCompile(`msg="replacing a client.* client=(\w+)`)
	clientName  = regexp.MustCompile(` librdkafka=(\S+)`)
)

// A journal learns from a log what becomes of the clients, and passes it on without its debug lines.
type journal struct {
	output io.Writer

	mu       sync.Mutex
	replaced map[string]bool // by kind
	clients  map[string]bool // those that have logged, by name
}

func newJournal(t *testing.T) *journal {
	return &journal{output: rig.Output(t), replaced: map[string]bool{}, clients: map[string]bool{}}
}

func (j *journal) logger(who string) *slog.Logger {
	return slog.New(slog.NewTextHandler(j, &slog.HandlerOptions{Level: slog.LevelDebug})).With("who", who)
}

func (j *journal) Write(line []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if match := replacement.FindSubmatch(line); match != nil {
		j.replaced[string(match[1])] = true
	}
	if match := clientName.FindSubmatch(line); match != nil {
		j.clients[string(match[1])] = true
	}
	if bytes.Contains(line, []byte("level=DEBUG")) {
		return len(line), nil
	}
	return j.output.Write(line)
}

func (j *journal) replacedKinds() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Sorted(maps.Keys(j.replaced))
}

func (j *journal) clientCount() int {
	j.mu.Lock()
	defer j.mu.Unlock()
	return len(j.clients)
}
