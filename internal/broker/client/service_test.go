package client

import (
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
)

// No client is made, so nothing looks these hosts up.
func TestEventHubsIsToldByItsHostOrItsLogin(t *testing.T) {
	for _, c := range []struct {
		properties kafka.ConfigMap
		want       string
	}{
		{kafka.ConfigMap{"bootstrap.servers": "Shop.ServiceBus.windows.net:9093"}, "30000"},
		{kafka.ConfigMap{"bootstrap.servers": "sasl_ssl://shop.servicebus.usgovcloudapi.net"}, "30000"},
		{kafka.ConfigMap{"bootstrap.servers": "proxy:9093", "security.protocol": "sasl_ssl", "sasl.username": "$ConnectionString"}, "30000"},
		{kafka.ConfigMap{"bootstrap.servers": "shop.servicebus.windows.net:9093", "request.timeout.ms": 45000}, "45000"},
		{kafka.ConfigMap{"bootstrap.servers": "kafka.servicebus.example:9092"}, "5000"},
	} {
		props := configure(cluster.Config{Properties: c.properties}, Producing, kafka.ConfigMap{"request.timeout.ms": replicationWaitMillis})
		if got := Property(cluster.Config{Properties: props}, "request.timeout.ms", ""); got != c.want {
			t.Errorf("%v gives request.timeout.ms=%s, want %s", c.properties, got, c.want)
		}
	}
}

func TestAPartitionWithALeaderAndNoReplicasIsServed(t *testing.T) {
	topic := topicOf(kafka.TopicDescription{Partitions: []kafka.TopicPartitionInfo{{Partition: 0, Leader: &kafka.Node{ID: 0}}, {Partition: 1}}})
	if len(topic.Leaderless) != 1 || topic.Leaderless[0] != 1 {
		t.Errorf("got %+v, want only partition 1 leaderless", topic)
	}
}
