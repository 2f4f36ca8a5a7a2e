//go:build kafka

package chaos

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/cli/gateway"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

const (
	// Each writer produces a burst, and then pauses: up to 40 records a second. A burst is for one partition, and so
	// one request, which keeps the brokers' work small.
	burst, burstPause = 8, 200 * time.Millisecond
	valueSize         = 200
	// restBacklog is the most records that a process at rest may be behind.
	restBacklog = 100

	// finishSignal ends a writer's traffic, and leaves it running.
	finishSignal = syscall.SIGUSR1
)

func valueOf(id recordID) []byte { return rig.Noise(uint64(id.Process)<<32|uint64(id.N), valueSize) }

func (c *child) openWriter() (*dualwrite.Writer, error) {
	opts := dualwrite.Options{
		Dir: c.Dir, A: c.cluster(cluster.A), B: c.cluster(cluster.B), Logger: c.log,
		Strategy: c.role.strategy, Ack: c.role.ack, MaxMemory: c.role.maxMemory, SpillAfter: spillAfter,
	}
	if c.role.gateway {
		opts = gateway.Tune(opts)
	}
	return dualwrite.Open(opts)
}

func (c *child) write(ctx context.Context) error {
	traffic, stop := signal.NotifyContext(ctx, finishSignal)
	defer stop()
	w, err := c.openWriter()
	if err != nil {
		return err
	}
	status := w.Status()
	c.tell(event{Opened: &opened{c.Role, status.Producer, status.Epoch}})

	var tasks sync.WaitGroup
	var produced atomic.Bool
	tasks.Go(func() { c.reportUntil(ctx, func() report { return writerReport(produced.Load(), w.Status()) }) })
	tasks.Go(func() {
		for c.role.strategy == dualwrite.Spool && pause(ctx, drainInterval) {
			patience, cancel := context.WithTimeout(ctx, drainInterval)
			_ = w.Drain(patience) // It is tried again, and a backlog that stays is no rest.
			cancel()
		}
	})
	produce := c.produce
	if c.role.gateway {
		produce = c.produceByGateway
	}
	if err := produce(traffic, w); err != nil {
		return err
	}
	produced.Store(true)
	tasks.Wait()
	patience, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	err = w.Close(patience)
	c.tell(event{Report: new(writerReport(true, w.Status()))})
	return err
}

// traffic returns the records to produce, each with its partition, until the context ends.
func (c *child) traffic(ctx context.Context) iter.Seq2[recordID, int32] {
	return func(yield func(recordID, int32) bool) {
		for n := 0; n%burst > 0 || pause(ctx, burstPause); n++ {
			id := recordID{c.Process, n}
			c.tell(event{Accepted: &id})
			if !yield(id, int32((c.Process+n/burst)%partitions)) {
				return
			}
		}
	}
}

func (c *child) produce(ctx context.Context, w *dualwrite.Writer) error {
	for id, partition := range c.traffic(ctx) {
		msg := &kafka.Message{
			TopicPartition: kafka.TopicPartition{Topic: new(topic), Partition: partition},
			Key:            []byte(id.String()), Value: valueOf(id),
		}
		done := func(r dualwrite.Receipt, err error) {
			if err != nil && !errors.Is(err, dualwrite.ErrClosed) && !errors.Is(err, context.Canceled) {
				panic(fmt.Errorf("record %v: %w", id, err))
			}
			c.tell(event{Partition: r.Partition, Receipt: &receipt{ID: id, Stamp: r.Stamp, Failed: err != nil, InA: r.InA, InB: r.InB, OnDisk: r.InFallback}})
		}
		if err := w.Produce(ctx, msg, done); errors.Is(err, context.Canceled) {
			done(dualwrite.Receipt{}, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func writerReport(produced bool, s dualwrite.Status) report {
	r := report{Memory: int(s.MemoryBytes), MaxMemory: int(s.MaxMemory), GivenUp: s.GivenUp, Finished: produced && s.Pending == 0}
	for _, c := range s.Clusters {
		if c.State != dualwrite.Healthy || c.Backlog > restBacklog {
			r.Unrest = fmt.Sprintf("%+v", c)
		}
		r.Finished = r.Finished && c.Backlog == 0
	}
	if s.DiskErr != nil {
		r.Unrest = s.DiskErr.Error()
	}
	return r
}
