package dualwrite_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/rig"
)

func Example() {
	serversA, serversB, stop := rig.ExampleClusters("orders")
	defer stop()
	dir, err := os.MkdirTemp("", "writer") // in a service, a volume that outlives the process
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()

	w, err := dualwrite.Open(dualwrite.Options{Dir: dir, A: cluster.At(serversA), B: cluster.At(serversB), Ack: dualwrite.AckCluster})
	if err != nil {
		log.Fatal(err)
	}
	msg := &kafka.Message{
		TopicPartition: kafka.TopicPartition{Topic: new("orders"), Partition: kafka.PartitionAny},
		Key:            []byte("order-17"),
		Value:          []byte("paid"),
	}

	// Produce returns once it has a copy. The receipt comes later.
	err = w.Produce(ctx, msg, func(r dualwrite.Receipt, err error) { fmt.Println("seq", r.Stamp.Seq, "error", err) })
	if err != nil {
		log.Fatal(err)
	}
	r, err := w.ProduceSync(ctx, msg)
	fmt.Println("seq", r.Stamp.Seq, "error", err)

	if err := w.Drain(ctx); err != nil { // before the volume goes away
		log.Fatal(err)
	}
	if err := w.Close(ctx); err != nil {
		log.Fatal(err)
	}
	// Output:
	// seq 1 error <nil>
	// seq 2 error <nil>
}
