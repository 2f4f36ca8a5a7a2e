// Command shop is a small service on two Kafka clusters. Each process has one role:
//
//	shop orders    takes orders over HTTP, and writes them to a topic
//	shop billing   reads them in a group, and charges each at the bank
//	shop bank      stands in for the bank, and prints each charge
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"log"
	"maps"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
)

// A config is what a role is started with.
type config struct {
	a, b cluster.Config
	dir  string
	// ephemeral says that dir goes away with the process.
	ephemeral bool
	topic     string
	bank      string
	instance  string
}

// A role serves HTTP on the listener, and does its work, until the context ends.
type role func(context.Context, config, net.Listener) error

func main() {
	if err := run(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(args []string) error {
	roles := map[string]role{"orders": runOrders, "billing": runBilling, "bank": runBank}
	if len(args) == 0 || roles[args[0]] == nil {
		return errors.New("usage: shop orders|billing|bank [-help]")
	}
	var cfg config
	flags := flag.NewFlagSet(args[0], flag.ExitOnError)
	a := flags.String("a", os.Getenv("DUALCTL_CLUSTER_A"), "bootstrap servers of cluster a")
	b := flags.String("b", os.Getenv("DUALCTL_CLUSTER_B"), "bootstrap servers of cluster b")
	fileA := flags.String("config-a", os.Getenv("DUALCTL_CONFIG_A"), "a file of client properties for cluster a")
	fileB := flags.String("config-b", os.Getenv("DUALCTL_CONFIG_B"), "a file of client properties for cluster b")
	listen := flags.String("listen", "127.0.0.1:8080", "the address for HTTP")
	flags.StringVar(&cfg.dir, "dir", cmp.Or(os.Getenv("DUALCTL_DIR"), args[0]+".data"), "the writer's directory; each process needs its own")
	flags.BoolVar(&cfg.ephemeral, "ephemeral", os.Getenv("EPHEMERAL_DIR") == "true", "the directory goes away with the process")
	flags.StringVar(&cfg.topic, "topic", "orders.eu", "orders: the topic to write")
	flags.StringVar(&cfg.bank, "bank", "http://127.0.0.1:8082", "billing: the bank's URL")
	flags.StringVar(&cfg.instance, "instance", os.Getenv("POD_NAME"), "billing: this member's lasting name, if it has one")
	if err := flags.Parse(args[1:]); err != nil {
		return err
	}
	var err error
	if cfg.a, err = clusterOf(*a, *fileA); err != nil {
		return err
	}
	if cfg.b, err = clusterOf(*b, *fileB); err != nil {
		return err
	}

	listener, err := net.Listen("tcp", *listen)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return roles[args[0]](ctx, cfg, listener)
}

// clusterOf lets the servers beat those in the file, as dualctl does. With neither, there is no such cluster.
func clusterOf(servers, file string) (cluster.Config, error) {
	properties := kafka.ConfigMap{}
	if file != "" {
		read, err := cluster.ReadProperties(file)
		if err != nil {
			return cluster.Config{}, err
		}
		maps.Copy(properties, read)
	}
	if servers != "" {
		properties["bootstrap.servers"] = servers
	}
	return cluster.Config{Properties: properties}, nil
}
