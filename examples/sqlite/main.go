// Command sqlite applies each record of a topic to a SQLite database exactly once, by storing the consumer's checkpoint
// in the same transaction as the results. A record's value is an account and an amount in cents: "alice -250".
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/merge"
)

func main() {
	a := flag.String("a", "127.0.0.1:19092", "bootstrap servers of cluster a")
	b := flag.String("b", "127.0.0.1:29092", "bootstrap servers of cluster b")
	topic := flag.String("topic", "payments", "the topic to read")
	group := flag.String("group", "ledger", "the consumer group")
	instance := flag.String("instance", "ledger-1", "this member's lasting name; each needs its own")
	path := flag.String("db", "ledger.db", "the database, which all members share")
	flag.Parse()

	opts := merge.Options{A: cluster.At(*a), B: cluster.At(*b), Topics: []string{*topic}, Group: *group, InstanceID: *instance}
	if err := run(*path, opts); err != nil {
		log.Fatal(err)
	}
}

func run(path string, opts merge.Options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	ledger, err := openLedger(path)
	if err != nil {
		return err
	}
	defer func() { _ = ledger.db.Close() }()

	opts.Load = ledger.load
	for ctx.Err() == nil {
		consumer, err := merge.Open(opts)
		if err != nil {
			return err
		}
		if err = consumer.Run(ctx, ledger.apply); !errors.Is(err, errOvertaken) {
			return err
		}
		// The batch was rolled back. A new consumer loads what the winner stored, if it is given the partition.
		log.Print("starting again: ", err)
	}
	return nil
}
