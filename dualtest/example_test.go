package dualtest_test

import (
	"context"
	"fmt"
	"log"
	"strconv"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/dualtest"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/merge"
)

// A record is written and read while a cluster is dead.
func Example() {
	ctx := context.Background()
	pair := dualtest.Start(map[string]int32{"orders": 1})
	defer pair.Close() // in a test: t.Cleanup(pair.Close)
	pair.A.Kill()

	w, err := dualwrite.Open(dualwrite.Options{Dir: pair.Dir, A: pair.A.Config(), B: pair.B.Config(), Ack: dualwrite.AckCluster})
	check(err)
	_, err = w.ProduceSync(ctx, &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: new("orders")}, Value: []byte("paid")})
	check(err)
	check(w.Close(ctx))

	c, err := merge.Open(merge.Options{A: pair.A.Config(), B: pair.B.Config(), Topics: []string{"orders"}, UntilEnd: true})
	check(err)
	check(c.Run(ctx, func(_ context.Context, batch *merge.Batch) error {
		fmt.Printf("%s, from cluster %s\n", batch.Records[0].Value, batch.Records[0].Cluster)
		return nil
	}))
	// Output: paid, from cluster b
}

// How far does a handler get, when its second record is bad?
func ExampleNewBatch() {
	handler := func(_ context.Context, batch *merge.Batch) error {
		for i, record := range batch.Records {
			if _, err := strconv.Atoi(string(record.Value)); err != nil {
				return err
			}
			batch.Done(i + 1)
		}
		return nil
	}

	batch := dualtest.NewBatch("payments", 0, merge.Record{Value: []byte("250")}, merge.Record{Value: []byte("lots")})
	fmt.Println(handler(context.Background(), batch))
	fmt.Println("done:", dualtest.Done(batch))
	// Output:
	// strconv.Atoi: parsing "lots": invalid syntax
	// done: 1
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
