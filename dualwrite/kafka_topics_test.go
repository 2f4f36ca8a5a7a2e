//go:build kafka

package dualwrite_test

import (
	"errors"
	"testing"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/dualkafka/dualkafka/cluster"
	"github.com/dualkafka/dualkafka/dualwrite"
	"github.com/dualkafka/dualkafka/internal/testkit/kafkatest"
	"github.com/dualkafka/dualkafka/internal/testkit/rig"
)

func topicChangesStrandNothing(t *testing.T, project *kafkatest.Project) {
	r := newTrial(t, project, patient)
	name := r.create("orders", 6, nil)[0].topic
	remake := func(c *kafkatest.Cluster, partitions int) {
		rig.Must(t, c.DeleteTopic(name))
		rig.Must(t, c.CreateTopic(name, partitions, nil))
	}
	const mistyped, compacting = -1, -2
	r.sendTo(mistyped, r.topicName("ordres"), kafka.PartitionAny)
	r.sendTo(compacting, r.create("table", 1, compacted)[0].topic, kafka.PartitionAny)

	// It is made again with fewer partitions.
	r.sendKeyed(name, 0, 20, 20)
	r.await("both to have them", func(s dualwrite.Status) bool {
		return s.Clusters[cluster.A].Confirmed+s.Clusters[cluster.B].Confirmed == 40
	})
	remake(project.A, 2)
	remake(project.B, 2)
	r.sendKeyed(name, 20, 80, 20)
	r.flush()
	r.awaitNoBacklog()
	for _, c := range r.project.Clusters() {
		wantByKey(t, c.Addr(), name, span(20, 80))
	}
	for n, want := range map[int]error{mistyped: dualwrite.ErrUnknownTopic, compacting: cluster.ErrCompacted} {
		if _, _, err := r.result(n); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}

	// a's is emptied while b is still owed what it had.
	rig.Must(t, project.B.Deny(name, kafka.ACLOperationWrite))
	r.sendKeyed(name, 80, 180, 20)
	had := r.awaitBacklog(0, 100).Clusters[cluster.A].Confirmed
	remake(project.A, 2)
	r.await("a to be sent them again", func(s dualwrite.Status) bool { return s.Clusters[cluster.A].Confirmed >= had+100 })
	wantByKey(t, project.A.Addr(), name, span(80, 180))
	rig.Must(t, project.B.Allow(name))
	r.awaitNoBacklog()
	r.close()

	// It grows while no writer runs.
	for _, c := range r.project.Clusters() {
		rig.AddPartitions(t, c.Addr(), name, 8)
	}
	w := open(t, r.opts)
	w.awaitState(cluster.A, dualwrite.Healthy)
	w.awaitState(cluster.B, dualwrite.Healthy)
	w.sendKeyed(name, 0, 97, 97)
	w.flush()
	used := map[int32]bool{}
	w.wantReceipts(0, 97, "any receipt", func(got dualwrite.Receipt) bool { used[got.Partition] = true; return true })
	if len(used) != 8 {
		t.Errorf("%d partitions are used", len(used))
	}
}
