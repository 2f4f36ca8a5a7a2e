package main

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/IBM/sarama"
)

func main() {
	log.SetPrefix("ERROR ")
	// These two only make results visible.
	config := sarama.NewConfig()
	config.Producer.Return.Successes, config.Consumer.Return.Errors = true, true
	if os.Args[1] == "produce" {
		produce(config, os.Args[2:3], os.Args[3])
	} else {
		consume(config, os.Args[2:3], os.Args[3], os.Args[4])
	}
}

func produce(config *sarama.Config, addresses []string, topic string) {
	producer, err := sarama.NewSyncProducer(addresses, config)
	if err != nil {
		log.Fatal(err)
	}
	defer producer.Close()
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		key, value, _ := strings.Cut(lines.Text(), " ")
		if _, _, err := producer.SendMessage(&sarama.ProducerMessage{Topic: topic, Key: sarama.StringEncoder(key), Value: sarama.StringEncoder(value)}); err != nil {
			log.Print(err)
		} else {
			fmt.Println(value)
		}
	}
}

func consume(config *sarama.Config, addresses []string, topic, name string) {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	group, err := sarama.NewConsumerGroup(addresses, name, config)
	if err != nil {
		log.Fatal(err)
	}
	defer group.Close()
	go func() {
		for err := range group.Errors() {
			log.Print(err)
		}
	}()
	for ctx.Err() == nil {
		if err := group.Consume(ctx, []string{topic}, printer{}); err != nil {
			log.Print(err)
			time.Sleep(100 * time.Millisecond)
		}
	}
}

type printer struct{}

func (printer) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (printer) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (printer) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for message := range claim.Messages() {
		fmt.Printf("%s\n", message.Value)
		session.MarkMessage(message, "")
	}
	return nil
}
