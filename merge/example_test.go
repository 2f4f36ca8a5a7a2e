package merge_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strconv"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/dualtest"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/merge"
)

func Example() {
	pair := dualtest.Start(map[string]int32{"orders": 1}) // two embedded clusters
	defer pair.Close()
	writeToBoth(pair, "placed", "paid", "shipped")

	c, err := merge.Open(merge.Options{
		A:        pair.A.Config(),
		B:        pair.B.Config(),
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
	pair := dualtest.Start(map[string]int32{"orders": 1})
	defer pair.Close()
	writeToBoth(pair, "placed")
	pair.A.Kill()

	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	err := open(pair, merge.Options{}).Run(ctx, func(_ context.Context, batch *merge.Batch) error {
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
	pair := dualtest.Start(map[string]int32{"orders": 1})
	defer pair.Close()
	writeToBoth(pair, "placed", "paid", "shipped")

	for _, bankIsDown := range []bool{true, false} {
		c := open(pair, merge.Options{Group: "billing", UntilEnd: true})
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
		if failure, ok := errors.AsType[*merge.Failure](err); ok {
			fmt.Printf("stopped at %s: %v\n", failure.Record.Value, failure.Err)
		} else {
			check(err)
		}
	}
	// Output:
	// placed
	// stopped at paid: the bank is down
	// paid
	// shipped
}

// A downstream that is down is waited for, however long. A record that fails for any other reason is set aside.
func ExampleDeadLetter() {
	pair := dualtest.Start(map[string]int32{"orders": 1, "billing.dead": 1})
	defer pair.Close()
	writeToBoth(pair, "12", "twelve", "30")
	dir, err := os.MkdirTemp("", "writer")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()
	w, err := dualwrite.Open(dualwrite.Options{Dir: dir, A: pair.A.Config(), B: pair.B.Config()})
	check(err)

	errBankDown, outage := errors.New("the bank is down"), 3
	c := open(pair, merge.Options{UntilEnd: true, OnFailure: func(f *merge.Failure) merge.Action {
		if errors.Is(f.Err, errBankDown) {
			return merge.Retry(10*time.Millisecond, time.Minute)
		}
		fmt.Printf("giving up on %s\n", f.Record.Value)
		return merge.DeadLetter(w, "billing.dead")
	}})
	check(c.Run(context.Background(), func(_ context.Context, batch *merge.Batch) error {
		if outage > 0 {
			outage--
			return errBankDown
		}
		for i, record := range batch.Records {
			amount, err := strconv.Atoi(string(record.Value))
			if err != nil {
				return err
			}
			fmt.Println("billed", amount)
			batch.Done(i + 1)
		}
		return nil
	}))
	check(w.Close(context.Background()))
	// Output:
	// billed 12
	// giving up on twelve
	// billed 30
}

// For exactly once, keep the checkpoint with the results. The module examples/sqlite does it in a real transaction.
func ExampleBatch_Checkpoint() {
	pair := dualtest.Start(map[string]int32{"orders": 1})
	defer pair.Close()
	var database struct {
		steps      []string
		checkpoint []byte // one for each topic and partition
	}

	for _, step := range []string{"placed", "paid"} {
		writeToBoth(pair, step)
		c := open(pair, merge.Options{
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

// Events are the place to load and to drop what the application keeps for a partition.
func ExampleEvents() {
	pair := dualtest.Start(map[string]int32{"orders": 1})
	defer pair.Close()
	writeToBoth(pair, "placed")

	say := func(what string) func(context.Context, string, int32) error {
		return func(_ context.Context, topic string, partition int32) error {
			fmt.Println(what, topic, partition)
			return nil
		}
	}
	c := open(pair, merge.Options{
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
	pair := dualtest.Start(map[string]int32{"orders": 1})
	defer pair.Close()
	writeToBoth(pair, "placed")

	c := open(pair, merge.Options{From: merge.Since(time.Now().Add(-time.Hour)), UntilEnd: true})
	check(c.Run(context.Background(), printValues))
	// Output: placed
}

func ExampleConsumer_Status() {
	pair := dualtest.Start(map[string]int32{"orders": 1})
	defer pair.Close()
	writeToBoth(pair, "placed", "paid")

	c := open(pair, merge.Options{UntilEnd: true})
	check(c.Run(context.Background(), func(context.Context, *merge.Batch) error { return nil }))
	status := c.Status()
	fmt.Println("delivered:", status.Delivered, "second copies:", status.Duplicates, "gaps:", status.Gaps)
	// Output: delivered: 2 second copies: 2 gaps: 0
}

func open(pair *dualtest.Pair, opts merge.Options) *merge.Consumer {
	opts.A, opts.B, opts.Topics = pair.A.Config(), pair.B.Config(), []string{"orders"}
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

func writeToBoth(pair *dualtest.Pair, steps ...string) {
	w, err := dualwrite.Open(dualwrite.Options{Dir: pair.Dir, A: pair.A.Config(), B: pair.B.Config()})
	check(err)
	for _, step := range steps {
		to := kafka.TopicPartition{Topic: new("orders"), Partition: kafka.PartitionAny}
		check(w.Produce(context.Background(), &kafka.Message{TopicPartition: to, Key: []byte("order-17"), Value: []byte(step)}, nil))
	}
	check(w.DrainAll(context.Background()))
	check(w.Close(context.Background()))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
