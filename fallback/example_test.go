package fallback_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/fallback"
	"github.com/dualkafka/dualkafka/internal/sandbox"
)

// Look into the directory of a writer that stopped during an outage, and mend it if need be.
func Example() {
	ctx := context.Background()
	dir := leftByAnOutage(ctx)
	defer func() { _ = os.RemoveAll(dir) }()

	report, err := fallback.Salvage(ctx, dir) // does nothing to a sound directory
	check(err)
	fmt.Println("damaged files:", len(report.Damage))

	partitions, err := fallback.List(ctx, dir)
	check(err)
	for _, p := range partitions {
		fmt.Printf("%s/%d: %d only on disk\n", p.Topic, p.Partition, p.OnlyOnDisk)
	}

	check(fallback.Export(ctx, dir, nil, func(r fallback.Record) error {
		_, err := fmt.Printf("seq %d: %s\n", r.Stamp.Seq, r.Value)
		return err
	}))
	// Output:
	// damaged files: 0
	// orders/0: 2 only on disk
	// seq 1: first
	// seq 2: second
}

func leftByAnOutage(ctx context.Context) (dir string) {
	dir, err := os.MkdirTemp("", "writer")
	check(err)
	down, err := sandbox.Start(sandbox.Options{})
	check(err)
	defer down.Close()
	down.Kill()

	a := cluster.Config{Properties: kafka.ConfigMap{"bootstrap.servers": down.Addr()}}
	w, err := dualwrite.Open(dualwrite.Options{Dir: dir, A: a, Logger: slog.New(slog.DiscardHandler)})
	check(err)
	for _, value := range []string{"first", "second"} {
		_, err := w.ProduceSync(ctx, &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: new("orders")}, Value: []byte(value)})
		check(err)
	}
	check(w.Close(ctx))
	return dir
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
