package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"

	"github.com/dualkafka/dualkafka/internal/base/wake"
	"github.com/dualkafka/dualkafka/internal/cli/gateway/ranges"
)

// reserved is how far the counters on disk are kept ahead, so that giving out a number never waits for the disk.
const reserved = 4096

// numbers gives out those of ranges. A client can outlive the gateway, so the next run must not give them out again.
type numbers struct {
	path string
	log  *slog.Logger
	due  wake.Signal

	mu       sync.Mutex
	counters ranges.Counters
	given    int // since they were last reserved
}

func openNumbers(dir string, log *slog.Logger) (*numbers, error) {
	n := &numbers{path: filepath.Join(dir, "gateway", "ranges.json"), log: log, due: wake.New()}
	data, err := os.ReadFile(n.path)
	if err == nil {
		err = json.Unmarshal(data, &n.counters)
	}
	if err != nil {
		n.counters = ranges.RandomCounters(rand.Uint32)
		if !errors.Is(err, fs.ErrNotExist) {
			log.Warn("the gateway's counters cannot be read, and start anew", "file", n.path, "error", err)
		}
	}
	if err := n.reserve(); err != nil {
		return nil, fmt.Errorf("writing the gateway's counters: %w", err)
	}
	return n, nil
}

func (n *numbers) next(z ranges.Zone) ranges.Number {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.given++
	n.due.RingIf(n.given%(reserved/4) == 0)
	return n.counters.Next(z)
}

func (n *numbers) keepReserving(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-n.due:
		}
		if err := n.reserve(); err != nil {
			n.log.Warn("the gateway's counters cannot be written", "error", err)
		}
	}
}

func (n *numbers) reserve() error {
	n.mu.Lock()
	ahead := n.counters
	n.given = 0
	n.mu.Unlock()
	for z := range ahead {
		ahead[z] += reserved
	}
	data, _ := json.Marshal(ahead) // they are only numbers
	if err := os.MkdirAll(filepath.Dir(n.path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(n.path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_SYNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), n.path)
}
