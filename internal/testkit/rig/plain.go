package rig

import (
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/broker/model"
)

// Read returns all that a topic holds, as a plain consumer sees it.
func Read(t testing.TB, addr, topic string) (messages []*kafka.Message) {
	t.Helper()
	consumer, err := kafka.NewConsumer(&kafka.ConfigMap{
		"bootstrap.servers": addr, "group.id": "rig", "log_level": 0, "enable.auto.commit": false,
		"enable.partition.eof": true, "fetch.wait.max.ms": 10, "fetch.queue.backoff.ms": 10,
	})
	Must(t, err)
	defer func() { Must(t, consumer.Close()) }()
	metadata, err := consumer.GetMetadata(&topic, false, int(Patience.Milliseconds()))
	Must(t, err)
	var partitions []kafka.TopicPartition
	for _, p := range metadata.Topics[topic].Partitions {
		partitions = append(partitions, kafka.TopicPartition{Topic: &topic, Partition: p.ID, Offset: kafka.OffsetBeginning})
	}
	Must(t, consumer.Assign(partitions))
	ended := map[int32]bool{}
	for deadline := time.Now().Add(Patience); len(ended) < len(partitions); {
		switch event := consumer.Poll(100).(type) {
		case *kafka.Message:
			messages = append(messages, event)
		case kafka.PartitionEOF:
			ended[event.Partition] = true
		}
		if time.Now().After(deadline) {
			t.Fatalf("%s: no end after %d records of %s", addr, len(messages), topic)
		}
	}
	return messages
}

// Write sends messages with a plain producer, and returns them as delivered.
func Write(t testing.TB, addr string, properties kafka.ConfigMap, messages ...*kafka.Message) (delivered []*kafka.Message) {
	t.Helper()
	config := kafka.ConfigMap{"bootstrap.servers": addr, "log_level": 0, "max.in.flight": 1, "go.produce.channel.size": 0, "go.events.channel.size": 100}
	for key, value := range properties {
		config[key] = value
	}
	producer, err := kafka.NewProducer(&config)
	Must(t, err)
	defer producer.Close()
	reports := make(chan kafka.Event, len(messages))
	for _, m := range messages {
		Must(t, producer.Produce(m, reports))
	}
	ctx := Context(t)
	for range messages {
		select {
		case event := <-reports:
			m := event.(*kafka.Message)
			Must(t, m.TopicPartition.Error)
			delivered = append(delivered, m)
		case <-ctx.Done():
			t.Fatalf("%s: only %d of %d records were delivered", addr, len(delivered), len(messages))
		}
	}
	return delivered
}

// AddPartitions raises a topic's partition count.
func AddPartitions(t testing.TB, addr, topic string, count int) {
	t.Helper()
	admin, err := kafka.NewAdminClient(&kafka.ConfigMap{"bootstrap.servers": addr, "log_level": 0})
	Must(t, err)
	defer admin.Close()
	results, err := admin.CreatePartitions(Context(t), []kafka.PartitionsSpecification{{Topic: topic, IncreaseTo: count}})
	if err != nil || results[0].Error.Code() != kafka.ErrNoError {
		t.Fatal(err, results)
	}
}

// Fetched returns a message as the product's own reader would give it.
func Fetched(m *kafka.Message) *model.Fetched {
	f := &model.Fetched{Offset: int64(m.TopicPartition.Offset), AppendTime: m.TimestampType == kafka.TimestampLogAppendTime}
	f.Key, f.Value, f.Timestamp = m.Key, m.Value, m.Timestamp
	for _, h := range m.Headers {
		f.Headers = append(f.Headers, model.Header(h))
	}
	return f
}
