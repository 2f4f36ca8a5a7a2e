//go:build kafka

package group

import (
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/testkit/harness"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

// migration follows docs/migration.md, under traffic throughout.
func migration(f *fleet) {
	f.Flags = append(f.Flags, eager...)
	names := []string{"m1", "m2", "m3"}
	var plain []func()
	flows := func(step string) {
		f.t.Helper()
		f.AwaitShares(a, len(plain)+len(f.Members))
		f.AwaitFlowing()
		f.noRepeats(step)
	}
	// The old writer stops only when the new one is running.
	moveWriter := func(start func()) {
		stop := f.stopWriter
		start()
		stop()
	}

	f.writePlain()
	for range names {
		plain = append(plain, f.joinPlain())
	}
	flows("before")
	began := time.Now()

	// Step 1 is the topics on b. Step 2: replace the consumers.
	for _, name := range names {
		plain[0]()
		plain = plain[1:]
		f.join(name).Says("rebalanced")
		flows(name + " replaces a plain consumer")
	}
	f.settle(a)

	// Step 3: move the writers.
	moveWriter(f.writeBoth)
	f.handsOver("the writers move", a)
	f.awaitCommit(b)

	// Rolling back, step 1: move the writers back. Step 2: wait until the group has passed their last records on a.
	moveWriter(f.writePlain)
	f.handsOver("the writers move back", a)
	f.AwaitNoLag(b)

	// Step 3: replace the consumers.
	for _, m := range f.Members {
		f.Stop(m)
		plain = append(plain, f.joinPlain())
		flows("a plain consumer replaces " + m.Name)
	}
	var pauses []time.Duration
	for i := range f.Partitions {
		pauses = append(pauses, f.Pauses(began, time.Now(), int32(i)).Delivery)
	}
	f.drain()
	for _, stop := range plain {
		stop()
	}
	f.AwaitNoLag(a)
	f.Flush()
	f.t.Logf("%+v; partitions: %s", f.Counts(), summary(pauses))
	rig.Must(f.t, f.Exact())
}

func eagerToCooperative(f *fleet) {
	f.writeBoth()
	f.join("m1", eager...)
	f.join("m2", eager...)
	f.settleBoth()
	f.Launch(f.Dualctl, "early", clientID("early")...).Exits(1).Says("Inconsistent group protocol.*set partition.assignment.strategy to one that its members have, such as range")
	f.handsOver("a cooperative member is refused", a)

	f.Stop(f.Members...)
	f.join("m3")
	f.join("m4")
	f.handsOver("all restart as cooperative members", a)
	f.finishInOrder()
}

// writePlain starts an ordinary producer on cluster a.
func (f *fleet) writePlain() {
	p, err := kafka.NewProducer(&kafka.ConfigMap{"bootstrap.servers": f.Clusters()[a].Addr(), "enable.idempotence": true, "log_level": 0})
	rig.Must(f.t, err)
	var reporting sync.WaitGroup
	reporting.Go(func() {
		for event := range p.Events() {
			if m, ok := event.(*kafka.Message); ok {
				m.Opaque.(func(error))(m.TopicPartition.Error)
			}
		}
	})
	f.stopWriter = f.Write(beat, func(m *kafka.Message, acknowledged func(error)) error {
		m.Opaque = acknowledged
		return p.Produce(m, nil)
	}, func() {
		p.Flush(int(rig.Patience.Milliseconds()))
		p.Close()
		reporting.Wait()
	})
}

// joinPlain starts an ordinary consumer of cluster a, which commits by itself and prints as a member does.
func (f *fleet) joinPlain() (stop func()) {
	c, err := kafka.NewConsumer(&kafka.ConfigMap{
		"bootstrap.servers": f.Clusters()[a].Addr(), "group.id": f.Name, "partition.assignment.strategy": "range",
		"auto.offset.reset": "earliest", "heartbeat.interval.ms": 500, "log_level": 0,
		// Close polls, and would store the offsets of the records that it throws away.
		"enable.auto.offset.store": false,
	})
	rig.Must(f.t, err)
	rig.Must(f.t, c.SubscribeTopics(slices.Clone(f.Topics), nil))
	done := make(chan struct{})
	var polling sync.WaitGroup
	polling.Go(func() {
		for {
			select {
			case <-done:
				return
			default:
			}
			if m, ok := c.Poll(20).(*kafka.Message); ok {
				text, _ := json.Marshal(harness.Line{Topic: *m.TopicPartition.Topic, Partition: m.TopicPartition.Partition, Value: string(m.Value)})
				_, _ = fmt.Fprintf(f.Out, "%s\n", text) // A line that fails counts as lost,
				_, _ = c.StoreMessage(m)                // and an offset that does as a repeat.
			}
		}
	})
	stop = sync.OnceFunc(func() {
		close(done)
		polling.Wait()
		if err := c.Close(); err != nil {
			f.t.Error(err)
		}
	})
	f.t.Cleanup(stop)
	return stop
}
