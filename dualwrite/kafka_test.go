//go:build kafka

package dualwrite_test

import (
	"testing"

	"github.com/dualkafka/dualkafka/internal/testkit/kafkatest"
)

// Brokers take far longer to start than these cases take to run, so all share one pair of clusters.
func TestPartialFailuresAndRefusalsOnApacheKafka(t *testing.T) {
	project := kafkatest.Start(t, kafkatest.Options{
		Environment: map[string]string{"KAFKA_AUTO_CREATE_TOPICS_ENABLE": "false"},
		Authorize:   true,
	})
	for _, c := range []struct {
		name string
		run  func(*testing.T, *kafkatest.Project)
	}{
		{"missing-topic", missingTopicSpillsAlone},
		{"denied-topic", deniedTopicSpillsAlone},
		{"refused-by-both", refusedByBothIsADeadLetter},
		{"refused-after-receipt", refusedAfterItsReceiptIsAnEvent},
		{"refused-by-one", refusedByOneIsSafeAndCounted},
		{"small-limit", limitBelowTheBatchSizeLosesNothing},
		{"rebuilds", rebuildsKeepTheOrder},
		{"too-old", onlyWhatIsTooOldIsRefused},
		{"topic-changes", topicChangesStrandNothing},
		{"lost-broker", lostBrokerSpillsOnlyItsPartitions}, // last, since it adds a broker to cluster a
	} {
		t.Run(c.name, func(t *testing.T) { c.run(t, project) })
	}
}
