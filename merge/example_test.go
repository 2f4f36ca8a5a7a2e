package merge_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/rig"
	"github.com/dualkafka/dualkafka/merge"
)

func Example() {
	serversA, serversB, stop := rig.ExampleClusters("orders")
	defer stop()
	a, b := cluster.At(serversA), cluster.At(serversB)
	if err := writeToBoth(a, b, "placed", "paid", "shipped"); err != nil {
		log.Fatal(err)
	}

	// A service would leave out UntilEnd, and end Run by its context.
	c, err := merge.Open(merge.Options{A: a, B: b, Group: "billing", Topics: []string{"orders"}, UntilEnd: true})
	if err != nil {
		log.Fatal(err)
	}
	err = c.Run(context.Background(), func(_ context.Context, batch *merge.Batch) error {
		for _, gap := range batch.Gaps {
			log.Println("missing:", gap)
		}
		for i, record := range batch.Records {
			if _, err := fmt.Printf("%d %s\n", record.Stamp.Seq, record.Value); err != nil {
				return err // commits the records before this one
			}
			batch.Done(i + 1)
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// 1 placed
	// 2 paid
	// 3 shipped
}

func writeToBoth(a, b cluster.Config, values ...string) error {
	dir, err := os.MkdirTemp("", "writer")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	w, err := dualwrite.Open(dualwrite.Options{Dir: dir, A: a, B: b, Ack: dualwrite.AckCluster})
	if err != nil {
		return err
	}
	for _, value := range values {
		msg := &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: new("orders")}, Value: []byte(value)}
		if err := w.Produce(context.Background(), msg, nil); err != nil {
			return err
		}
	}
	return w.Close(context.Background())
}
