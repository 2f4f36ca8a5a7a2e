package kafkatest

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// readyTimeout allows for a machine whose few cores are busy with other tests.
const readyTimeout = 3 * time.Minute

// State is a cluster's state, in the words of `docker compose ps`.
type State string

// The states of a cluster. One that was never started counts as exited.
const (
	Exited  State = "exited"
	Running State = "running"
	Paused  State = "paused"
)

// Cluster is one service of the compose file. Its methods are safe from several
// goroutines, and one that asks for the state that it is already in does nothing.
type Cluster struct {
	name    string
	addr    string
	service service

	security *Security

	mu     sync.Mutex
	broker *broker
	second *broker // nil until StartSecondBroker
	frozen bool
	closed bool
}

// Name returns the name of the cluster's service.
func (c *Cluster) Name() string { return c.name }

// Addr returns the bootstrap address, which never changes.
func (c *Cluster) Addr() string { return c.addr }

// LogTail returns the end of the first broker's log.
func (c *Cluster) LogTail() string { return logTail(c.broker.logPath()) }

// State returns the cluster's state. It waits for a start that is under way.
func (c *Cluster) State() State {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case !c.broker.alive():
		return Exited
	case c.frozen:
		return Paused
	default:
		return Running
	}
}

// Kill ends the broker with SIGKILL, frozen or not, and waits until it is gone. Its data is kept.
func (c *Cluster) Kill() error {
	return c.change("kill", c.broker.kill)
}

// Stop shuts a running broker down in order, with SIGTERM. Unlike a killed one, it first tells its clients that their
// partitions have no leader.
func (c *Cluster) Stop() error {
	return c.change("stop", func() error {
		if !c.broker.alive() {
			return nil
		}
		process := c.broker.process
		if err := errors.Join(process.Thaw(), process.Signal(syscall.SIGTERM)); err != nil {
			return err
		}
		if err := process.Wait(readyTimeout); process.Alive() { // else its status is only that of the signal
			return err
		}
		return nil
	})
}

// Restart starts the broker if it is not running, and waits until every partition has a leader.
func (c *Cluster) Restart() error {
	return c.change("start", func() error {
		if !c.broker.alive() {
			c.frozen = false
			if err := c.broker.start(); err != nil {
				return err
			}
		}
		if c.frozen {
			return errors.New("it is frozen; thaw or kill it first")
		}
		return c.awaitProbe(c.broker, probeLeaders)
	})
}

// Freeze stops the broker with SIGSTOP. Its port still accepts connections.
func (c *Cluster) Freeze() error { return c.setFrozen("freeze", true, (*Process).Freeze) }

// Thaw ends a freeze. After a long one, partitions may be without a leader for a moment.
func (c *Cluster) Thaw() error { return c.setFrozen("thaw", false, (*Process).Thaw) }

// Erase kills the broker and deletes its data, as removing its volume would.
// The next Restart brings up an empty cluster with the same id, unless it has ZooKeeper.
func (c *Cluster) Erase() error {
	return c.change("erase", func() error {
		if err := c.broker.kill(); err != nil {
			return err
		}
		return errors.Join(c.broker.eraseZooKeeper(), os.RemoveAll(c.broker.dataDir()))
	})
}

// BackUp copies the broker's data, as a snapshot of its volume would. A running broker is frozen meanwhile.
func (c *Cluster) BackUp() error {
	return c.change("back up", func() (err error) {
		if b := c.broker; b.alive() && !c.frozen {
			if err := b.process.Freeze(); err != nil {
				return err
			}
			defer func() { err = errors.Join(err, b.process.Thaw()) }()
		}
		return replaceDir(c.broker.backupDir(), c.broker.dataDir())
	})
}

// Restore kills the broker and puts the data of the last BackUp in place of its own. The next Restart brings up a
// cluster whose logs, commits and leader epochs have gone back.
func (c *Cluster) Restore() error {
	return c.change("restore", func() error {
		if err := c.broker.kill(); err != nil {
			return err
		}
		return replaceDir(c.broker.dataDir(), c.broker.backupDir())
	})
}

func replaceDir(dir, with string) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	return os.CopyFS(dir, os.DirFS(with))
}

func (c *Cluster) setFrozen(action string, frozen bool, signal func(*Process) error) error {
	return c.change(action, func() error {
		if !c.broker.alive() {
			return errors.New("it is not running")
		}
		c.frozen = frozen
		return signal(c.broker.process)
	})
}

func (c *Cluster) close() error {
	return c.change("close", func() error {
		c.closed = true
		return errors.Join(c.second.close(), c.broker.close())
	})
}

func (c *Cluster) change(action string, apply func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return fmt.Errorf("%s %s: its test has ended", action, c.name)
	}
	if err := apply(); err != nil {
		return fmt.Errorf("%s %s: %w", action, c.name, err)
	}
	return nil
}

// awaitProbe waits until the probe passes, or the broker that it depends on ends.
func (c *Cluster) awaitProbe(b *broker, probe func(*kafka.AdminClient) error) error {
	return c.withAdmin(func(admin *kafka.AdminClient) error {
		return await(readyTimeout, func() (bool, error) {
			if !b.alive() {
				return true, fmt.Errorf("the broker ended (%v):\n%s", b.process.command.ProcessState, logTail(b.logPath()))
			}
			err := probe(admin)
			return err == nil, err
		})
	})
}
