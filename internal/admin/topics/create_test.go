package topics_test

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/admin/topics"
	"github.com/dualkafka/dualkafka/internal/broker/client"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

const before, after, difference = client.TimestampBefore, client.TimestampAfter, client.TimestampDifference

// A kind is how a version or a service answers a request for a topic.
type kind struct {
	brokers  int
	settings string // of the brokers; they cannot be read if there are none
	// refuses has the topic settings that it does not take, and the replication factors, as "replicas=2".
	refuses string
	with    *kerr.Error
}

func parse(settings string) map[string]string {
	parsed := map[string]string{}
	for _, word := range strings.Fields(settings) {
		key, value, _ := strings.Cut(word, "=")
		parsed[key] = value
	}
	return parsed
}

func (k kind) start(t *testing.T, id string) (*kfake.Cluster, cluster.Config) {
	fake, err := kfake.NewCluster(kfake.NumBrokers(k.brokers), kfake.ClusterID(id), kfake.BrokerConfigs(parse(k.settings)))
	rig.Must(t, err)
	t.Cleanup(fake.Close)
	refused := strings.Fields(k.refuses)
	fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.CreateTopics}, Err: cmp.Or(k.with, kerr.InvalidConfig), Count: -1, When: func(r kmsg.Request) bool {
		topic := r.(*kmsg.CreateTopicsRequest).Topics[0]
		return slices.Contains(refused, fmt.Sprint("replicas=", topic.ReplicationFactor)) ||
			slices.ContainsFunc(topic.Configs, func(c kmsg.CreateTopicsRequestTopicConfig) bool { return slices.Contains(refused, c.Name) })
	}}, kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeConfigs}, Err: kerr.ClusterAuthorizationFailed, Count: -1, When: func(r kmsg.Request) bool {
		return k.settings == "" && r.(*kmsg.DescribeConfigsRequest).Resources[0].ResourceType == kmsg.ConfigResourceTypeBroker
	}})
	return fake, cluster.Config{Properties: kafka.ConfigMap{"bootstrap.servers": fake.ListenAddrs()[0]}}
}

func TestATwinIsCopiedAsFarAsTheClusterAllows(t *testing.T) {
	const (
		kafka3 = "log.message.format.version=3.0-IV1 default.replication.factor=1"
		kafka4 = "telemetry.max.bytes=1048576 default.replication.factor=1"
	)
	for name, c := range map[string]struct {
		replicas int // of the twin
		twin     string
		asked    string
		b        kind
		// want is b's replication factor and settings. It is empty if b must fail.
		want  string
		notes int
	}{
		"replicas":                  {2, "min.insync.replicas=2", "", kind{brokers: 3, settings: kafka3}, "2 min.insync.replicas=2", 0},
		"replicas that are needed":  {1, "", "", kind{brokers: 3, settings: kafka3 + " min.insync.replicas=2"}, "2 ", 0},
		"a higher default":          {2, "", "", kind{brokers: 3, settings: "default.replication.factor=3"}, "3 ", 0},
		"an unknown default":        {2, "", "", kind{brokers: 3}, "3 ", 0},
		"too few brokers, Kafka 3":  {3, "min.insync.replicas=2", "", kind{brokers: 1, settings: kafka3}, "1 min.insync.replicas=1", 2},
		"too few brokers, Kafka 4":  {3, "min.insync.replicas=2", "", kind{brokers: 1, settings: kafka4}, "1 min.insync.replicas=2", 1},
		"too few brokers, unknown":  {3, "min.insync.replicas=2", "", kind{brokers: 1}, "1 min.insync.replicas=1", 2},
		"too few for what is asked": {1, "min.insync.replicas=2", "min.insync.replicas=2", kind{brokers: 1, settings: kafka3}, "", 0},
		"brokers that are down":     {3, "", "", kind{2, "default.replication.factor=3", "replicas=-1", kerr.InvalidReplicationFactor}, "", 0},
		"throttles":                 {1, "leader.replication.throttled.replicas=0:1 segment.ms=9", "", kind{brokers: 1}, "1 segment.ms=9", 0},
		"from Kafka 3 to 4": {
			1, "message.format.version=2.8 segment.ms=9 " + difference + "=5 " + after + "=7", "", kind{brokers: 1, refuses: "message.format.version " + difference},
			"1 " + after + "=7," + before + "=5,segment.ms=9", 2,
		},
		"from Kafka 4 to 2":          {1, before + "=5 " + after + "=7", "", kind{brokers: 1, refuses: before + " " + after}, "1 " + difference + "=7", 2},
		"no age limit is made up":    {1, after + "=7", "", kind{brokers: 1, refuses: before + " " + after}, "1 ", 1},
		"what is asked must be had":  {1, "segment.ms=9", "segment.ms=9", kind{brokers: 1, refuses: "segment.ms"}, "", 0},
		"so must the same retention": {1, "retention.ms=9", "", kind{brokers: 1, refuses: "retention.ms"}, "", 0},
		"MSK Serverless": {
			3, "min.insync.replicas=2 retention.ms=9 segment.bytes=99", "", kind{brokers: 3, refuses: "min.insync.replicas segment.bytes"},
			"3 retention.ms=9", 2,
		},
		"Confluent Cloud": {4, "compression.type=zstd", "", kind{4, "", "replicas=4 compression.type", kerr.PolicyViolation}, "3 ", 2},
		"Redpanda":        {2, "", "", kind{3, "default.replication.factor=1", "replicas=2", kerr.InvalidReplicationFactor}, "3 ", 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			opts := topics.Options{Topics: []string{"orders"}, Logger: slog.New(slog.DiscardHandler)}
			_, opts.A = kind{brokers: c.replicas, settings: kafka4}.start(t, "a")
			opts.Layout = client.TopicLayout{Partitions: 2, Replicas: c.replicas, Configs: parse(c.twin)}
			_, err := topics.Create(rig.Context(t), opts)
			rig.Must(t, err)

			var b *kfake.Cluster
			b, opts.B = c.b.start(t, "b")
			opts.Layout = client.TopicLayout{Configs: parse(c.asked)}
			results, err := topics.Create(rig.Context(t), opts)
			rig.Must(t, err)
			got, outcome := "", topics.Failed
			if info := b.TopicInfo("orders"); info != nil {
				configs := map[string]string{}
				for key, value := range info.Configs {
					configs[key] = *value
				}
				got, outcome = fmt.Sprint(info.NumReplicas, " ", client.JoinConfigs(configs)), topics.Created
			}
			if got != c.want || results[0].Outcome != topics.Exists || results[1].Outcome != outcome || len(results[1].Notes) != c.notes {
				t.Errorf("b has %q, want %q and %d notes: %+v", got, c.want, c.notes, results)
			}
		})
	}
}
