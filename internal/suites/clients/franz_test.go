//go:build kafka

package clients

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

// asFranz makes the test binary the program for franz-go.
const asFranz = "DUALKAFKA_TEST_FRANZ"

func TestMain(m *testing.M) {
	if os.Getenv(asFranz) == "" {
		os.Exit(m.Run())
	}
	log.SetPrefix("ERROR ")
	opts, job := []kgo.Opt{kgo.SeedBrokers(os.Args[2]), kgo.DefaultProduceTopic(os.Args[3])}, produceByFranz
	if os.Args[1] == "consume" {
		opts, job = append(opts, kgo.ConsumeTopics(os.Args[3]), kgo.ConsumerGroup(os.Args[4])), consumeByFranz
	}
	client, err := kgo.NewClient(opts...)
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	if err := job(client); err != nil {
		log.Print(err)
	}
}

func produceByFranz(client *kgo.Client) error {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		key, value, _ := strings.Cut(lines.Text(), " ")
		client.Produce(context.Background(), kgo.KeyStringRecord(key, value), func(_ *kgo.Record, err error) {
			if err != nil {
				log.Print(err)
			} else {
				fmt.Println(value)
			}
		})
	}
	return client.Flush(context.Background())
}

func consumeByFranz(client *kgo.Client) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	for {
		fetches := client.PollFetches(ctx)
		fetches.EachRecord(func(r *kgo.Record) { fmt.Printf("%s\n", r.Value) })
		if ctx.Err() != nil {
			return client.CommitUncommittedOffsets(context.Background())
		} else if err := fetches.Err(); err != nil {
			log.Print(err)
		}
	}
}
