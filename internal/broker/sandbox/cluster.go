package sandbox

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
)

// ErrClosed is returned for a cluster that has been closed.
var ErrClosed = errors.New("sandbox: cluster is closed")

// Options describes a cluster. The zero value is an empty one on a free port.
type Options struct {
	// ID is the cluster id. The default is random, so that two clusters differ.
	ID string
	// Port is the port on 127.0.0.1. The default is any free one.
	Port int
	// Topics gives the partition count of each topic that exists at the start.
	Topics map[string]int32
	// AutoCreatePartitions is the partition count of a topic created by its
	// first use. The default, 0, creates none.
	AutoCreatePartitions int
	// Extra is further settings of the broker. The id, the port, the listener
	// and the number of brokers cannot be set here.
	Extra []kfake.Opt
}

// Cluster is a running sandbox. Its methods are safe from several goroutines,
// and one that asks for the state that the cluster is already in does nothing.
type Cluster struct {
	options Options
	port    *Port

	mu     sync.Mutex
	fake   *kfake.Cluster
	gate   *gate
	closed bool
}

// Start starts a cluster, which accepts connections once Start returns.
func Start(options Options) (*Cluster, error) {
	port, err := ReservePort(options.Port)
	if err != nil {
		return nil, fmt.Errorf("sandbox: %w", err)
	}
	if options.ID == "" {
		options.ID = randomID()
	}
	c := &Cluster{options: options, port: port, gate: newGate(port)}
	if c.fake, err = startBroker(options, c.gate); err == nil {
		err = c.gate.open()
	}
	if err != nil {
		c.Close()
		return nil, fmt.Errorf("sandbox: %w", err)
	}
	return c, nil
}

// Addr returns the bootstrap address, which never changes.
func (c *Cluster) Addr() string { return c.port.Addr() }

// Fake returns the broker, for injecting faults and reading its state. It
// works while the cluster is killed or frozen, but not after Replace or Close.
func (c *Cluster) Fake() *kfake.Cluster {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.fake
}

// Kill drops every connection and refuses new ones. Records and commits are
// kept. It also ends a freeze, whose unread requests are lost.
func (c *Cluster) Kill() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.gate.shut()
}

// Restart brings a killed cluster back on the same port.
func (c *Cluster) Restart() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return ErrClosed
	}
	if err := c.gate.open(); err != nil {
		return fmt.Errorf("sandbox: restart: %w", err)
	}
	return nil
}

// Freeze stops reading and answering, as SIGSTOP would. Connections stay open
// and new ones are accepted. A killed cluster cannot be frozen.
func (c *Cluster) Freeze() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.gate.freeze()
}

// Thaw ends a freeze. Requests sent during it are then served.
func (c *Cluster) Thaw() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.gate.thaw()
}

// Delay makes each later answer take that much longer, as from a far cluster.
// A Replace ends it.
func (c *Cluster) Delay(roundTrip time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.gate.link.Set(roundTrip)
}

// Replace puts a running, empty cluster with a new id on the same port,
// whatever state the old one was in. It has the topics of Options.Topics.
func (c *Cluster) Replace() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return ErrClosed
	}
	options := c.options
	options.ID = randomID()
	gate := newGate(c.port)
	fake, err := startBroker(options, gate)
	if err != nil {
		return fmt.Errorf("sandbox: replace: %w", err)
	}
	c.stopBroker()
	c.fake, c.gate = fake, gate
	if err := gate.open(); err != nil {
		return fmt.Errorf("sandbox: replace: %w", err)
	}
	return nil
}

// Close stops the cluster for good and frees its port.
func (c *Cluster) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	c.stopBroker()
	c.port.Release()
}

func (c *Cluster) stopBroker() {
	c.gate.shut()
	if c.fake != nil {
		c.fake.Close()
	}
}
