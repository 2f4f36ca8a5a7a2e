//go:build kafka

package chaos

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
)

// partVariable holds a part, and makes the test binary play it. So the processes have the race detector if the test has.
const partVariable = "DUALKAFKA_CHAOS_PART"

const reportInterval = 500 * time.Millisecond

// A part is all that a process is told.
type part struct {
	Role, Process int
	Links         [2]string
	Dir, Journal  string
}

func TestMain(m *testing.M) {
	text, isChild := os.LookupEnv(partVariable)
	if !isChild {
		os.Exit(m.Run())
	}
	if err := play(text); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// A child is a process that plays a part until SIGTERM. It uses the library as an application would.
type child struct {
	part
	*journal
	role role
	log  *slog.Logger
}

func play(text string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	c := &child{log: slog.New(slog.NewTextHandler(os.Stderr, nil))}
	if err := json.Unmarshal([]byte(text), &c.part); err != nil {
		return err
	}
	if c.journal, err = createJournal(c.Journal, c.Process); err != nil {
		return err
	}
	c.role = cast[c.Role]
	switch {
	case c.role.member && c.role.gateway:
		return c.consumeByGateway(ctx)
	case c.role.member:
		return c.consume(ctx)
	default:
		return c.write(ctx)
	}
}

func (c *child) cluster(name cluster.Name) cluster.Config {
	config := cluster.At(c.Links[name])
	config.Properties["client.id"] = c.role.name
	if c.role.member {
		config.Properties["session.timeout.ms"] = int(session.Milliseconds())
	}
	return config
}

// reportUntil reports until the context ends.
func (c *child) reportUntil(ctx context.Context, status func() report) {
	for n := 0; pause(ctx, reportInterval); n++ {
		if c.role.immortal && n%4 == 0 {
			runtime.GC() // the live heap is known only as of the last collection
		}
		r := status()
		if c.role.immortal {
			r.Usage = measure()
		}
		c.tell(event{Report: &r})
	}
}

// pause reports whether the time passed before the context ended.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
