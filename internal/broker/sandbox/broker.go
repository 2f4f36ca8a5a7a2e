package sandbox

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net"

	"github.com/twmb/franz-go/pkg/kfake"
)

func startBroker(options Options, gate *gate) (*kfake.Cluster, error) {
	var settings []kfake.Opt
	for topic, partitions := range options.Topics {
		if partitions < 1 {
			return nil, fmt.Errorf("topic %q has %d partitions; it needs at least 1", topic, partitions)
		}
		settings = append(settings, kfake.SeedTopics(partitions, topic))
	}
	switch partitions := options.AutoCreatePartitions; {
	case partitions < 0:
		return nil, fmt.Errorf("AutoCreatePartitions is %d; it cannot be negative", partitions)
	case partitions > 0:
		settings = append(settings, kfake.AllowAutoTopicCreation(), kfake.DefaultNumPartitions(partitions))
	}
	settings = append(settings, options.Extra...)
	settings = append(settings,
		kfake.ClusterID(options.ID),
		kfake.Ports(gate.port.Number()),
		kfake.ListenFn(func(_, _ string) (net.Listener, error) { return gate, nil }),
	)
	fake, err := kfake.NewCluster(settings...)
	if err != nil {
		return nil, err
	}
	keepOffsetsAsKafkaDoes(fake)
	return fake, nil
}

// randomID returns a cluster id in Kafka's form.
func randomID() string {
	var id [16]byte
	rand.Read(id[:])
	return base64.RawURLEncoding.EncodeToString(id[:])
}
