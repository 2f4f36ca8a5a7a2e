package e2e

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/merge"
)

const (
	topic   = "orders"
	asChild = "DUALKAFKA_ORDER_CHILD"
)

// A busy machine can hold up a fetch for longer than the default.
var orderWait = flag.Duration("order-wait", 3*time.Second, "the consumers' OrderWait")

func playChild() error {
	flag.Parse()
	play := map[string]func(a, b cluster.Config, arg string) error{"write": write, "consume": consume}[flag.Arg(0)]
	return play(cluster.At(flag.Arg(1)), cluster.At(flag.Arg(2)), flag.Arg(3))
}

// write produces each line, "key value timestamp", and prints its key when a cluster has it. Timestamp 0 is none.
func write(a, b cluster.Config, dir string) error {
	w, err := dualwrite.Open(dualwrite.Options{Dir: dir, A: a, B: b, Ack: dualwrite.AckCluster})
	if err != nil {
		return err
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan() && err == nil; {
		var key, value string
		var ms int64
		if _, err := fmt.Sscan(lines.Text(), &key, &value, &ms); err != nil {
			return err
		}
		m := &kafka.Message{Key: []byte(key), Value: []byte(value), Timestamp: time.UnixMilli(ms)}
		m.TopicPartition = kafka.TopicPartition{Topic: new(topic), Partition: kafka.PartitionAny}
		err = w.Produce(context.Background(), m, func(_ dualwrite.Receipt, err error) {
			if err != nil {
				log.Fatal(err)
			}
			fmt.Println(key)
		})
	}
	return errors.Join(err, w.DrainAll(context.Background()), w.Close(context.Background()))
}

// consume prints "partition key value" for each record, and at SIGTERM how many waits timed out.
func consume(a, b cluster.Config, group string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	opts := merge.Options{A: a, B: b, Topics: []string{topic}, Group: group, OrderWait: *orderWait}
	opts.Events.Rebalanced = func(merge.Rebalance) { log.Print("ready") }
	c, err := merge.Open(opts)
	if err != nil {
		return err
	}
	err = c.Run(ctx, func(_ context.Context, batch *merge.Batch) error {
		var lines strings.Builder
		for _, r := range batch.Records {
			fmt.Fprintf(&lines, "%d %s %s\n", r.Partition, r.Key, r.Value)
		}
		_, err := fmt.Print(lines.String())
		return err
	})
	log.Printf("%d timeouts", c.Status().OrderTimeouts)
	return err
}
