package merge_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/rig"
	"github.com/dualkafka/dualkafka/merge"
)

func Example() {
	demo := rig.StartExample("orders") // two embedded clusters
	defer demo.Stop()
	writeToBoth(demo, "placed", "paid", "shipped")

	c, err := merge.Open(merge.Options{
		A:        cluster.At(demo.A.Addr()),
		B:        cluster.At(demo.B.Addr()),
		Topics:   []string{"orders"},
		Group:    "billing",
		UntilEnd: true, // a service would leave this out, and end Run by its context
	})
	if err != nil {
		log.Fatal(err)
	}
	err = c.Run(context.Background(), func(_ context.Context, batch *merge.Batch) error {
		for _, gap := range batch.Gaps {
			log.Println("missing:", gap)
		}
		for _, record := range batch.Records {
			fmt.Printf("%s %s\n", record.Key, record.Value)
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// order-17 placed
	// order-17 paid
	// order-17 shipped
}

// A service runs until its context ends, as from signal.NotifyContext. One cluster is enough.
func ExampleConsumer_Run() {
	demo := rig.StartExample("orders")
	defer demo.Stop()
	writeToBoth(demo, "placed")
	demo.A.Kill()

	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	err := open(demo, merge.Options{}).Run(ctx, func(_ context.Context, batch *merge.Batch) error {
		fmt.Printf("%s, from cluster %s\n", batch.Records[0].Value, batch.Records[0].Cluster)
		stop()
		return nil
	})
	fmt.Println("stopped:", err)
	// Output:
	// placed, from cluster b
	// stopped: <nil>
}

// When the handler fails, the group's next consumer begins with the record that was not done.
func ExampleBatch_Done() {
	demo := rig.StartExample("orders")
	defer demo.Stop()
	writeToBoth(demo, "placed", "paid", "shipped")

	for _, bankIsDown := range []bool{true, false} {
		c := open(demo, merge.Options{Group: "billing", UntilEnd: true})
		err := c.Run(context.Background(), func(_ context.Context, batch *merge.Batch) error {
			for i, record := range batch.Records {
				if string(record.Value) == "paid" && bankIsDown {
					return errors.New("the bank is down")
				}
				fmt.Printf("%s\n", record.Value)
				batch.Done(i + 1)
			}
			return nil
		})
		fmt.Println("stopped:", err)
	}
	// Output:
	// placed
	// stopped: the bank is down
	// paid
	// shipped
	// stopped: <nil>
}

// For exactly once, keep the checkpoint with the results. The module examples/sqlite does it in a real transaction.
func ExampleBatch_Checkpoint() {
	demo := rig.StartExample("orders")
	defer demo.Stop()
	var database struct {
		steps      []string
		checkpoint []byte // one for each topic and partition
	}

	for _, step := range []string{"placed", "paid"} {
		writeToBoth(demo, step)
		c := open(demo, merge.Options{
			UntilEnd: true,
			Load:     func(context.Context, string, int32) ([]byte, error) { return database.checkpoint, nil },
		})
		check(c.Run(context.Background(), func(_ context.Context, batch *merge.Batch) error {
			for _, record := range batch.Records {
				database.steps = append(database.steps, string(record.Value))
			}
			database.checkpoint = batch.Checkpoint()
			return nil
		}))
	}
	fmt.Println(database.steps)
	// Output: [placed paid]
}

// A handler's own tests need no cluster.
func ExampleBatch_inTests() {
	handler := func(_ context.Context, batch *merge.Batch) error {
		for i, record := range batch.Records {
			fmt.Printf("%s, late: %t\n", record.Value, record.Late)
			batch.Done(i + 1)
		}
		return nil
	}
	check(handler(context.Background(), &merge.Batch{Records: []merge.Record{{Value: []byte("paid"), Late: true}}}))
	// Output: paid, late: true
}

// Events are the place to load and to drop what the application keeps for a partition.
func ExampleEvents() {
	demo := rig.StartExample("orders")
	defer demo.Stop()
	writeToBoth(demo, "placed")

	say := func(what string) func(context.Context, string, int32) error {
		return func(_ context.Context, topic string, partition int32) error {
			fmt.Println(what, topic, partition)
			return nil
		}
	}
	c := open(demo, merge.Options{
		Group:    "billing",
		UntilEnd: true,
		Events:   merge.Events{Assigned: say("assigned"), Revoked: say("revoked"), Lost: say("lost")},
	})
	check(c.Run(context.Background(), printValues))
	// Output:
	// assigned orders 0
	// placed
	// revoked orders 0
}

func ExampleSince() {
	demo := rig.StartExample("orders")
	defer demo.Stop()
	writeToBoth(demo, "placed")

	c := open(demo, merge.Options{From: merge.Since(time.Now().Add(-time.Hour)), UntilEnd: true})
	check(c.Run(context.Background(), printValues))
	// Output: placed
}

func ExampleConsumer_Status() {
	demo := rig.StartExample("orders")
	defer demo.Stop()
	writeToBoth(demo, "placed", "paid")

	c := open(demo, merge.Options{UntilEnd: true})
	check(c.Run(context.Background(), func(context.Context, *merge.Batch) error { return nil }))
	status := c.Status()
	fmt.Println("delivered:", status.Delivered, "second copies:", status.Duplicates, "gaps:", status.Gaps)
	// Output: delivered: 2 second copies: 2 gaps: 0
}

func open(demo rig.Example, opts merge.Options) *merge.Consumer {
	opts.A, opts.B, opts.Topics = cluster.At(demo.A.Addr()), cluster.At(demo.B.Addr()), []string{"orders"}
	c, err := merge.Open(opts)
	check(err)
	return c
}

func printValues(_ context.Context, batch *merge.Batch) error {
	for _, record := range batch.Records {
		fmt.Printf("%s\n", record.Value)
	}
	return nil
}

func writeToBoth(demo rig.Example, steps ...string) {
	w, err := dualwrite.Open(dualwrite.Options{Dir: demo.Dir, A: cluster.At(demo.A.Addr()), B: cluster.At(demo.B.Addr())})
	check(err)
	for _, step := range steps {
		to := kafka.TopicPartition{Topic: new("orders"), Partition: kafka.PartitionAny}
		check(w.Produce(context.Background(), &kafka.Message{TopicPartition: to, Key: []byte("order-17"), Value: []byte(step)}, nil))
	}
	for s := w.Status(); s.Clusters[cluster.A].Backlog+s.Clusters[cluster.B].Backlog > 0; s = w.Status() {
		time.Sleep(time.Millisecond)
	}
	check(w.Close(context.Background()))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
