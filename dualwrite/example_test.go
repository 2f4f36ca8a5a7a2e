package dualwrite_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualtest"
	"github.com/dualkafka/dualkafka/dualwrite"
)

func Example() {
	pair := dualtest.Start(map[string]int32{"orders": 1}) // two embedded clusters, and a directory
	defer pair.Close()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()

	// In a service, Dir is on a volume that outlives the process.
	w, err := dualwrite.Open(dualwrite.Options{Dir: pair.Dir, A: pair.A.Config(), B: pair.B.Config()})
	if err != nil {
		log.Fatal(err)
	}
	receipt, err := w.ProduceSync(ctx, &kafka.Message{
		TopicPartition: kafka.TopicPartition{Topic: new("orders"), Partition: kafka.PartitionAny},
		Key:            []byte("order-17"),
		Value:          []byte("paid"),
	})
	if err != nil {
		log.Fatal(err) // the record may or may not have been written
	}
	fmt.Println("safe:", receipt.InA || receipt.InB || receipt.InFallback)

	if err := w.Close(ctx); err != nil {
		log.Fatal(err)
	}
	// Output: safe: true
}

// Open names all that is wrong at once, before it touches the directory.
func ExampleOpen_invalid() {
	pair := dualtest.Start(map[string]int32{"orders": 1})
	defer pair.Close()
	a := pair.A.Config()
	a.Properties["acks"] = "1"
	_, err := dualwrite.Open(dualwrite.Options{A: a})
	fmt.Println(errors.Is(err, dualwrite.ErrOptions))
	fmt.Println(err)
	// Output:
	// true
	// invalid options: Dir is not set; cluster a: acks=1 is refused: a receipt must mean that the record survives a broker
}

// Produce does not wait for receipts, so that many records share a round trip. Flush waits for them all.
func ExampleWriter_Produce() {
	pair := dualtest.Start(map[string]int32{"orders": 1})
	defer pair.Close()
	ctx := context.Background()
	w := openWriter(pair, dualwrite.Options{Ack: dualwrite.AckCluster})

	for _, step := range []string{"placed", "paid", "shipped"} {
		err := w.Produce(ctx, order(step), func(r dualwrite.Receipt, err error) {
			fmt.Println(step, "has seq", r.Stamp.Seq, "and error", err)
		})
		check(err)
	}
	check(w.Flush(ctx))
	check(w.Close(ctx))
	// Output:
	// placed has seq 1 and error <nil>
	// paid has seq 2 and error <nil>
	// shipped has seq 3 and error <nil>
}

// A cluster that dies changes nothing for the caller. It is refilled when it returns.
func ExampleWriter_ProduceSync() {
	pair := dualtest.Start(map[string]int32{"orders": 1})
	defer pair.Close()
	ctx := context.Background()
	w := openWriter(pair, dualwrite.Options{Ack: dualwrite.AckCluster})

	pair.A.Kill()
	receipt, err := w.ProduceSync(ctx, order("paid"))
	check(err)
	fmt.Println("in a:", receipt.InA, "in b:", receipt.InB)
	check(w.Close(ctx))
	// Output: in a: false in b: true
}

// Before the volume goes away, see that no record is left only on it.
func ExampleWriter_Drain() {
	pair := dualtest.Start(map[string]int32{"orders": 1})
	defer pair.Close()
	ctx := context.Background()
	w := openWriter(pair, dualwrite.Options{})

	pair.A.Kill()
	pair.B.Kill()
	_, err := w.ProduceSync(ctx, order("paid"))
	check(err)

	briefly, cancel := context.WithTimeout(ctx, 10*time.Millisecond)
	defer cancel()
	if left, ok := errors.AsType[*dualwrite.DrainError](w.Drain(briefly)); ok {
		fmt.Println("keep the volume; records only on it:", left.OnlyOnDisk)
	}

	pair.B.Restart()
	fmt.Println("with b back:", w.Drain(ctx))
	check(w.Close(ctx))
	// Output:
	// keep the volume; records only on it: 1
	// with b back: <nil>
}

// Close leaves on disk what a cluster is still owed, and Status tells how much that is.
func ExampleWriter_Status() {
	pair := dualtest.Start(map[string]int32{"orders": 1})
	defer pair.Close()
	ctx := context.Background()
	w := openWriter(pair, dualwrite.Options{Ack: dualwrite.AckCluster})

	pair.B.Kill()
	_, err := w.ProduceSync(ctx, order("paid"))
	check(err)
	check(w.Close(ctx))

	status := w.Status()
	fmt.Println("at risk:", status.OnlyOnDisk)
	for _, c := range status.Clusters {
		fmt.Println(c.Name, "is owed", c.Backlog)
	}
	// Output:
	// at risk: 0
	// a is owed 0
	// b is owed 1
}

// A service that would rather shed load than wait, or use the disk.
func ExampleStrategy_drop() {
	pair := dualtest.Start(map[string]int32{"orders": 1})
	defer pair.Close()
	ctx := context.Background()
	w := openWriter(pair, dualwrite.Options{Strategy: dualwrite.Drop, MaxMemory: 64 << 10})

	pair.A.Kill()
	pair.B.Kill()
	var err error
	for err == nil {
		err = w.Produce(ctx, order("viewed"), nil)
	}
	fmt.Println("full:", errors.Is(err, dualwrite.ErrFull), "dropped:", w.Status().Dropped)

	// With no disk to leave records on, Close may use all its time to wait for a cluster.
	briefly, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
	defer cancel()
	check(w.Close(briefly))
	// Output: full: true dropped: 1
}

func ExampleEvents() {
	pair := dualtest.Start(map[string]int32{"orders": 1})
	defer pair.Close()
	down := make(chan cluster.Name, 1)
	w := openWriter(pair, dualwrite.Options{Events: dualwrite.Events{
		Cluster: func(c dualwrite.ClusterStatus) {
			if c.State == dualwrite.Down && c.Name == cluster.B {
				select {
				case down <- c.Name:
				default: // an event must not wait
				}
			}
		},
		// The only word of a record that was acknowledged from the disk, and then refused.
		DeadLetter: func(d dualwrite.DeadLetter) { slog.Error("dead letter", "stamp", d.Stamp, "error", d.Err) },
	}})

	pair.B.Kill()
	fmt.Println("cluster", <-down, "is down")
	check(w.Close(context.Background()))
	// Output: cluster b is down
}

func openWriter(pair *dualtest.Pair, opts dualwrite.Options) *dualwrite.Writer {
	opts.Dir, opts.A, opts.B = pair.Dir, pair.A.Config(), pair.B.Config()
	opts.Logger = slog.New(slog.DiscardHandler)
	w, err := dualwrite.Open(opts)
	check(err)
	return w
}

func order(step string) *kafka.Message {
	return &kafka.Message{
		TopicPartition: kafka.TopicPartition{Topic: new("orders"), Partition: kafka.PartitionAny},
		Key:            []byte("order-17"),
		Value:          []byte(step),
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
