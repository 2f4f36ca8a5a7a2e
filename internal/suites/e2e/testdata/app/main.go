// Command app is someone else's program: it writes one record to two clusters, and prints what it reads back.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/merge"
)

func main() {
	if err := run(context.Background(), cluster.At(os.Args[1]), cluster.At(os.Args[2])); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, a, b cluster.Config) error {
	topic := "orders"
	w, err := dualwrite.Open(dualwrite.Options{Dir: "writer", A: a, B: b, Ack: dualwrite.AckCluster})
	if err != nil {
		return err
	}
	msg := &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: &topic, Partition: kafka.PartitionAny}, Value: []byte("hello")}
	if _, err := w.ProduceSync(ctx, msg); err != nil {
		return err
	}
	if err := w.Close(ctx); err != nil {
		return err
	}
	c, err := merge.Open(merge.Options{A: a, B: b, Topics: []string{topic}, UntilEnd: true})
	if err != nil {
		return err
	}
	return c.Run(ctx, func(_ context.Context, batch *merge.Batch) error {
		for _, record := range batch.Records {
			fmt.Printf("%s\n", record.Value)
		}
		return nil
	})
}
