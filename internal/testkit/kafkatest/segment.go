package kafkatest

import (
	"fmt"
	"path/filepath"
)

// Segment returns the file in which the first broker has a partition's first records. A running broker serves what is
// written to it.
func (c *Cluster) Segment(topic string, partition int32) string {
	return filepath.Join(c.broker.dataDir(), fmt.Sprintf("%s-%d", topic, partition), "00000000000000000000.log")
}
