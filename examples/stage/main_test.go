package main

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualtest"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/merge"
)

var quiet = slog.New(slog.DiscardHandler)

func TestEachOutputArrivesOnceThroughKills(t *testing.T) {
	pair := dualtest.Start(map[string]int32{"orders": 3, "items": 4})
	t.Cleanup(pair.Close)
	a, b := pair.A.Addr(), pair.B.Addr()
	start := func() *process { return startProgram(t, "-a", a, "-b", b, "-dir", pair.Dir) }
	stopOrdering := order(t, a, b)
	next := &downstream{t: t, a: a, b: b, got: map[string]int{}}
	stopReading := next.read(false)

	stage := start()
	for kill := range 10 {
		next.await(next.count() + 50)
		time.Sleep(rand.N(700 * time.Millisecond))
		stage.kill()
		if kill%4 == 3 { // so that one member gets an output, and another its repeat
			stopReading()
			stopReading = next.read(false)
		}
		stage = start()
	}
	outputs := 2 * stopOrdering()
	next.await(outputs)
	stage.stop()
	stopReading()
	next.read(true)()

	for output, times := range next.got {
		if times != 1 {
			t.Errorf("%s was delivered %d times", output, times)
		}
	}
	t.Logf("%d outputs, and %d repeats dropped", outputs, next.dropped)
	if len(next.got) != outputs || next.dropped == 0 {
		t.Errorf("%d outputs were delivered", len(next.got))
	}
}

// order writes orders of two items each, with a key or without, until it is stopped. That returns their number.
func order(t *testing.T, a, b string) (stop func() int) {
	w, err := dualwrite.Open(dualwrite.Options{Dir: t.TempDir(), A: cluster.At(a), B: cluster.At(b), Logger: quiet})
	must(t, err)
	var orders int
	var stopped atomic.Bool
	var ordering sync.WaitGroup
	ordering.Go(func() {
		for ; !stopped.Load(); orders++ {
			m := &kafka.Message{Value: fmt.Appendf(nil, "%d-tea %[1]d-milk", orders)}
			m.TopicPartition = (kafka.TopicPartition{Topic: new("orders"), Partition: kafka.PartitionAny})
			if orders%2 == 0 {
				m.Key = fmt.Append(nil, orders%14)
			}
			if err := w.Produce(context.Background(), m, nil); err != nil {
				t.Error(err)
			}
			time.Sleep(10 * time.Millisecond)
		}
	})
	stop = sync.OnceValue(func() int {
		stopped.Store(true)
		ordering.Wait()
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		must(t, w.Close(ctx))
		return orders
	})
	t.Cleanup(func() { stop() })
	return stop
}

// A downstream is the group that reads the outputs.
type downstream struct {
	t       *testing.T
	a, b    string
	dropped uint64

	mu  sync.Mutex
	got map[string]int
}

// read starts a member. finish stops it, or waits until it has read to the end.
func (d *downstream) read(untilEnd bool) (finish func()) {
	c, err := merge.Open(merge.Options{
		A: cluster.At(d.a), B: cluster.At(d.b), Topics: []string{"items"}, Group: "packing", UntilEnd: untilEnd, Logger: quiet,
	})
	must(d.t, err)
	ctx, stop := context.WithCancel(d.t.Context())
	ended := make(chan error, 1)
	go func() {
		defer stop()
		ended <- c.Run(ctx, func(_ context.Context, batch *merge.Batch) error {
			d.mu.Lock()
			defer d.mu.Unlock()
			for _, r := range batch.Records {
				d.got[string(r.Value)]++
			}
			return nil
		})
	}()
	return func() {
		if !untilEnd {
			stop()
		}
		must(d.t, <-ended)
		d.dropped += c.Status().RepeatedIDs
	}
}

func (d *downstream) count() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.got)
}

func (d *downstream) await(outputs int) {
	d.t.Helper()
	await(d.t, func() error {
		if got := d.count(); got < outputs {
			return fmt.Errorf("%d outputs of %d", got, outputs)
		}
		return nil
	})
}
