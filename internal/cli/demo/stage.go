package demo

import (
	"context"
	"time"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/broker/sandbox"
)

// An action is done to a cluster. Its value is the command of docker compose that does it.
type action string

const (
	kill    action = "kill"
	restart action = "start"
	freeze  action = "pause"
	thaw    action = "unpause"
)

var both = []cluster.Name{cluster.A, cluster.B}

// A Stage is the pair of clusters that the failures are played on.
type Stage interface {
	// String names it, to follow the word "two".
	String() string
	// up returns the addresses of a and b. Even if it fails, down must follow.
	up(ctx context.Context) ([2]string, error)
	apply(ctx context.Context, do action, to ...cluster.Name) error
	down() error
	// patience bounds the wait for a phase's condition.
	patience() time.Duration
}

// Embedded returns a Stage that runs inside this process.
func Embedded() Stage { return &embedded{} }

type embedded struct{ clusters []*sandbox.Cluster }

func (*embedded) String() string { return "embedded clusters" }

// With this, the script ends within a minute even if no condition is ever met.
func (*embedded) patience() time.Duration { return 3500 * time.Millisecond }

func (e *embedded) up(context.Context) (addrs [2]string, err error) {
	for _, name := range both {
		c, err := sandbox.Start(sandbox.Options{})
		if err != nil {
			return addrs, err
		}
		e.clusters, addrs[name] = append(e.clusters, c), c.Addr()
	}
	return addrs, nil
}

func (e *embedded) apply(_ context.Context, do action, to ...cluster.Name) error {
	for _, name := range to {
		switch c := e.clusters[name]; do {
		case kill:
			c.Kill()
		case freeze:
			c.Freeze()
		case thaw:
			c.Thaw()
		case restart:
			if err := c.Restart(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *embedded) down() error {
	for _, c := range e.clusters {
		c.Close()
	}
	return nil
}
