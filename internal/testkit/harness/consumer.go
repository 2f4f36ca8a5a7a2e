package harness

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/merge"
)

// A Consumer runs in this process until it is stopped, or the test ends.
type Consumer struct {
	*merge.Consumer
	group  string
	cancel context.CancelFunc
	ended  chan struct{}
	err    error // of Run, once it has ended
}

// Consume starts a Consumer.
func Consume(t testing.TB, opts merge.Options, handle func(context.Context, *merge.Batch) error) *Consumer {
	t.Helper()
	consumer, err := merge.Open(opts)
	rig.Must(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	c := &Consumer{Consumer: consumer, group: opts.Group, cancel: cancel, ended: make(chan struct{})}
	go func() {
		defer close(c.ended)
		c.err = consumer.Run(ctx, handle)
	}()
	t.Cleanup(func() { _ = c.Stop() }) // Its clusters may have been out of reach on purpose.
	return c
}

// Stop ends the run, and returns its error.
func (c *Consumer) Stop() error {
	c.cancel()
	<-c.ended
	return c.err
}

// Await is rig.Await for as long as the Consumer runs.
func (c *Consumer) Await(t testing.TB, check func() error) {
	t.Helper()
	rig.Await(t, func() error {
		select {
		case <-c.ended:
			t.Fatalf("the member of %s has ended: %v", c.group, c.err)
		default:
		}
		if err := check(); err != nil {
			return fmt.Errorf("group %s: %w; its member has %+v", c.group, err, c.Status())
		}
		return nil
	})
}

// AwaitNoLag waits until the group has committed all that a cluster holds of some partitions.
func (c *Consumer) AwaitNoLag(t testing.TB, addr string, partitions ...client.Partition) {
	t.Helper()
	admin := Admin(t, addr, c.group)
	defer admin.Close()
	c.Await(t, func() error {
		if err := NoLag(admin, partitions...); err != nil {
			time.Sleep(pollInterval)
			return fmt.Errorf("%s: %w", addr, err)
		}
		return nil
	})
}
