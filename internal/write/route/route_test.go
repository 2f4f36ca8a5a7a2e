package route_test

import (
	"testing"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/internal/testkit/rig"
	"github.com/dualkafka/dualkafka/internal/write/route"
)

const partitions = 23

func TestKeysGoWhereLibrdkafkaPutsThem(t *testing.T) {
	addr := rig.Cluster(t, map[string]int32{"t": partitions}).Addr()
	for name, hashed := range map[string][][]byte{
		"consistent": {nil, {}}, "consistent_random": {},
		"murmur2": {nil, {}}, "murmur2_random": {{}},
		"fnv1a": {nil, {}}, "fnv1a_random": {{}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for n := range 300 {
				hashed = append(hashed, rig.Noise(uint64(n), 1+n%21))
			}
			var messages []*kafka.Message
			for _, key := range hashed {
				messages = append(messages, &kafka.Message{TopicPartition: kafka.TopicPartition{Topic: new("t"), Partition: kafka.PartitionAny}, Key: key})
			}
			router, err := route.New(name, 0, 1)
			rig.Must(t, err)
			for _, m := range rig.Write(t, addr, kafka.ConfigMap{"partitioner": name}, messages...) {
				if got := router.Partition("t", m.Key, partitions, 0); got != m.TopicPartition.Partition {
					t.Errorf("key %#v: partition %d, and librdkafka's is %d", m.Key, got, m.TopicPartition.Partition)
				}
			}
		})
	}
}

func TestKeylessRecordsStickForTheLingerAndThenSpread(t *testing.T) {
	const linger = 10 * time.Millisecond
	for name, key := range map[string][]byte{"consistent_random": {}, "murmur2_random": nil, "fnv1a_random": nil, "random": nil} {
		router, err := route.New(name, linger, 1)
		rig.Must(t, err)
		used := map[int32]bool{}
		for now := time.Duration(0); now < 1000*linger; now += linger {
			first := router.Partition("t", key, partitions, now)
			used[first] = true
			if router.Partition("t", key, partitions, now+linger-1) != first {
				t.Fatalf("%s did not stick", name)
			}
		}
		if len(used) != partitions {
			t.Errorf("%s used %d partitions", name, len(used))
		}
	}
}
