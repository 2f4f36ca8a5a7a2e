package check

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/internal/broker/client"
)

// sound returns a cluster with which nothing is wrong.
func sound(name cluster.Name) *view {
	topic := func(partitions int, policy string) client.TopicDescription {
		return client.TopicDescription{
			TopicLayout: client.TopicLayout{Partitions: partitions, Replicas: 3, Configs: map[string]string{}},
			InSync:      slices.Repeat([]int{3}, partitions),
			Effective: map[string]string{
				"cleanup.policy": policy, "min.insync.replicas": "2", "retention.ms": "604800000", "retention.bytes": "-1",
				"max.message.bytes": "1048588", "message.timestamp.type": "CreateTime", "compression.type": "producer",
				"unclean.leader.election.enable": "false", "segment.bytes": fmt.Sprint(1 << (20 + name)),
			},
		}
	}
	return &view{
		name: name, servers: name.String() + ":9092", id: "id-" + name.String(), brokers: []int32{1, 2, 3},
		configs: map[string]string{"offset.metadata.max.bytes": "4096", "offsets.retention.minutes": "10080", "auto.create.topics.enable": "false"},
		topics:  map[string]client.TopicDescription{"orders": topic(6, "delete"), companion: topic(1+int(name), "compact")},
	}
}

func set(topic, key, value string) func(*view) {
	return func(v *view) { v.topics[topic].Effective[key], v.topics[topic].Configs[key] = value, value }
}

func change(topic string, f func(*client.TopicDescription)) func(*view) {
	return func(v *view) {
		d := v.topics[topic]
		f(&d)
		v.topics[topic] = d
	}
}

func remove(topic string) func(*view) {
	return change(topic, func(d *client.TopicDescription) {
		*d = client.TopicDescription{Err: kafka.NewError(kafka.ErrUnknownTopicOrPart, "", false)}
	})
}

func TestSoundClustersHaveNoFinding(t *testing.T) {
	for _, views := range [][]*view{{sound(cluster.A)}, {sound(cluster.A), sound(cluster.B)}} {
		if got := judge(views, []string{"orders"}); !got.Fit || len(got.Findings) > 0 {
			t.Errorf("got %+v", got)
		}
	}
}

func TestEachFaultOfBIsOneFinding(t *testing.T) {
	denied := errors.New("denied")
	broker := func(key, value string) func(*view) { return func(v *view) { v.configs[key] = value } }
	// Each key is the severity, topic, setting, both values, and a part of the fix.
	faults := map[string]func(*view){
		"problem||reachable|yes|no (denied)|up at b:9092":  func(v *view) { *v = view{name: v.name, servers: v.servers, err: denied} },
		"problem||cluster.id|id-a|id-a|different clusters": func(v *view) { v.id = "id-a" },

		"problem||offset.metadata.max.bytes|4096|511|on cluster b, set offset.metadata.max.bytes=4096":     broker("offset.metadata.max.bytes", "511"),
		"warning||offset.metadata.max.bytes|4096|1024|on cluster b, set offset.metadata.max.bytes=4096":    broker("offset.metadata.max.bytes", "1024"),
		"warning||offsets.retention.minutes|10080|20000|on cluster a, set offsets.retention.minutes=20000": broker("offsets.retention.minutes", "20000"),
		"warning||auto.create.topics.enable|false|true|on cluster b":                                       broker("auto.create.topics.enable", "true"),
		"warning||producer id given|unknown|no (denied)|on cluster b, allow the writer's user Write":       func(v *view) { v.producerIDErr = denied },
		"warning|orders|message.timestamp.before.max.ms|unknown|10000|before.max.ms=9223372036854775807":   set("orders", "message.timestamp.before.max.ms", "10000"),
		"warning||broker settings readable|yes|no (denied)|DescribeConfigs on the cluster":                 func(v *view) { v.configs, v.configErr = nil, denied },

		"problem|orders|exists|yes|no|dualctl topic create -t orders, and":           remove("orders"),
		"problem|orders|partitions|6|3|b:9092 --alter --topic orders --partitions 6": change("orders", func(d *client.TopicDescription) { d.Partitions = 3 }),
		"problem|orders|unwritable partitions|0|2|b:9092 --describe":                 change("orders", func(d *client.TopicDescription) { d.InSync = []int{0, 1, 2, 3, 3, 3} }),
		"problem|orders|settings readable|yes|no (denied)|on the topic orders":       change("orders", func(d *client.TopicDescription) { d.Effective, d.ConfigErr = nil, denied }),
		"warning|orders|replication.factor|3|2|on cluster b":                         change("orders", func(d *client.TopicDescription) { d.Replicas = 2 }),

		"problem|orders|cleanup.policy|delete|compact,delete|b:9092 --alter --topic orders --add-config cleanup.policy=delete": set("orders", "cleanup.policy", "compact,delete"),
		"problem|orders|retention.ms|604800000|-1|a:9092 --alter --topic orders --add-config retention.ms=-1":                  set("orders", "retention.ms", "-1"),
		"problem|orders|retention.bytes|-1|1000|b:9092 --alter --topic orders --add-config retention.bytes=-1":                 set("orders", "retention.bytes", "1000"),
		"problem|orders|max.message.bytes|1048588|1000|max.message.bytes=1048588":                                              set("orders", "max.message.bytes", "1000"),
		"problem|orders|message.timestamp.type|CreateTime|LogAppendTime|=CreateTime":                                           set("orders", "message.timestamp.type", "LogAppendTime"),
		"warning|orders|min.insync.replicas|2|1|min.insync.replicas=2":                                                         set("orders", "min.insync.replicas", "1"),
		"warning|orders|min.insync.replicas|2|3|min.insync.replicas=2":                                                         set("orders", "min.insync.replicas", "3"),
		"warning|orders|unclean.leader.election.enable|false|true|enable=false":                                                set("orders", "unclean.leader.election.enable", "true"),
		"warning|orders|compression.type|producer|zstd|a:9092 --alter --topic orders --add-config compression.type=zstd":       set("orders", "compression.type", "zstd"),

		"warning|dualkafka.checkpoints|exists|yes|no|--config cleanup.policy=compact":  remove(companion),
		"problem|dualkafka.checkpoints|cleanup.policy|compact|delete|=compact":         set(companion, "cleanup.policy", "delete"),
		"problem|dualkafka.checkpoints|cleanup.policy|compact|compact,delete|=compact": set(companion, "cleanup.policy", "compact,delete"),
		"problem|dualkafka.checkpoints|max.message.bytes|1048588|999999|=1048576":      set(companion, "max.message.bytes", "999999"),
	}
	for _, want := range slices.Sorted(maps.Keys(faults)) {
		b := sound(cluster.B)
		faults[want](b)
		report := judge([]*view{sound(cluster.A), b}, []string{"orders"})
		if len(report.Findings) != 1 {
			t.Errorf("%s: got %+v", want, report.Findings)
			continue
		}
		f := report.Findings[0]
		fix, ok := strings.CutPrefix(want, strings.Join([]string{string(f.Severity), f.Topic, f.Setting, f.A, f.B, ""}, "|"))
		if !ok || !strings.Contains(f.Fix, fix) || f.Why == "" || report.Fit != (f.Severity == Warning) {
			t.Errorf("%s: got %+v", want, report)
		}
	}
}

func TestInternalTopicsAreCheckedOnlyByName(t *testing.T) {
	views := []*view{{listed: []string{"__consumer_offsets", "_schemas", companion, "orders"}}, {listed: []string{"events", "orders"}}}
	if got := choose(nil, views); !slices.Equal(got, []string{"events", "orders"}) {
		t.Errorf("got %v", got)
	}
	if got := choose([]string{"_schemas", companion, "_schemas"}, views); !slices.Equal(got, []string{"_schemas"}) {
		t.Errorf("got %v", got)
	}
}
