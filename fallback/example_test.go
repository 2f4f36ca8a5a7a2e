package fallback_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualtest"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/fallback"
)

// May this volume be deleted?
func ExampleInspect() {
	pair := leftByAnOutage()
	defer pair.Close()

	summary, err := fallback.Inspect(context.Background(), pair.Dir)
	check(err)
	fmt.Println("only on disk:", summary.OnlyOnDisk, "dead letters:", summary.DeadLetters)
	// Output: only on disk: 2 dead letters: 1
}

func ExampleList() {
	pair := leftByAnOutage()
	defer pair.Close()

	partitions, err := fallback.List(context.Background(), pair.Dir)
	check(err)
	for _, p := range partitions {
		fmt.Printf("%s/%d: a is owed %d\n", p.Topic, p.Partition, p.Backlog[cluster.A])
	}
	// Output: orders/0: a is owed 2
}

func ExampleExport() {
	pair := leftByAnOutage()
	defer pair.Close()

	check(fallback.Export(context.Background(), pair.Dir, nil, func(r fallback.Record) error {
		_, err := fmt.Printf("seq %d: %s\n", r.Stamp.Seq, r.Value)
		return err
	}))
	// Output:
	// seq 1: placed
	// seq 2: paid
}

func ExampleDeadLetters() {
	pair := leftByAnOutage()
	defer pair.Close()

	check(fallback.DeadLetters(context.Background(), pair.Dir, fallback.Selection{}, func(d fallback.DeadLetter) error {
		_, err := fmt.Printf("%d: %d bytes for %s: %v\n", d.ID, len(d.Value), d.Topic, d.Reasons[cluster.A])
		return err
	}))
	// Output: 1: 2000 bytes for invoices: Broker: Message size too large
}

// Once the topic takes larger records, send its dead letters again.
func ExampleRetryDeadLetters() {
	pair := leftByAnOutage()
	defer pair.Close()

	moved, err := fallback.RetryDeadLetters(context.Background(), pair.Dir, fallback.Selection{Topics: []string{"invoices"}})
	check(err)
	fmt.Println("back in the backlog:", moved)
	// Output: back in the backlog: 1
}

func ExamplePurgeDeadLetters() {
	pair := leftByAnOutage()
	defer pair.Close()

	purged, err := fallback.PurgeDeadLetters(context.Background(), pair.Dir, fallback.Selection{IDs: []uint64{1}})
	check(err)
	fmt.Println("deleted for good:", purged)
	// Output: deleted for good: 1
}

func ExampleVerify() {
	pair := leftByAnOutage()
	defer pair.Close()
	loseManifests(filepath.Join(pair.Dir, "sequencer"))

	damage, err := fallback.Verify(context.Background(), pair.Dir)
	check(err)
	fmt.Println("damaged:", len(damage) > 0)
	// Output: damaged: true
}

// See what a salvage would lose before you run it.
func ExampleSalvage() {
	pair := leftByAnOutage()
	defer pair.Close()
	loseManifests(filepath.Join(pair.Dir, "sequencer"))
	ctx := context.Background()

	plan, err := fallback.PlanSalvage(ctx, pair.Dir)
	check(err)
	if len(plan.Losses) > 0 || plan.LostDeadLetters > 0 || plan.MayHaveLostMore {
		log.Fatal("restore the volume instead")
	}
	report, err := fallback.Salvage(ctx, pair.Dir)
	check(err)
	fmt.Println("records:", report.Records, "new producer id:", report.NewProducer)
	// Output: records: 2 new producer id: true
}

// leftByAnOutage returns the directory of a writer that had one record refused, and then lost its cluster.
func leftByAnOutage() *dualtest.Pair {
	ctx := context.Background()
	pair := dualtest.Start(map[string]int32{"orders": 1})
	createTopic(pair.A, kafka.TopicSpecification{
		Topic: "invoices", NumPartitions: 1, ReplicationFactor: 1, Config: map[string]string{"max.message.bytes": "1000"},
	})
	large := make([]byte, 2000)
	rand.Read(large) // so that it does not compress
	to := func(topic string, value []byte) *kafka.Message {
		return &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: &topic}, Value: value}
	}
	opts := dualwrite.Options{Dir: pair.Dir, A: pair.A.Config(), Logger: slog.New(slog.DiscardHandler)}

	opts.Ack = dualwrite.AckCluster
	w, err := dualwrite.Open(opts)
	check(err)
	if _, err := w.ProduceSync(ctx, to("invoices", large)); !errors.Is(err, dualwrite.ErrRefused) {
		log.Fatal("not refused: ", err)
	}
	check(w.Close(ctx))

	pair.A.Kill()
	opts.Ack, opts.Strategy = dualwrite.AckFirst, dualwrite.Journal
	w, err = dualwrite.Open(opts)
	check(err)
	for _, step := range []string{"placed", "paid"} {
		_, err := w.ProduceSync(ctx, to("orders", []byte(step)))
		check(err)
	}
	check(w.Close(ctx))
	return pair
}

func createTopic(in *dualtest.Cluster, topic kafka.TopicSpecification) {
	admin, err := kafka.NewAdminClient(&kafka.ConfigMap{"bootstrap.servers": in.Addr()})
	check(err)
	defer admin.Close()
	results, err := admin.CreateTopics(context.Background(), []kafka.TopicSpecification{topic})
	check(err)
	if results[0].Error.Code() != kafka.ErrNoError {
		log.Fatal(results[0])
	}
}

func loseManifests(store string) {
	manifests, err := filepath.Glob(filepath.Join(store, "MANIFEST-*"))
	check(err)
	for _, path := range manifests {
		check(os.Remove(path))
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
